"""Decide from the profile of all rows how each column is read, or say why that cannot be known."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Literal

from fs_spark.config.thresholds import AMOUNTS_DISTINCT, FEW_VALUES, STRAY_ZEROS
from fs_spark.errors import InputError
from fs_spark.inputs.columns import Declared, as_spelled
from fs_spark.inputs.csv import cells, dates
from fs_spark.inputs.csv.checks import check_rows, table_columns
from fs_spark.inputs.csv.layout import Layout, not_decoded, shown
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Example, Profile
from fs_spark.inputs.levels import level_keys

_OR_DECLARE = "or list the column under `categorical` or `exclude`"
_EVIDENCE = {".": cells.NEEDS_POINT, ",": cells.NEEDS_COMMA}


@dataclass(frozen=True)
class Reading:
    """How to turn a column's text into values."""

    type: Literal["STRING", "DOUBLE", "DECIMAL(38,0)", "BOOLEAN", "DATE", "TIMESTAMP_NTZ"]
    decimal: str | None = None  # the mark of numbers that a plain cast cannot read
    percent: bool = False
    date_forms: tuple[str, ...] = ()  # of dates that a plain cast cannot read
    digits: bool = False  # text that is codes of digits, among which words such as NA are missing

    @property
    def number_format(self) -> str | None:
        """An example of how the numbers are written, where a plain cast would not read them as training did."""
        if self.decimal:
            return {".": "1,234.5", ",": "1.234,5"}[self.decimal] + "%" * self.percent
        return "007" if self.digits else None


@dataclass(frozen=True)
class _Column:
    position: int
    name: str
    profile: Profile

    def count(self, *traits: str) -> int:
        return sum(self.profile.count(trait, self.position) for trait in traits)

    def example(self, *traits: str) -> Example:
        return next(self.profile.examples[trait, self.position] for trait in traits if self.count(trait))

    def refusal(self, fault: str) -> InputError:
        return InputError(f"column {shown(self.name)} {fault}")

    def holds_mostly(self, trait: str) -> bool:
        return 0 < 2 * self.count(trait) >= self.filled

    def holds_only(self, trait: str) -> bool:
        return 0 < self.count(trait) == self.filled

    @property
    def filled(self) -> int:
        return self.count(cells.NUMBER, cells.BOOLEAN, cells.DATE, cells.TEXT)


@dataclass(frozen=True)
class Readings:
    """A column that could mean two things stays text, and is refused only if the run uses it."""

    by_position: dict[int, Reading]
    unclear: dict[str, str]
    number_formats: dict[str, str]


def decide(layout: Layout, profile: Profile, options: CsvOptions, declared: Declared) -> Readings:
    """Return how to read each column of a file."""
    check_rows(layout, profile, options)
    names = layout.names
    categories, numbers, times = (_positions(wanted, names) for wanted in astuple(declared))
    positions, named_twice = table_columns(layout, profile)
    columns = [_Column(position, names[position], profile) for position in positions]
    marks = _marks_in_use([column for column in columns if column.holds_mostly(cells.NUMBER)])

    def reading(column: _Column) -> Reading:
        is_time, is_number = column.position in times, column.holds_mostly(cells.NUMBER)
        if column.name in named_twice:
            raise InputError(named_twice[column.name])
        if column.count(cells.NOT_DECODED):
            raise column.refusal("is garbled: " + not_decoded(column.example(cells.NOT_DECODED).value, options))
        if is_time and not is_number:
            return _time(column, options)
        if is_number and (is_time or column.position in numbers):
            return _number(column, options, marks, layout.separator)
        if column.position in categories or _is_code(column):
            return _category(column, options, marks, layout.separator)
        if column.holds_mostly(cells.DATE):
            return _other_date(column, options)
        if is_number:
            return _number(column, options, marks, layout.separator)
        return _boolean(column) or _text(column, options)

    return _read_each(columns, reading)


def decide_for_text(
    names: Sequence[str], profile: Profile, distinct: Mapping[int, int], options: CsvOptions, declared: Declared
) -> Readings:
    """Return how to read those text columns of a typed table that are no categories."""
    columns = [_Column(position, name, profile) for position, name in enumerate(names)]
    _, numbers, times = (_positions(wanted, names) for wanted in astuple(declared))
    marks = _marks_in_use([column for column in columns if column.holds_only(cells.NUMBER)])

    def reading(column: _Column) -> Reading | None:
        is_time = column.position in times
        if column.holds_only(cells.DATE):
            return _time(column, options) if is_time else _other_date(column, options)
        is_declared = column.position in numbers and column.holds_mostly(cells.NUMBER)
        is_amount = is_time or _measures(column, distinct.get(column.position, 0))
        if is_declared or (is_amount and column.holds_only(cells.NUMBER)):
            return _number(column, options, marks, ",")
        return None

    return _read_each(columns, reading)


