"""SQL in Spark and in DuckDB, pickles, scikit-learn, and the scorecard's page of the manual."""

import json
import pickle
import re
import shlex

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fs_spark
from fs_spark.cli import main
from fs_spark.inputs.pandas_frames import from_pandas
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.sklearn import FeatureSelector
from tests.conftest import ROOT
from tests.samples import (
    DRIVERS,
    FILTERS_ONLY,
    ODD_NAMES,
    SCORECARD,
    assert_same_tables,
    dirty_table,
    odd_table,
    planted,
)

pytestmark = [pytest.mark.usefixtures("tiny_tables"), pytest.mark.filterwarnings("ignore::fs_spark.FsSparkWarning")]


def assert_all_ways_agree(spark, result, frame):
    expected, rows = result.transform(frame, woe=True), from_pandas(spark, frame)
    rows.createOrReplaceTempView("`new loans`")
    database = duckdb.connect()
    database.register("new loans", rows.toArrow())
    ways = {
        "transform in Spark": result.transform(rows, woe=True).toPandas(),
        "SQL in Spark": spark.sql(result.to_sql("`new loans`")).toPandas(),
        "SQL in DuckDB": database.sql(result.to_sql('"new loans"', "duckdb")).df(),
    }
    for way, encoded in ways.items():
        pd.testing.assert_frame_equal(encoded, expected, check_exact=True, obj=way)
    pd.testing.assert_frame_equal(result.check(rows), result.check(frame))


@pytest.mark.parametrize("model", ["boosting", "scorecard"])
def test_the_sql_gives_what_transform_gives_for_odd_names_and_unseen_values(spark, model):
    settings = FILTERS_ONLY | {"model": model, "special_values": [-9, -8]}
    result = fs_spark.select_features(odd_table(), target="y", **settings)
    assert set(result.selected) == set(ODD_NAMES)
    new, (number, category, *_) = odd_table(seed=1), ODD_NAMES
    edges = result.table("bins").query("feature == @number").upper.dropna().to_numpy()
    numbers = [*edges, *np.nextafter(edges, np.inf), -8, -np.inf, -np.nan]
    levels = ["unheard of", " HARBOUR.\t", "harbour", "STRASSE", "IT'S", "NA", "", None, "y" * 300]
    new.loc[: len(numbers) - 1, number], new.loc[: len(levels) - 1, category] = numbers, levels
    assert_all_ways_agree(spark, result, new)


@pytest.mark.parametrize(("seed", "binning"), [(0, {}), (1, {"min_share": 0.02, "trend": "none"})])
def test_the_sql_gives_what_transform_gives_for_every_type(spark, seed, binning):
    frame = dirty_table(np.random.default_rng(seed), 600)
    settings = {"keep": list(frame)[:-1], "categorical": ["code", "day", "postcode"], "binning": binning}
    assert_all_ways_agree(spark, fs_spark.select_features(frame, target="y", **settings, **FILTERS_ONLY), frame)


def test_the_sql_reads_the_text_of_a_csv_and_refuses_what_is_no_number(spark, tmp_path):
    frame = planted()[["amount", "gap", "y"]]
    money = [f"{value:,.2f} €".translate(str.maketrans(",.", ".,")) for value in 2000 * frame.amount]
    frame = frame.assign(amount=money, gap=frame.gap.round(2).astype(str).replace("nan", " "))
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = fs_spark.select_features(tmp_path / "t.csv", target="y", **FILTERS_ONLY)
    assert_all_ways_agree(spark, result, frame)
    from_pandas(spark, frame.assign(gap="some")).createOrReplaceTempView("junk")
    spark.conf.set("spark.sql.ansi.enabled", False)
    try:
        with pytest.raises(Exception, match="'gap' was a number in training, but here it holds the text some"):
            spark.sql(result.to_sql("junk")).collect()
    finally:
        spark.conf.unset("spark.sql.ansi.enabled")


def test_a_changed_cut_fits_no_method_again_and_reads_only_if_it_lies_between_the_fine_edges(large_tables):
    frame = planted(rows=3000)
    first = fs_spark.select_features(frame, target="y", **SCORECARD)
    for cuts, reads in (([-1, 0, 1], set()), ([0.123456], {"recount"})):
        refined = first.refine(binning={"cuts": {"amount": cuts}})
        assert json.loads(refined.run["stage_times"]).keys() & {"sample", "scan", "recount", "screen", "fit"} == reads
    fresh = fs_spark.select_features(frame, target="y", binning={"cuts": {"amount": cuts}}, **SCORECARD)
    assert_same_tables(refined, fresh, SCHEMAS.keys() - {"runs"})

    pickled = pickle.dumps(first)
    assert frame.amount[7].tobytes() not in pickled
    assert_same_tables(pickle.loads(pickled).refine(frame, binning={"cuts": {"amount": cuts}}), fresh, ["bins"])


def test_it_is_a_step_of_a_scikit_learn_pipeline():
    frame = planted().set_axis(np.arange(1200)[::-1])
    X, y = frame.drop(columns="y"), frame.y.reset_index(drop=True)
    pipeline = clone(make_pipeline(FeatureSelector(woe=True, **FILTERS_ONLY), LogisticRegression()))
    pipeline = pickle.loads(pickle.dumps(pipeline.set_params(featureselector__iv__bins=4).fit(X, y)))
    assert pipeline.score(X, y) > 0.72
    selector = pipeline[0]
    assert selector.result_.config["iv"]["bins"] == 4
    assert (
        list(selector.get_feature_names_out()) == list(X.columns[selector.get_support()]) == ["amount", "gap", "grade"]
    )
    assert set(selector.transform(X[list(DRIVERS)])) == DRIVERS

    values = X[["n1", "amount", "gap"]].to_numpy()
    plain = FeatureSelector(**FILTERS_ONLY).fit(values, y.to_numpy(), sample_weight=np.full(1200, 0.5))
    np.testing.assert_array_equal(plain.transform(values), values[:, 1:])
    assert list(plain.set_output(transform="pandas").transform(values)) == ["x1", "x2"]
    with pytest.raises(fs_spark.FsSparkError, match="fitted on 3"):
        plain.transform(values[:, :2])


def test_the_scorecard_page_runs_from_the_raw_table_to_the_sql(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(
        r"```(python|sh)\n(.*?)```", (ROOT / "docs" / "scorecard.md").read_text(), re.DOTALL
    ):
        if language == "python":
            exec(code, names)
        else:
            for command in code.splitlines():
                main(shlex.split(command)[1:])
    final, applications = names["final"], names["applications"]
    assert "rebinned" in capsys.readouterr().out
    encoded = duckdb.connect().register("applications", applications).sql((tmp_path / "woe.sql").read_text()).df()
    pd.testing.assert_frame_equal(encoded, final.transform(applications, woe=True, also=["loan_id"]), check_dtype=False)
    assert pd.read_excel(tmp_path / "scorecard.xlsx").Feature.tolist()[:-1] == final.selected
    assert len(final.table("proxies")) == len(final.selected) + 1
