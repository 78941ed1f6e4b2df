"""What a cell's value, level and time are, in SQL. Training and `transform` both read a column through this."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import DataFrame, types

from fs_spark.config.thresholds import MAX_COLUMNS, MAX_LEVEL_CHARACTERS
from fs_spark.errors import InputError
from fs_spark.inputs.csv.casts import formatted_number
from fs_spark.inputs.csv.cells import PLAIN_NUMBER, written_number
from fs_spark.inputs.levels import BLANKS, IDLE_ENDING, LETTER_FOLDS, Spellings
from fs_spark.spark import sql

_NUMBERS = (types.NumericType, types.BooleanType)
_TEXTS = (types.StringType, types.CharType, types.VarcharType, types.NullType)
_DATES = (types.DateType, types.TimestampType, types.TimestampNTZType)


@dataclass(frozen=True)
class Column:
    slot: str
    kind: types.DataType

    @property
    def is_number(self) -> bool:
        return isinstance(self.kind, _NUMBERS)

    @property
    def is_text(self) -> bool:
        return isinstance(self.kind, _TEXTS)

    @property
    def is_date(self) -> bool:
        return isinstance(self.kind, _DATES)

    @property
    def is_float32(self) -> bool:
        return isinstance(self.kind, types.FloatType)

    @property
    def number(self) -> str:
        """SQL for the value as a double, null if missing."""
        if isinstance(self.kind, types.DoubleType):
            return self.slot
        if self.is_float32:
            return f"CAST({self.slot} AS DOUBLE)"
        return f"try_cast({self.slot} AS DOUBLE)"

    @property
    def level(self) -> str:
        """SQL for the value as a level, "" if missing. 3 and 3.0 are one level, whatever the file's format."""
        text = f"CAST({self.slot} AS STRING)"
        if isinstance(self.kind, types.FractionalType) and getattr(self.kind, "scale", 1) > 0:
            value = self.number
            whole = f"abs({value}) < 1e18 AND {value} % 1 = 0"
            printed = text if self.is_float32 else f"STRING({value})"
            text = f"CASE WHEN {whole} THEN STRING(BIGINT({value})) WHEN NOT isnan({value}) THEN {printed} END"
        elif self.is_text:
            # A long text ends in its hash, which keeps it distinct and the sample small.
            text = f"btrim({text}, {sql.text(BLANKS)})"
            shortened = f"concat(left({text}, {MAX_LEVEL_CHARACTERS}), '...', hex(xxhash64({text})))"
            text = f"IF(length({text}) > {MAX_LEVEL_CHARACTERS}, {shortened}, {text})"
        return f"coalesce({text}, '')"

    @property
    def time(self) -> str:
        """SQL for a number as it is, and for a date as days since 1970 on its own clock."""
        if self.is_number:
            return self.number
        moment = f"try_cast({self.slot} AS TIMESTAMP_NTZ)" if self.is_text else self.slot
        seconds = f"hour({moment}) * 3600 + minute({moment}) * 60 + second({moment})"
        return f"(unix_date(CAST({moment} AS DATE)) + ({seconds}) / 86400D)"

    @property
    def mark(self) -> str:
        """SQL for a yes or no: a missing value is a no, and anything but true, false, 1 and 0 is null."""
        number = self.number if self.is_number else number_in_text(self.level)
        return f"CASE WHEN {self.level} = '' THEN false WHEN {number} IN (0, 1) THEN {number} = 1 END"

    def key(self, spellings: Spellings) -> str:
        """SQL for a hash of the level, 0 if missing. Two spellings of a group must not straddle a split."""
        level = folded(self.level) if self.is_text and spellings != "keep" else self.level
        return f"IF({self.level} = '', 0L, xxhash64({level}))"


def columns_of(frame: DataFrame) -> dict[str, Column]:
    """The slots are those of `sql.by_position`."""
    fields = frame.schema.fields
    if len(fields) > MAX_COLUMNS:
        raise InputError(f"the input has {len(fields):,} columns, and the limit is {MAX_COLUMNS:,}")
    if repeated := [name for name, count in Counter(field.name for field in fields).items() if count > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}; rename one")
    return {field.name: Column(f"c{position}", field.dataType) for position, field in enumerate(fields)}


def finite(number: str) -> str:
    return f"IF(abs({number}) < DOUBLE('inf'), {number}, NULL)"  # NaN sorts above infinity


def folded(level: str) -> str:
    """SQL for `levels.fold`."""
    text = f"lower(regexp_replace({level}, {sql.text(IDLE_ENDING)}, '$1'))"
    for letter, plain in LETTER_FOLDS.items():
        text = f"replace({text}, {sql.text(letter)}, {sql.text(plain)})"
    return text


def number_in_text(level: str, number_format: str | None = None) -> str:
    """SQL for the number that a text spells, as a CSV file's cell would; null if it spells none."""
    cases = []
    if number_format and number_format.startswith("1"):
        decimal, percent = number_format[5], number_format.endswith("%")
        fits = " AND ".join(f"{level} RLIKE {sql.text(pattern)}" for pattern in written_number(decimal))
        same_unit = f"contains({level}, '%') = {percent}"
        cases.append(f"WHEN {fits} THEN IF({same_unit}, {formatted_number(level, decimal, percent)}, NULL)")
    cases.append(f"WHEN {level} RLIKE {sql.text(PLAIN_NUMBER)} THEN try_cast({level} AS DOUBLE)")
    cases.append(f"WHEN lower({level}) = 'true' THEN 1D WHEN lower({level}) = 'false' THEN 0D")
    return f"CASE {' '.join(cases)} END"