def _read_each(columns: Sequence[_Column], read: Callable[[_Column], Reading | None]) -> Readings:
    readings = Readings({}, {}, {})
    for column in columns:
        try:
            reading = read(column)
        except InputError as refusal:
            reading, readings.unclear[column.name] = Reading("STRING"), str(refusal)
        if reading:
            readings.by_position[column.position] = reading
        if reading and reading.number_format:
            readings.number_formats[column.name] = reading.number_format
    return readings


def may_be_typed(peek: Profile, position: int) -> bool:
    """Tell from some of a text column's cells whether all of them could be numbers, or all dates."""
    column = _Column(position, "", peek)
    return column.filled in (column.count(cells.NUMBER), column.count(cells.DATE))


def _measures(column: _Column, distinct: int) -> bool:
    """Someone chose text for these numbers, so they stay codes unless they make no sense as levels."""
    if distinct <= FEW_VALUES or column.count(cells.LEADING_ZERO, cells.LONG):
        return False
    return column.count(cells.AMOUNT) > 0 or distinct >= AMOUNTS_DISTINCT * column.filled


def _positions(wanted: Collection[str], names: Sequence[str]) -> set[int]:
    known = dict.fromkeys(names)
    spelled = {as_spelled(name, known) for name in wanted}
    return {position for position, name in enumerate(names) if name in spelled}


def _is_code(column: _Column) -> bool:
    """A leading zero shows that digits name something, as in a postcode, unless others measure something."""
    zeros = column.count(cells.LEADING_ZERO)
    if not zeros or column.count(cells.AMOUNT):
        return False
    if zeros < STRAY_ZEROS * column.count(cells.NUMBER) and column.holds_only(cells.NUMBER):
        raise column.refusal(
            f"holds whole numbers, a few with a leading zero, such as {column.example(cells.LEADING_ZERO)}; "
            "list it under `categorical` if they are codes, or under `numeric` if they are amounts"
        )
    return True


def _marks_in_use(columns: Sequence[_Column]) -> set[str]:
    return {mark for mark, trait in _EVIDENCE.items() if any(column.count(trait) for column in columns)}


def _number(column: _Column, options: CsvOptions, marks: set[str], separator: str) -> Reading:
    others = (cells.TEXT, cells.BOOLEAN, cells.DATE)
    if strays := column.count(*others):
        raise column.refusal(
            f"holds numbers, but {strays:,} of its cells {'is' if strays == 1 else 'are'} not, such as "
            f"{column.example(*others)}; if that means missing, add it to csv.missing, {_OR_DECLARE}"
        )
    units = [unit for unit in (cells.PERCENT, *cells.CURRENCIES) if column.count(unit)]
    if len(units) > 1:
        raise column.refusal(
            f"mixes units, as in {column.example(units[0])} and {column.example(units[1])}; use one, {_OR_DECLARE}"
        )
    if 0 < column.count(cells.PERCENT) < column.count(cells.NUMBER):
        raise column.refusal(
            f"mixes plain numbers with percentages such as {column.example(cells.PERCENT)}; use one, {_OR_DECLARE}"
        )
    if column.count(cells.LONG) and not column.count(cells.NOT_DIGITS):
        return Reading("STRING" if column.count(cells.HUGE) else "DECIMAL(38,0)")
    mark = _decimal_mark(column, options, marks, separator)
    plain = not column.count(cells.FORMATTED) and (mark == "." or not column.count(cells.UNCLEAR_POINT))
    return Reading("DOUBLE", decimal=None if plain else mark, percent=cells.PERCENT in units)


