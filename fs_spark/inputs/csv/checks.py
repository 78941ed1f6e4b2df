"""Refuse a file whose rows or names cannot be read as one table."""

from itertools import zip_longest
from urllib.parse import unquote

from fs_spark.errors import InputError
from fs_spark.inputs.csv import cells
from fs_spark.inputs.csv.layout import SKIP_ADVICE, UNDECODED, Layout, not_decoded, shown
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Profile
from fs_spark.inputs.csv.profiler import LONG_ROW, SHORT_ROW, TOTALS_ROW

_FILLED = (cells.NUMBER, cells.BOOLEAN, cells.DATE, cells.TEXT, cells.MISSING_WORD, cells.DECLARED_MISSING)


def check_rows(layout: Layout, profile: Profile, options: CsvOptions) -> None:
    _check_headers(layout, profile, options)
    if profile.unclosed:
        cell = profile.unclosed[min(profile.unclosed)]
        raise InputError(f"the cell {cell} seems to hold the rows below it; close its quote")
    expected = f"the header's {len(layout.header)}"
    if row := profile.odd_rows.get(LONG_ROW):
        raise InputError(
            f"the row {row} has more cells than {expected}; put quotes around cells that hold "
            f"{layout.separator!r}, or check csv.separator and csv.skip_rows"
        )
    if (row := profile.odd_rows.get(SHORT_ROW)) and not options.pad_short_rows:
        raise InputError(
            f"the row {row} has fewer cells than {expected}; mend or remove it, "
            "or set csv.pad_short_rows=true if only empty cells at its end were left out"
        )
    # A word that begins more rows than there are files is a level.
    if options.totals_row is None and 0 < profile.totals_rows <= len(profile.headers):
        raise InputError(
            f"the row that begins with {profile.odd_rows[TOTALS_ROW]} looks like a row of totals; "
            "set csv.totals_row to drop or keep"
        )


def table_columns(layout: Layout, profile: Profile) -> tuple[list[int], dict[str, str]]:
    """Return the position of the first column of each name, and the refusal of each name that comes again."""
    by_name: dict[str, int] = {}
    named_twice = {}
    for column, name in enumerate(layout.names):
        if not name:
            filled = [profile.examples[trait, column] for trait in _FILLED if profile.count(trait, column)]
            if not filled:
                continue
            if column >= layout.header_cells:
                raise InputError(
                    f"the cell {filled[0]} is beyond the header's {layout.header_cells} cells; name its column, "
                    f"put quotes around cells that hold {layout.separator!r}, or check csv.skip_rows"
                )
        first = by_name.setdefault(name, column)
        if first != column:
            fault = f"are both named {shown(name)}" if name else "both have no name"
            named_twice[name] = f"columns {first + 1} and {column + 1} {fault}; rename one, or {SKIP_ADVICE}"
    return list(by_name.values()), named_twice


def _check_headers(layout: Layout, profile: Profile, options: CsvOptions) -> None:
    for name in layout.header:
        if UNDECODED in name:
            raise InputError(not_decoded(name, options))
    for file, header in sorted(profile.headers.items()):
        for column, (found, expected) in enumerate(zip_longest(header, layout.header, fillvalue=""), start=1):
            if _comparable(found) != _comparable(expected):
                raise InputError(
                    f"the header of {unquote(file.rpartition('/')[2])} has {shown(found)} as column {column}, where "
                    f"{shown(expected)} is expected; all files must have the same columns in the same order"
                )


def _comparable(name: str) -> str:
    # After a byte-order mark Spark can leave a name's quotes on.
    return "".join(name.replace('"', "").casefold().split())
