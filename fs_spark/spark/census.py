"""Count the rows by the target, and check the weights and times. Only those few columns are read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame, functions

from fs_spark.columns import Target
from fs_spark.config import Config
from fs_spark.errors import InputError
from fs_spark.limits import MAX_CLASSES
from fs_spark.maths.periods import Periods, cut_periods
from fs_spark.spark import sql
from fs_spark.spark.prepare import Table
from fs_spark.target import Size, infer_target

_MOST_VALUES = 3 * MAX_CLASSES  # room for several spellings of each class
_TIME_SPANS = 8192
_FEWEST_HELD_GROUPS = 100


@dataclass(frozen=True)
class Census:
    target: Target
    class_rows: np.ndarray  # one entry for regression
    rows_without_target: int
    holdout_share: float
    periods: Periods | None
    target_sql: str  # the class index or the value; null for rows to leave out
    weight_sql: str
    time_sql: str

    @property
    def rows(self) -> int:
        return int(self.class_rows.sum())


def take_census(table: Table, config: Config) -> Census:
    column = table.columns[config.target]
    numeric = column.is_number and column.kind.typeName() != "boolean"
    value_sql = _finite(column.number) if numeric else f"nullif({column.level}, '')"
    weight_sql = table.columns[config.weight].number if config.weight else "1D"
    time_sql = _finite(table.columns[config.time].time) if config.time else "0D"
    narrow = table.frame.selectExpr(f"{value_sql} AS value", f"{_finite(weight_sql)} AS weight", f"{time_sql} AS time")

    groups = _summarise(narrow, "value")
    counts = {group.value: Size(group.rows, group.weight or 0.0) for group in groups if group.value is not None}
    many = len(groups) > _MOST_VALUES
    if many:
        groups = _summarise(narrow, "IF(value IS NULL, NULL, 0)")
    labelled = [group for group in groups if group.value is not None]
    if bad := sum(group.bad_weights for group in labelled):
        raise InputError(
            f"weight: {config.weight!r} is missing, negative or infinite in {bad:,} rows; mend or filter them"
        )
    if bad := sum(group.bad_times for group in labelled):
        raise InputError(f"time: {config.time!r} holds no date or number in {bad:,} rows; mend or filter them")

    weighty = {value: size for value, size in counts.items() if size.weight > 0 or many}
    target, index = infer_target(config.target, weighty, config.task, config.positive_label, config.csv.spellings)
    class_rows = np.zeros(max(target.classes, 1), np.int64)
    for group in labelled:
        if group.value in index or not target.classes:
            class_rows[index.get(group.value, 0)] += group.rows
    if target.classes:
        literal = sql.number if numeric else sql.text
        cases = " ".join(f"WHEN {literal(value)} THEN {number}D" for value, number in index.items())  # type: ignore[arg-type]
        value_sql = f"CASE {value_sql} {cases} END"

    share, periods = _holdout_share(table, config, int(class_rows.sum())), None
    if config.time:
        span = min(group.earliest for group in labelled), max(group.latest for group in labelled)
        times = table.frame.where(f"{value_sql} IS NOT NULL AND {weight_sql} > 0").selectExpr(f"{time_sql} AS time")
        periods = _find_periods(times, *span, not table.columns[config.time].is_number, share)
        if share and len(periods.starts) < 2:
            raise InputError(f"time: {config.time!r} has one value, so no later period can be held out")
        share = periods.holdout_share
    left_out = sum(group.rows for group in groups) - int(class_rows.sum())
    return Census(target, class_rows, left_out, share, periods, value_sql, weight_sql, time_sql)


def _holdout_share(table: Table, config: Config, rows: int) -> float:
    share = config.holdout_rows / rows
    if share < config.holdout and config.group and not config.time:
        # A small share of a few large groups would be none of them, or many times the rows that it should be.
        counted = table.frame.selectExpr(f"approx_count_distinct({table.columns[config.group].level})")
        share = max(share, _FEWEST_HELD_GROUPS / counted.collect()[0][0])
    return min(config.holdout, share)


def _finite(number: str) -> str:
    return f"IF(abs({number}) < DOUBLE('inf'), {number}, NULL)"  # NaN sorts above infinity


def _summarise(narrow: DataFrame, key: str) -> list:
    measures = [
        "count_if(weight IS NULL OR weight != 0) AS rows",
        "sum(weight) AS weight",
        "count_if(weight IS NULL OR weight < 0) AS bad_weights",
        "count_if(time IS NULL) AS bad_times",
        "min(time) AS earliest",
        "max(time) AS latest",
    ]
    grouped = narrow.groupBy(functions.expr(key).alias("value")).agg(*map(functions.expr, measures))
    return grouped.limit(_MOST_VALUES + 1).collect()


def _find_periods(times: DataFrame, earliest: float, latest: float, dates: bool, holdout_share: float) -> Periods:
    by_day = dates and latest - earliest > 14
    step = (latest - earliest) / _TIME_SPANS or 1.0
    span = "floor(time)" if by_day else f"floor((time - {sql.number(earliest)}) / {sql.number(step)})"
    rows = times.groupBy(functions.expr(span)).agg(functions.min("time"), functions.count("*")).collect()
    starts, counts = np.array(sorted((row[1], row[2]) for row in rows)).T
    return cut_periods(np.floor(starts) if by_day else starts, counts, dates, holdout_share)
