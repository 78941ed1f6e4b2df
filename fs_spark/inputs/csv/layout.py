"""Find the separator and the header from the first lines of a file."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fs_spark.config.thresholds import MAX_CELL_CHARACTERS, MAX_COLUMNS
from fs_spark.errors import InputError
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.levels import BLANKS

FILLER = BLANKS + "-"  # a row of nothing else is empty
UNDECODED = "\ufffd"
LONG_CELL = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters, or a quote is never closed"
SKIP_ADVICE = "set csv.skip_rows to the number of non-empty rows above the header"

_SEPARATORS = ",;\t|"
_SPREADSHEET_HINT = re.compile(r'"?sep=([^"\\])', re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")

Record = list[str]


@dataclass(frozen=True)
class Layout:
    """Where the table is in a file."""

    separator: str
    header: tuple[str, ...]  # without the empty cells at its end
    header_cells: int  # with them
    width: int  # cells in a row, which can end with a separator
    title_rows: int  # non-empty rows above the header
    multiline: bool  # a quoted cell holds a line break

    @property
    def names(self) -> tuple[str, ...]:
        return self.header + ("",) * (self.width - len(self.header))


def find_layout(lines: Sequence[str], options: CsvOptions) -> Layout:
    """Return the layout that the first lines of a file show."""
    lines = [line.lstrip("\ufeff") for line in lines if line.strip(BLANKS)]
    if not lines:
        raise InputError("the file is empty")
    if UNDECODED in lines[0] or "\0" in lines[0].rstrip("\0"):
        raise InputError(not_decoded(lines[0], options))
    separator = options.separator or _find_separator(lines, options.skip_rows or 0)
    records = _records(lines, separator)
    title_rows = _count_title_rows(records) if options.skip_rows is None else options.skip_rows
    if title_rows >= len(records):
        raise InputError(f"no header is left below the first {title_rows} rows; check csv.skip_rows")

    header = without_empty_end(records[title_rows])
    width = max(len(header), _usual_width(records[title_rows:])[0])
    if width > MAX_COLUMNS:
        raise InputError(f"the file has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    if width == 1 and len(lines) > 1:
        _refuse_other_separator(lines[title_rows:], separator)
    # The last record may end in a quote that is never closed.
    multiline = any("\n" in cell for record in records[:-1] for cell in record)
    return Layout(separator, tuple(header), len(records[title_rows]), width, title_rows, multiline)


def split(lines: Sequence[str], separator: str) -> list[Record]:
    """Return the trimmed cells of each record in the lines."""
    previous_limit = csv.field_size_limit(2**31 - 1)  # the caller has bounded the lines
    try:
        ended = (line.replace("\0", "").replace("\r", "") + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=separator, skipinitialspace=separator != " ")
        return [[cell.strip(BLANKS) for cell in record] for record in reader]
    finally:
        csv.field_size_limit(previous_limit)


def without_empty_end(cells: Sequence[str]) -> Record:
    last_filled = max((position for position, cell in enumerate(cells) if cell), default=-1)
    return list(cells[: last_filled + 1])


def shown(value: str) -> str:
    """Quote a value for a message, cut to a readable length."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def not_decoded(value: str, options: CsvOptions) -> str:
    return (
        f"{shown(value)} is not {options.encoding} text; "
        "set csv.encoding to the file's encoding, such as ISO-8859-1 or UTF-16"
    )


def _records(lines: Sequence[str], separator: str) -> list[Record]:
    return [record for record in split(lines, separator) if any(cell.strip(FILLER) for cell in record)]


def _usual_width(records: Sequence[Record]) -> tuple[int, int]:
    """Return the commonest number of cells and how many records have it; one-cell titles have no vote."""
    widths = Counter(len(record) for record in records if len(record) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _find_separator(lines: Sequence[str], skip_rows: int) -> str:
    if hint := _SPREADSHEET_HINT.match(lines[0]):
        return hint[1]
    agreeing = {separator: _usual_width(_records(lines, separator)[skip_rows:])[1] for separator in _SEPARATORS}
    most = max(agreeing.values())
    best = [separator for separator, count in agreeing.items() if count == most]
    if most and len(best) > 1:
        raise InputError(f"the cells could be separated by {best[0]!r} or by {best[1]!r}; set csv.separator")
    return best[0]


def _refuse_other_separator(lines: Sequence[str], separator: str) -> None:
    for other in _SEPARATORS + " :~^\x01":
        if other != separator and all(other in line for line in lines):
            raise InputError(f"no line is split by {separator!r}, but each holds {other!r}; set csv.separator")


def _count_title_rows(records: Sequence[Record]) -> int:
    width, _ = _usual_width(records)
    used = len({position for record in records if len(record) == width for position in _filled(record)})
    for count, record in enumerate(records):
        if not _is_title(record, width, used):
            # Numbers mean that this is data already, and that what looked like a title was a faulty header.
            numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in record)
            return 0 if numbers and len(_filled(records[count - 1])) > 1 else count
    return 0


def _is_title(record: Record, width: int, used: int) -> bool:
    filled = len(_filled(record))
    if len(record) < width:
        return filled < used and (filled <= max(2, used // 2) or record[0].startswith("#"))
    unnamed_index = not record[0] and filled == used - 1
    return filled <= used // 2 and not unnamed_index


def _filled(record: Record) -> list[int]:
    return [position for position, cell in enumerate(record) if cell]