def _decimal_mark(column: _Column, options: CsvOptions, marks: set[str], separator: str) -> str:
    own = _marks_in_use([column])
    if len(own) > 1:
        raise column.refusal(
            f"mixes decimal marks, as in {column.example(cells.NEEDS_POINT)} and {column.example(cells.NEEDS_COMMA)}; "
            f"use one, {_OR_DECLARE}"
        )
    if options.decimal:
        if wrong := own - {options.decimal}:
            example = column.example(_EVIDENCE[wrong.pop()])
            raise column.refusal(f"holds {example}, but csv.decimal is {options.decimal!r}; change it, {_OR_DECLARE}")
        return options.decimal
    if len(own or marks) == 1:
        return next(iter(own or marks))
    # Where commas separate cells, 1.234 is what every program writes for a fraction.
    if column.count(cells.UNCLEAR_COMMA) or (column.count(cells.UNCLEAR_POINT) and separator != ","):
        raise column.refusal(
            f"holds {column.example(cells.UNCLEAR_COMMA, cells.UNCLEAR_POINT)}, whose mark could set off decimals or "
            "thousands; set csv.decimal to point or comma"
        )
    return "."


def _category(column: _Column, options: CsvOptions, marks: set[str], separator: str) -> Reading:
    unclear = column.count(cells.UNCLEAR_POINT) and (options.decimal == "," or "," in marks or separator != ",")
    plain = column.count(cells.NUMBER) and not column.count(cells.TEXT, cells.BOOLEAN, cells.DATE, cells.FORMATTED)
    if plain and column.count(cells.OWN_SPELLING):
        return Reading("STRING", digits=True)
    if plain and not unclear and not (options.decimal == "," and column.count(cells.NEEDS_POINT)):
        return _number(column, options, marks, separator)
    return _boolean(column) or Reading("STRING")


def _boolean(column: _Column) -> Reading | None:
    only_booleans = column.count(cells.BOOLEAN) and not column.count(cells.NUMBER, cells.DATE, cells.TEXT)
    return Reading("BOOLEAN") if only_booleans else None


def _text(column: _Column, options: CsvOptions) -> Reading:
    """People type a file's cells, so a short code in two letter cases could be a slip or another code."""
    levels = [] if options.spellings else column.profile.short_codes.get(column.position, [])
    usual: dict[str, tuple[str, str]] = {}
    for level, merged, apart in zip(levels, level_keys(levels, "merge"), level_keys(levels, None), strict=True):
        first, first_apart = usual.setdefault(merged, (level, apart))
        if apart != first_apart:
            raise column.refusal(
                f"holds both {shown(first)} and {shown(level)}, which could be one level or two; "
                "set csv.spellings to merge or keep"
            )
    return Reading("STRING")


def _orders_that_fit(column: _Column, options: CsvOptions) -> list[str]:
    unclear = column.count(cells.DATE) - column.count(cells.CLEAR_DATE)
    orders = [options.date_order] if options.date_order else list(dates.ORDERED_FORMS)
    return [order for order in orders if column.count(order) == unclear]


def _date(column: _Column, order: str) -> Reading:
    forms = tuple(form for form in (*dates.CLEAR_FORMS, order) if column.count(form))
    return Reading(
        "TIMESTAMP_NTZ" if column.count(cells.HAS_CLOCK) else "DATE",
        date_forms=forms if column.count(cells.NOT_ISO) else (),
    )


def _time(column: _Column, options: CsvOptions) -> Reading:
    others = (cells.TEXT, cells.BOOLEAN, cells.NUMBER)
    if column.count(*others):
        raise column.refusal(
            f"is the `time` column, but {column.example(*others)} is not a date like 2024-01-31; "
            "if it means missing, add it to csv.missing"
        )
    orders = _orders_that_fit(column, options)
    if column.count(cells.DATE) == column.count(cells.CLEAR_DATE):
        return _date(column, orders[0])
    if len(orders) > 1:
        raise column.refusal(
            f"holds dates like {column.example(*orders)}, whose order is unclear; "
            f"set csv.date_order to {' or '.join(orders)}"
        )
    if not orders:
        examples = dict.fromkeys(str(column.example(order)) for order in dates.ORDERED_FORMS if column.count(order))
        fault = f"do not all fit csv.date_order={options.date_order}" if options.date_order else "fit no one order"
        raise column.refusal(f"holds dates like {' and '.join(examples)} that {fault}; write them like 2024-01-31")
    return _date(column, orders[0])


def _other_date(column: _Column, options: CsvOptions) -> Reading:
    """Give a date's type to a column whose values no one uses, so that the likeliest order will do."""
    return _date(column, max(_orders_that_fit(column, options) or dates.ORDERED_FORMS, key=column.count))
