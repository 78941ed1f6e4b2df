"""Tables as users have them: odd values, types and names."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from fs_spark import select_features
from fs_spark.errors import InputError
from tests.samples import FILTERS_ONLY, QUICK, by_feature, coin, planted

pytestmark = pytest.mark.usefixtures("spark")
ODD_NAMES = ["emp.var.rate", "Year Remod/Add", "distance, km", "Code région", "年齢", "", "a`b", "${x}", "A", "a"]
OUR_NAMES = ["run_id", "feature", "label", "weight", "numbers", "key", "c0", "x'; DROP TABLE runs; --"]


def test_rows_without_a_target_are_left_out_and_counted():
    frame = planted(rows=100).astype({"y": float})
    frame.loc[:12, "y"] = np.nan
    with_gaps, without = (
        select_features(rows, target="y", **FILTERS_ONLY) for rows in (frame, frame.dropna(subset=["y"]))
    )
    assert (with_gaps.run["rows"], with_gaps.run["rows_without_target"]) == (87, 13)
    np.testing.assert_allclose(with_gaps.table("statistics").iv, without.table("statistics").iv)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda frame: frame.assign(y=1), {}, "only one value"),
        (lambda frame: frame[:0], {}, "no rows"),
        (lambda frame: frame.rename(columns={"y": "y1"}), {}, "no column 'y' in the input; did you mean 'y1'"),
        (lambda frame: frame, {"exclude": ["amout"]}, "exclude: no column 'amout'.*'amount'"),
        (lambda frame: frame, {"weight": "n1"}, "weight: 'n1' is missing, negative"),
        (lambda frame: frame.assign(w=frame.gap.abs()), {"weight": "w"}, "weight: 'w' is missing"),
        (lambda frame: frame, {"time": "grade"}, "time: 'grade' holds no date"),
        (lambda frame: frame, {"filter": "amont > 0"}, "filter: .*amont"),
    ],
)
def test_refusals_name_the_cause(change, settings, message):
    with pytest.raises(InputError, match=message):
        select_features(change(planted(rows=100)), target="y", **settings)


def test_swapping_the_event_flips_woe_and_leaves_iv():
    frame = planted().replace({"y": {0: "good", 1: "bad"}})
    bad, good = (select_features(frame, target="y", positive_label=label, **FILTERS_ONLY) for label in (None, "good"))
    assert (bad.run["positive_label"], good.run["positive_label"]) == ("bad", "good")
    np.testing.assert_allclose(bad.table("bins").woe, -good.table("bins").woe)
    np.testing.assert_allclose(bad.table("statistics").iv, good.table("statistics").iv)


def test_every_type_is_used_or_set_aside_with_a_reason(spark):
    numbers = {
        "huge": "decimal(38,0)",
        "money": "decimal(10,2)",
        "tiny": "tinyint",
        "small": "smallint",
        "single": "float",
    }
    others = {
        "day": "date",
        "at": "timestamp",
        "list": "array<int>",
        "map": "map<int,int>",
        "pair": "struct<a:int>",
        "raw": "binary",
    }
    plain = {
        "flag": "boolean",
        "gaps": "double",
        "ratio": "double",
        "constant": "int",
        "nothing": "string",
        "y": "boolean",
    }

    def row(n):
        values = (Decimal(n % 7 * 10**30), Decimal(n % 9) / 4, n % 5, n % 11, n % 3 / 3)
        nested = (datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1), [n], {n: n}, (n,), b"x")
        return (
            *values,
            *nested,
            n % 2 == 0,
            [None, np.nan, 1.0, 2.0][n % 4],
            [np.inf, -np.inf, n / 7][n % 3],
            4,
            None,
            n % 7 > 3 + n % 13 - 6,
        )

    schema = ", ".join(f"{name} {kind}" for name, kind in {**numbers, **others, **plain}.items())
    result = select_features(
        spark.createDataFrame([row(n) for n in range(600)], schema), target="y", holdout=0, **QUICK
    )
    selection, bins = by_feature(result), by_feature(result, "bins")
    assert (by_feature(result, "statistics").kind[[*numbers, "flag"]] == "numeric").all()
    assert (selection.status[list(others)] == "set_aside").all()
    assert selection.reason[["constant", "nothing"]].tolist() == [
        "Set aside: it is constant.",
        "Set aside: it is always missing.",
    ]
    assert bins.loc["gaps", ["label", "count"]].to_numpy().tolist() == [["missing", 300], ["1", 150], ["2", 150]]
    assert bins.loc["ratio", "count"].sum() == 600
    assert (result.table("fits").status == "ok").all()
    assert "huge" in result.selected


def test_names_and_levels_come_back_as_spelled(tmp_path):
    random, names = np.random.default_rng(0), ODD_NAMES + OUR_NAMES
    frame = pd.DataFrame(random.normal(size=(2000, len(names))), columns=names)
    risk, frame["<b>level</b>"] = frame.sum(axis=1), random.choice(["it's", "back\\slash", "<i>"], 2000)
    frame["target.name"] = np.where(coin(random, risk + 3 * (frame["<b>level</b>"] == "it's")), "'; --", "\\")
    result = select_features(frame, target="target.name", **FILTERS_ONLY)
    assert set(result.selected) == {*names, "<b>level</b>"}
    encoded = result.transform(frame, woe=True)
    assert list(encoded) == result.selected
    assert encoded["<b>level</b>"].nunique() == 3
    assert "<b>" not in result._repr_html_()


def test_a_million_distinct_strings_leave_a_bounded_result(spark):
    rows = spark.range(1_000_000).selectExpr("sha1(STRING(id)) AS text", "id % 10 AS x", "id % 10 + id % 7 > 9 AS y")
    result = select_features(rows, target="y", **FILTERS_ONLY)
    assert result.selected == ["x"]
    assert by_feature(result, "bins")["count"].groupby("feature").agg(["size", "sum"]).loc["text"].tolist() == [1, 1e6]


def test_a_weight_of_two_is_a_row_that_stands_twice():
    frame = planted().assign(w=np.arange(1200) % 2 + 1)
    weighted = select_features(frame, target="y", weight="w", **FILTERS_ONLY).table("statistics")
    repeated = select_features(frame.loc[frame.index.repeat(frame.w)], target="y", exclude="w", **FILTERS_ONLY)
    np.testing.assert_allclose(weighted[["iv", "correlation"]], repeated.table("statistics")[["iv", "correlation"]])


def test_codes_and_categories_are_honoured():
    frame = planted().assign(code=lambda rows: rows.grade.map({"a": 1.0, "b": 2.0, "c": 3.5, "d": 4.0}))
    frame.loc[:99, "amount"] = 999
    result = select_features(frame, target="y", categorical="code", special_values={"amount": 999}, **FILTERS_ONLY)
    bins = by_feature(result, "bins")
    assert set(bins.level["code"]) == {"1", "2", "3.5", "4"}
    assert bins.loc["amount", ["kind", "count"]].iloc[0].tolist() == ["special", 100]


def test_parquet_delta_versions_tables_and_filters(spark, tmp_path):
    frame, delta = planted(rows=300), str(tmp_path / "delta")
    (tmp_path / "a [copy]").mkdir()
    frame.to_parquet(tmp_path / "a [copy]" / "rows.parquet")
    for _ in range(2):
        spark.createDataFrame(frame).write.format("delta").mode("append").save(delta)
    spark.sql(f"CREATE TABLE dirty_input USING delta LOCATION '{delta}'")

    def rows_and_version(source, **settings):
        run = select_features(source, target="y", **FILTERS_ONLY, **settings).run
        assert json.loads(run["config"])["filter"] == settings.get("filter")
        return run["rows"], run["input_version"]

    assert rows_and_version(tmp_path / "a [copy]", filter="amount > 0") == ((frame.amount > 0).sum(), None)
    assert rows_and_version(delta) == (600, 1)
    assert rows_and_version("spark_catalog.default.dirty_input", input_version=0) == (300, 0)
    with pytest.raises(InputError, match="newest version is 1"):
        rows_and_version(delta, input_version=5)
    with pytest.raises(InputError, match="no file or table"):
        rows_and_version("no_such.table")


def test_the_nanosecond_timestamps_that_pandas_writes_are_dates(tmp_path):
    days = pd.date_range("2024-01-01", periods=300).as_unit("ns")
    planted(rows=300).assign(opened=days, closed=days).to_parquet(tmp_path / "rows.parquet")
    result = select_features(tmp_path / "rows.parquet", target="y", time="opened", **FILTERS_ONLY)
    assert by_feature(result).status["closed"] == "set_aside"
    assert result.table("drift").label[0] == "2024-01"
