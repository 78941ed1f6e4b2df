"""The SQL that turns the text of a CSV file into typed rows, alike with ANSI mode on and off."""

from __future__ import annotations

from collections.abc import Sequence

from fs_spark.csv_format import cells, dates
from fs_spark.csv_format.columns import Reading
from fs_spark.csv_format.layout import BLANKS, FILLER
from fs_spark.csv_format.options import CsvOptions
from fs_spark.csv_format.profile import Profile
from fs_spark.csv_format.profiler import JOINER, TOTAL
from fs_spark.spark.sql import text


def data_conditions(slots: Sequence[str], profile: Profile, options: CsvOptions) -> list[str]:
    """Return the conditions that leave out rows which are not data; a clean file needs none."""
    joined = f"concat_ws({text(JOINER)}, {', '.join(slots)})"
    conditions = []
    if profile.has_empty_rows:
        conditions.append(f"{joined} RLIKE {text(f'[^{JOINER}{FILLER}]')}")
    if profile.non_data:
        conditions.append(f"{joined} NOT IN ({', '.join(map(text, sorted(profile.non_data)))})")
    if profile.totals_rows and options.totals_row == "drop":
        conditions.append(f"coalesce({slots[0]}, '') NOT RLIKE {text(TOTAL)}")
    return conditions


def typed(slot: str, column: int, reading: Reading, profile: Profile, options: CsvOptions) -> str:
    """Return the expression for one column, with only the steps that its cells need."""
    cell = slot
    if profile.count(cells.PADDED, column):
        cell = f"nullif(btrim({cell}, {text(BLANKS)}), '')"
    if profile.count(cells.DECLARED_MISSING, column):
        words = ", ".join(text(word.lower()) for word in options.missing)
        cell = f"IF(lower({cell}) IN ({words}), NULL, {cell})"

    if reading.type == "STRING":
        cases = " ".join(f"WHEN {text(rarer)} THEN {text(usual)}" for rarer, usual in reading.respellings.items())
        return f"CASE {cell} {cases} ELSE {cell} END" if cases else cell
    if reading.date_forms:
        cell = f"CASE {' '.join(_as_iso(cell, dates.FORMS[name]) for name in reading.date_forms)} END"
    value = f"try_cast({cell} AS {reading.type})"
    if reading.decimal:
        value = f"coalesce({_formatted_number(cell, reading)}, {value})"  # the plain cast reads infinity
    if reading.type == "DOUBLE" and profile.count(cells.MISSING_WORD, column):
        return f"nanvl({value}, NULL)"
    return value


def _formatted_number(cell: str, reading: Reading) -> str:
    thousands = "," if reading.decimal == "." else "."
    digits = f"regexp_extract({cell}, {text('[0-9.,].*[0-9]|[0-9]')}, 0)"
    plain = f"translate({digits}, {text(f'{reading.decimal}{thousands}{cells.GROUPING}')}, '.')"
    sign = f"IF({cell} RLIKE {text(f'^[^0-9]*[({cells.MINUS}]|-$')}, -1, 1)"
    return f"try_cast({plain} AS DOUBLE) * {sign}" + (" / 100" if reading.percent else "")


def _as_iso(cell: str, form: dates.DateForm) -> str:
    """Return the WHEN clause that respells one form of date as a cast reads it."""
    pattern = text(form.pattern)
    fields = [*form.fields, "hour", "minute", "seconds", "half", "zone"]
    part = {name: f"regexp_extract({cell}, {pattern}, {group})" for group, name in enumerate(fields, start=1)}

    century = f"CASE WHEN length({part['y']}) = 4 THEN '' WHEN {part['y']} < '{dates.FIRST_SHORT_YEAR}' THEN '20'"
    year = f"concat({century} ELSE '19' END, {part['y']})"
    month = part.get("m") or f"string(find_in_set(lower({part['b']}), '{','.join(dates.MONTHS)}'))"
    day = part.get("d", "'1'")
    written_hour = f"try_cast(concat('0', {part['hour']}) AS INT)"
    hour = (
        f"CASE lower({part['half']}) WHEN 'am' THEN {written_hour} % 12 WHEN 'pm' THEN {written_hour} % 12 + 12 "
        f"ELSE {written_hour} END"
    )
    minute, seconds = (f"coalesce(nullif({part[name]}, ''), '00')" for name in ("minute", "seconds"))
    clock = f"string({hour}), ':', {minute}, ':', {seconds}, upper({part['zone']})"
    return f"WHEN {cell} RLIKE {pattern} THEN concat({year}, '-', {month}, '-', {day}, ' ', {clock})"
