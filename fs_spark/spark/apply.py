"""Apply a selection to new data: keep the selected columns, or replace each value by the WoE of its bin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame

from fs_spark.errors import InputError, did_you_mean, list_problems
from fs_spark.spark import sql
from fs_spark.spark.prepare import Column, Table

BinRows = Sequence[Mapping[str, Any]]  # one feature's rows of the `bins` table


def apply_selection(
    frame: DataFrame, features: Sequence[str], bins: Mapping[str, BinRows], also: Sequence[str] = ()
) -> DataFrame:
    """Return `also` as they are, then `features`: as WoE those that have `bins`."""
    table = Table.of(frame)
    names = [*(name for name in also if name not in features), *features]
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(list_problems([f"no column {name!r}{did_you_mean(name, table.columns)}" for name in absent]))
    values = [
        _woe(name, table.columns[name], bins[name]) if name in bins else table.columns[name].slot for name in names
    ]
    return table.frame.selectExpr(*values).toDF(*names)


def _woe(name: str, column: Column, bins: BinRows) -> str:
    """A value that training never met gets the WoE of the other levels if there were any, and else 0: no evidence."""

    def of_kind(kind: str) -> list[Mapping[str, Any]]:
        return [each for each in bins if each["kind"] == kind]

    def woe_of(kind: str) -> str:
        return sql.number(next((each["woe"] for each in of_kind(kind)), 0.0))

    if of_kind("level") or of_kind("other"):
        pairs = [f"'', {woe_of('missing')}"]
        pairs += [f"{sql.text(each['level'])}, {sql.number(each['woe'])}" for each in of_kind("level")]
        return f"coalesce(try_element_at(map({', '.join(pairs)}), {column.level}), {woe_of('other')})"
    if not column.is_number and column.kind.typeName() != "void" and of_kind("interval"):
        raise InputError(f"{name!r} was a number in training, but here its type is {column.kind.typeName()}; cast it")
    value = column.number
    cases = [f"WHEN {value} IS NULL OR isnan({value}) THEN {woe_of('missing')}"]
    cases += [
        f"WHEN {value} = {sql.number(each['lower'])} THEN {sql.number(each['woe'])}" for each in of_kind("special")
    ]
    cases += [
        f"WHEN {value} <= {sql.number(each['upper'])} THEN {sql.number(each['woe'])}" for each in of_kind("interval")
    ]
    return f"CASE {' '.join(cases)} ELSE 0D END"
