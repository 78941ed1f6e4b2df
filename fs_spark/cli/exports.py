"""Print a query's rows, so that nothing in them is lost and a user's text stays text."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from fs_spark.cli.text import open_console, plain, table

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?")
_NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}


def print_rows(headers: Sequence[str], rows: Sequence[Sequence[Any]], form: str) -> None:
    if form == "json":
        print(json.dumps([_json_object(headers, row) for row in rows], allow_nan=False, default=str, indent=1))
    elif form == "csv":
        # With any other ending, older Pythons leave a carriage return unquoted, and it would start a row.
        writer = csv.writer(_Lines(), lineterminator="\r\n")
        writer.writerows(map(_csv_cell, row) for row in (headers, *rows))
    else:
        open_console().print(table(headers, ([f"{x:.6g}" if isinstance(x, float) else x for x in row] for row in rows)))


def print_text(text: str) -> None:
    """A file or a pipe gets it as it is, and a terminal without control codes."""
    print("\n".join(plain(line).plain for line in text.split("\n")) if sys.stdout.isatty() else text, end="")


class _Lines:
    def write(self, line: str) -> None:
        print(line.removesuffix("\r\n"))


def _csv_cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from taking a text for a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        value = f"'{value}"
    return plain(value).plain if sys.stdout.isatty() else value


def _json_object(names: Iterable[Any], values: Iterable[Any]) -> dict[str, Any]:
    """A name that comes again gets a number, as in `feature_2`."""
    given = list(map(str, names))
    fields: dict[str, Any] = {}
    for name, value in zip(given, values, strict=True):
        key, number = name, 1
        while key in fields or (number > 1 and key in given):
            number += 1
            key = f"{name}_{number}"
        fields[key] = _json_value(value)
    return fields


def _json_value(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return _NOT_FINITE[str(value)]  # JSON has no such numbers, and null would lose the sign
    if hasattr(value, "__fields__"):  # a struct
        return _json_object(value.__fields__, value)
    if isinstance(value, dict):
        return _json_object(value, value.values())
    return list(map(_json_value, value)) if isinstance(value, list) else value
