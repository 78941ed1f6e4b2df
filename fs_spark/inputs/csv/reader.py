"""Read CSV files: one Spark job fetches the first lines, and one profiles every row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame

from fs_spark.config.thresholds import MAX_CELL_CHARACTERS, MAX_COLUMNS
from fs_spark.errors import InputError
from fs_spark.inputs.columns import Declared
from fs_spark.inputs.csv.casts import data_conditions, typed
from fs_spark.inputs.csv.columns import decide
from fs_spark.inputs.csv.layout import LONG_CELL, Layout, find_layout
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Profile
from fs_spark.inputs.csv.profiler import OPEN_QUOTE, Profiler
from fs_spark.inputs.csv.text_columns import profile_of
from fs_spark.inputs.files import Listing
from fs_spark.inputs.source import Source
from fs_spark.spark.sql import first_line, identifier

_HEAD_LINES = 50
_MAX_LINE = 4 * MAX_CELL_CHARACTERS
_MAX_STREAMED_BYTES = 2**30  # more would take one task too long
_COMPRESSED = (".gz", ".bz2", ".zst", ".zstd", ".lz4", ".snappy", ".deflate")
_NO_SEPARATOR = "\uffff"
_MISFIT = "_csv_misfit"
_WIDE_ENCODING = re.compile(r"utf-?(16|32)", re.IGNORECASE)  # their lines cannot be found without decoding


def read_csv(listing: Listing, options: CsvOptions, declared: Declared) -> Source:
    """Return the typed rows of a CSV file, or of a folder of them, under the header's names."""
    layout = find_layout(_first_lines(listing, options), options)
    if _WIDE_ENCODING.match(options.encoding):
        layout = replace(layout, multiline=True)
    profile = _profile(listing, layout, options)
    if OPEN_QUOTE in profile.odd_rows:
        # Reading across lines stops Spark from splitting a file, so it waits for a sign that it is needed.
        layout = replace(layout, multiline=True)
        profile = _profile(listing, layout, options)
    readings = decide(layout, profile, options, declared)

    slots = _slots(layout)
    rows = _read_text(listing, layout, options, slots, skip_first_row=True)
    names = [layout.names[column] for column in readings.by_position]
    values = [typed(slots[column], column, each, profile, options) for column, each in readings.by_position.items()]
    from_folders = [name for name in rows.columns[len(slots) :] if name not in names]  # such as year=2024/
    if conditions := data_conditions(slots, profile, options):
        rows = rows.where(" AND ".join(conditions))
    aliased = [f"{value} AS c{position}" for position, value in enumerate(values)]
    frame = rows.selectExpr(*aliased, *map(identifier, from_folders)).toDF(*names, *from_folders)
    return Source(frame, is_csv=True, number_formats=readings.number_formats, unclear=readings.unclear)


def _first_lines(listing: Listing, options: CsvOptions) -> list[str]:
    """Return the top of one file, and refuse lines that are too long to read."""
    too_long = (
        f"a line is longer than {_MAX_LINE:,} characters; the limits are {MAX_COLUMNS:,} columns "
        f"and {MAX_CELL_CHARACTERS:,} characters in a cell"
    )
    with _explained(options, too_long):
        # With multiLine Spark decodes a stream, so it gives up on an endless line without holding it.
        lines = listing.reader().csv(
            listing.pattern,
            schema="line STRING",
            sep=_NO_SEPARATOR,
            quote="",
            encoding=options.encoding,
            multiLine=True,
            maxCharsPerColumn=_MAX_LINE,
        )
        wanted = _HEAD_LINES + 2 * (options.skip_rows or 0)
        head = lines.selectExpr("line", "_metadata.file_path AS file", "_metadata.file_size AS size")
        rows = head.coalesce(1).limit(wanted).collect()
        if len(rows) == wanted and _worth_streaming(rows[0].file, rows[0].size):
            lines.where("length(line) < 0").collect()  # parses every line, and keeps none
    rows = [row for row in rows if row.line]
    return [row.line for row in rows if row.file == rows[0].file]


def _worth_streaming(file: str, size: int) -> bool:
    """Tell whether to look for an endless line further down, which a read by lines would hold whole in memory."""
    return size <= _MAX_STREAMED_BYTES and (size > _MAX_LINE or file.lower().endswith(_COMPRESSED))


def _slots(layout: Layout) -> list[str]:
    return [f"_c{column}" for column in range(layout.width)]


def _read_text(
    listing: Listing, layout: Layout, options: CsvOptions, columns: list[str], *, skip_first_row: bool
) -> DataFrame:
    return listing.reader().csv(
        listing.pattern,
        schema=", ".join(f"{column} STRING" for column in columns),
        header=skip_first_row,
        sep=layout.separator,
        encoding=options.encoding,
        escape='"',
        multiLine=layout.multiline,
        # Across lines, a stray quote would otherwise swallow the rows up to the next one.
        unescapedQuoteHandling="RAISE_ERROR" if layout.multiline else "STOP_AT_DELIMITER",
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        maxCharsPerColumn=MAX_CELL_CHARACTERS,
        maxColumns=MAX_COLUMNS + 1,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_MISFIT,
    )


def _profile(listing: Listing, layout: Layout, options: CsvOptions) -> Profile:
    slots = _slots(layout)
    with _explained(options, LONG_CELL):
        rows = _read_text(listing, layout, options, [*slots, _MISFIT], skip_first_row=False).selectExpr(
            f"array({', '.join(slots)}) AS cells",
            f"{_MISFIT} AS misfit",
            "_metadata.file_path AS file",
            "_metadata.file_block_start AS start",
        )
        return profile_of(rows, partial(Profiler, layout, options))


@contextmanager
def _explained(options: CsvOptions, too_long: str) -> Iterator[None]:
    """Turn a failed read into a message. Its class differs between classic Spark and Connect, so its text decides."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        report = str(error)
        if "exceeds the maximum number of characters" in report:
            raise InputError(too_long) from error
        if "Unescaped quote character" in report:
            raise InputError(
                'a quote is never closed, or a quote inside a quoted cell is not doubled, as in "a ""b"" c"'
            ) from error
        if f"out of bounds for length {MAX_COLUMNS + 1}" in report or "MALFORMED_CSV_RECORD" in report:
            raise InputError(f"a row has more than the limit of {MAX_COLUMNS:,} columns") from error
        if re.search("CHARSET|Unsupported(Charset|Encoding)", report):
            raise InputError(
                f"Spark does not read csv.encoding={options.encoding}; use UTF-8, ISO-8859-1 or UTF-16, "
                "or for other encodings set spark.sql.legacy.javaCharsets=true"
            ) from error
        raise InputError(f"Spark could not read the file: {first_line(error)}") from error
