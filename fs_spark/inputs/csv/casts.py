"""The SQL that turns the text of a CSV file into typed rows, alike with ANSI mode on and off."""

from collections.abc import Sequence

from fs_spark.inputs.csv import cells, dates
from fs_spark.inputs.csv.columns import Reading
from fs_spark.inputs.csv.layout import FILLER
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Profile
from fs_spark.inputs.csv.profiler import JOINER, TOTAL
from fs_spark.inputs.levels import BLANKS, MISSING_WORDS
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
        cell = without_words(cell, options.missing)

    if reading.type == "STRING":
        return (
            without_words(cell, MISSING_WORDS) if reading.digits and profile.count(cells.MISSING_WORD, column) else cell
        )
    if reading.date_forms:
        cell = f"CASE {' '.join(_as_iso(cell, dates.FORMS[name]) for name in reading.date_forms)} END"
    value = f"try_cast({cell} AS {reading.type})"
    if reading.decimal:
        # The plain cast reads infinity.
        value = f"coalesce({formatted_number(cell, reading.decimal, reading.percent)}, {value})"
    if reading.type == "DOUBLE" and profile.count(cells.MISSING_WORD, column):
        return f"nanvl({value}, NULL)"
    return value


def is_word(cell: str, words: Sequence[str]) -> str:
    return f"lower(btrim({cell}, {text(BLANKS)})) IN ({', '.join(text(word.lower()) for word in words)})"


def without_words(cell: str, words: Sequence[str]) -> str:
    return f"IF({is_word(cell, words)}, NULL, {cell})"


def formatted_number(cell: str, decimal: str, percent: bool) -> str:
    thousands = "," if decimal == "." else "."
    digits = f"regexp_extract({cell}, {text(cells.DIGITS_OF_AMOUNT)}, 0)"
    plain = f"translate({digits}, {text(f'{decimal}{thousands}{cells.GROUPING}')}, '.')"
    sign = f"IF({cell} RLIKE {text(cells.NEGATIVE_AMOUNT)}, -1, 1)"
    return f"try_cast({plain} AS DOUBLE) * {sign}" + (" / 100" if percent else "")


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
