"""Check the input's columns against the config, and say in SQL how each is read.

Columns are renamed by position first, so no name of the user's ever reaches a query or meets one of ours.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import DataFrame, types

from fs_spark.columns import Layout
from fs_spark.config import Config
from fs_spark.errors import InputError, did_you_mean, list_problems
from fs_spark.limits import MAX_COLUMNS, MAX_LEVEL_CHARACTERS

_NUMBERS = (types.NumericType, types.BooleanType)
_TEXTS = (types.StringType, types.CharType, types.VarcharType, types.NullType)
_DATES = (types.DateType, types.TimestampType, types.TimestampNTZType)
_ROLES = {"weight": "the row weight", "group": "the group", "time": "the time", "sampling.column": "the partition key"}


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
    def number(self) -> str:
        """SQL for the value as a double, null if missing."""
        if isinstance(self.kind, types.DoubleType):
            return self.slot
        if isinstance(self.kind, types.FloatType):
            return f"CAST({self.slot} AS DOUBLE)"
        return f"try_cast({self.slot} AS DOUBLE)"

    @property
    def level(self) -> str:
        """SQL for the value as a level, "" if missing. 3 and 3.0 are one level, whatever the file's format."""
        text = f"CAST({self.slot} AS STRING)"
        if isinstance(self.kind, types.FractionalType) and getattr(self.kind, "scale", 1) > 0:
            value = self.number
            whole = f"abs({value}) < 1e18 AND {value} % 1 = 0"
            text = f"CASE WHEN {whole} THEN STRING(BIGINT({value})) WHEN NOT isnan({value}) THEN STRING({value}) END"
        elif self.is_text:
            # A long text ends in its hash, which keeps it distinct and the sample small.
            text = f"trim({text})"
            shortened = f"concat(left({text}, {MAX_LEVEL_CHARACTERS}), '...', hex(xxhash64({text})))"
            text = f"IF(length({text}) > {MAX_LEVEL_CHARACTERS}, {shortened}, {text})"
        return f"coalesce({text}, '')"

    @property
    def time(self) -> str:
        """SQL for a number as it is, and for a date as days since 1970 on its own clock."""
        if self.is_number:
            return self.number
        moment = f"try_cast({self.slot} AS TIMESTAMP)" if self.is_text else self.slot
        seconds = f"hour({moment}) * 3600 + minute({moment}) * 60 + second({moment})"
        return f"(unix_date(CAST({moment} AS DATE)) + ({seconds}) / 86400D)"


@dataclass(frozen=True)
class Table:
    frame: DataFrame  # with slots for names
    columns: dict[str, Column]
    source: DataFrame

    @classmethod
    def of(cls, frame: DataFrame) -> Table:
        fields = frame.schema.fields
        if len(fields) > MAX_COLUMNS:
            raise InputError(f"the input has {len(fields):,} columns, and the limit is {MAX_COLUMNS:,}")
        if repeated := [name for name, count in Counter(field.name for field in fields).items() if count > 1]:
            raise InputError(f"two columns are named {repeated[0]!r}; rename one")
        columns = {field.name: Column(f"c{position}", field.dataType) for position, field in enumerate(fields)}
        return cls(frame.toDF(*(column.slot for column in columns.values())), columns, frame)


def lay_out(table: Table, config: Config) -> Layout:
    """Sort the columns into numbers, categories and those set aside, in an order that the input's does not affect."""
    _check_names(table, config)
    roles = {name: _ROLES[key] for key, name in config.roles.items()}
    numbers, categories, set_aside = [], [], {}
    for name in sorted(table.columns.keys() - {config.target}, key=lambda name: (name.casefold(), name)):
        column = table.columns[name]
        if name in config.exclude:
            set_aside[name] = "it is excluded"
        elif name in roles:
            set_aside[name] = f"it is {roles[name]}"
        elif column.is_text or (name in config.categorical and (column.is_number or column.is_date)):
            categories.append(name)
        elif column.is_number:
            numbers.append(name)
        elif column.is_date:
            set_aside[name] = "it is a date, and dates do not recur: derive an age from it, or name it as `time`"
        else:
            set_aside[name] = f"its type, {column.kind.typeName()}, is neither a number nor a category"
    if not numbers and not categories:
        raise InputError("no column is left to be a feature: all are excluded, in another role, or of other types")
    return Layout(tuple(numbers), tuple(categories), set_aside)


def _check_names(table: Table, config: Config) -> None:
    named = [("target", config.target), *config.roles.items()]
    lists = {"exclude": config.exclude, "keep": config.keep, "categorical": config.categorical}
    by_feature = config.special_values if isinstance(config.special_values, dict) else {}
    named += [(key, name) for key, names in {**lists, "special_values": by_feature}.items() for name in names]
    problems = []
    for key, name in named:
        column = table.columns.get(name)
        if column is None:
            problems.append(f"{key}: no column {name!r} in the input{did_you_mean(name, table.columns)}")
        elif key not in lists and not (column.is_number or _may_be_other(key, column)):
            problems.append(f"{key}: {name!r} has the type {column.kind.typeName()}, which cannot serve for that")
    if problems:
        raise InputError(list_problems(problems))


def _may_be_other(key: str, column: Column) -> bool:
    return key not in ("weight", "special_values") and (column.is_text or (column.is_date and key != "target"))
