"""What can be done with a result where there is no Spark."""

import json
import pickle
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlglot

from fs_spark import FsSparkError, compare
from tests.samples import ODD_NAMES, SCORECARD, by_feature, odd_table, planted
from tests.without_spark import decide

pytestmark = pytest.mark.filterwarnings("ignore::fs_spark.FsSparkWarning")


@pytest.fixture(scope="module")
def result():
    return decide(odd_table(), special_values=[-9, -8], holdout=0, **SCORECARD)


def test_a_pickle_encodes_without_spark(result, tmp_path):
    frame = odd_table(seed=1)
    (tmp_path / "in").write_bytes(pickle.dumps((result.tables, frame)))
    script = """if True:
        import pickle, sys
        sys.modules["pyspark"] = sys.modules["py4j"] = None
        from fs_spark import Result
        tables, frame = pickle.load(open("in", "rb"))
        result = pickle.loads(pickle.dumps(Result(tables, None, None)))
        result.check(frame), result.to_sql("t"), result.export("t.xlsx")
        result.transform(frame, woe=True).to_pickle("out")"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(pd.read_pickle(tmp_path / "out"), result.transform(frame, woe=True))


@pytest.mark.parametrize("dialect", ["databricks", "postgres", "snowflake", "bigquery", "trino", "tsql", "oracle"])
def test_each_dialect_gets_one_select_of_the_features(dialect):
    result = decide(planted(), **SCORECARD)
    [query] = sqlglot.parse(result.to_sql("crm.loans", dialect, also=["id"]), dialect)
    assert query.named_selects == ["id", *result.selected]


@pytest.mark.parametrize(
    ("table", "dialect", "message"),
    [("t; DROP TABLE t", "spark", "no table's name"), ("f(1)", "duckdb", "no table's name"), ("t", "spak", "spark")],
)
def test_a_table_is_a_name_and_a_dialect_is_known(result, table, dialect, message):
    with pytest.raises(FsSparkError, match=message):
        result.to_sql(table, dialect)


def test_the_workbook_has_numbers_as_numbers_and_text_as_text(result, tmp_path):
    result.export(tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "inlineStr", "n"}
    sheets = pd.read_excel(tmp_path / "model.xlsx", None, keep_default_na=False)
    assert sheets["List"].Feature.tolist() == [*result.selected, "(intercept)"]
    assert set(ODD_NAMES) <= set(sheets["List"].Feature)
    np.testing.assert_allclose(sheets["List"].Coefficient, np.roll(result.table("coefficients").coefficient, -1))
    assert sheets["Reasons"].Reason.tolist() == result.table().reason.tolist()
    stored = by_feature(result, "bins").loc[sheets["Bins"].Feature.unique()]
    np.testing.assert_allclose(sheets["Bins"][["Rows", "Events", "WoE"]], stored[["count", "events", "woe"]])


def test_the_json_has_the_bins_of_the_list(result, tmp_path):
    result.export(tmp_path / "bins.json")
    features = json.loads((tmp_path / "bins.json").read_text(), parse_constant=pytest.fail)["features"]
    assert [each["feature"] for each in features] == result.selected
    woes = [each["woe"] for feature in features for each in feature["bins"]]
    assert woes == by_feature(result, "bins").woe[result.selected].tolist()
    with pytest.raises(FsSparkError, match=r"ends in \.xlsx, \.json or \.sql"):
        result.export(tmp_path / "loans.csv")


def test_check_gives_psi_and_the_share_that_matches_no_bin():
    result, new = decide(planted(rows=3000), **SCORECARD), planted(rows=2000, seed=1)
    assert result.check(new).psi.max() < 0.02
    new = new.assign(amount=new.amount + 1, grade=new.grade.mask(new.index < 200, "unheard of"))
    checked = result.check(new).set_index("feature")
    bins = by_feature(result, "bins").loc["amount"]
    before, after = (
        bins["count"].to_numpy() / bins["count"].sum(),
        np.bincount(np.searchsorted(bins.upper, new.amount)) / 2000,
    )
    assert checked.psi.amount == pytest.approx((after - before) @ np.log(after / before))
    assert checked.unmatched.to_dict() == {"amount": 0, "gap": 0, "grade": 0.1}
    assert checked.drifts.to_dict() == {"amount": True, "gap": False, "grade": True}
    with pytest.raises(FsSparkError, match="has no rows"):
        result.check(new[:0])


def test_compare_shows_just_the_change():
    frame = planted(rows=3000)
    first = decide(frame, **SCORECARD)
    dropped = compare(first, decide(frame, exclude=first.selected[0], **SCORECARD))
    assert dropped.changes[["change", "feature"]].to_numpy().tolist() == [["left", first.selected[0]]]
    assert dropped.settings.setting.tolist() == ["exclude"]
    recut = first.compare(decide(frame, binning={"cuts": {first.selected[0]: [2]}}, **SCORECARD))
    assert recut.changes[["change", "feature"]].to_numpy().tolist() == [["rebinned", first.selected[0]]]
    assert "became (-inf, 2]; (2, inf)" in repr(recut)
    assert recut.settings.to_numpy().tolist() == [[f"binning.cuts.{first.selected[0]}", "null", "[2.0]"]]
    assert "The two lists are the same." in first.compare(first)._repr_html_()
