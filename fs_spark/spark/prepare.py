"""Check the input's columns against the config, and sort them into numbers, categories and those set aside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame

from fs_spark.columns import Layout
from fs_spark.config import Config
from fs_spark.errors import InputError, did_you_mean, list_problems
from fs_spark.limits import MAX_COLUMNS
from fs_spark.spark.sql import by_position
from fs_spark.spark.values import Column

_ROLES = {"weight": "the row weight", "group": "the group", "time": "the time", "sampling.column": "the partition key"}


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
        return cls(by_position(frame), columns, frame)


def lay_out(table: Table, config: Config, unreadable: Mapping[str, str]) -> Layout:
    """The input's order of columns has no effect. `unreadable` holds the types that Spark has no type for."""
    _check_names(table, config, unreadable)
    roles = {name: _ROLES[key] for key, name in config.roles.items()}
    numbers, categories, set_aside = [], [], {}
    for name in sorted(table.columns.keys() - {config.target}, key=lambda name: (name.casefold(), name)):
        column = table.columns[name]
        if name in config.exclude:
            set_aside[name] = "it is excluded"
        elif name in roles:
            set_aside[name] = f"it is {roles[name]}"
        elif name in unreadable:
            set_aside[name] = f"Spark cannot read its type, {unreadable[name]}"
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


def _check_names(table: Table, config: Config, unreadable: Mapping[str, str]) -> None:
    named = [("target", config.target), *config.roles.items(), *(("numeric", name) for name in config.numeric)]
    lists = {"exclude": config.exclude, "keep": config.keep, "categorical": config.categorical}
    by_feature = config.special_values if isinstance(config.special_values, dict) else {}
    named += [(key, name) for key, names in {**lists, "special_values": by_feature}.items() for name in names]
    problems = []
    for key, name in named:
        column = table.columns.get(name)
        if column is None:
            problems.append(f"{key}: no column {name!r} in the input{did_you_mean(name, table.columns)}")
        elif key not in lists and not (column.is_number or _may_be_other(key, column)):
            kind = unreadable.get(name, column.kind.typeName())
            problems.append(f"{key}: {name!r} has the type {kind}, which cannot serve for that")
    if problems:
        raise InputError(list_problems(problems))


def _may_be_other(key: str, column: Column) -> bool:
    return key not in ("weight", "numeric", "special_values") and (
        column.is_text or (column.is_date and key != "target")
    )
