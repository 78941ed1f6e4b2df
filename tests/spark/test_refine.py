"""A refined result is a fresh run's, for less work."""

import json

import numpy as np
import pytest

import fs_spark
from fs_spark.config import thresholds
from fs_spark.errors import FsSparkError
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.spark.dispatch import SparkTasks
from tests.samples import DRIVERS, FILTERS_ONLY, assert_same_tables, by_feature, planted

pytestmark = pytest.mark.usefixtures("tiny_tables")
SETTINGS = {
    "methods": ["iv", "lasso", "sfs"],
    "exclude": ["n3"],
    "sampling": {"replicates": 1, "pool_rows": 1000},
    "vote.folds": 2,
}
READS = {"read", "count", "sample", "plan", "scan"}


def table():
    return planted(rows=3000).round(4).assign(row_id=np.arange(3000))


def stages(result):
    return json.loads(result.run["stage_times"]).keys()


@pytest.fixture(scope="module")
def first(spark, tmp_path_factory):
    """On a CSV file that counts as large, so that every stage has work to spare."""
    path = tmp_path_factory.mktemp("refine") / "t.csv"
    table().to_csv(path, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(thresholds, "SMALL_TABLE_ROWS", 0)
        patch.setattr(thresholds, "PROBE_ROWS", 2000)
        yield fs_spark.select_features(path, target="Y", **SETTINGS)


@pytest.mark.parametrize(
    ("change", "spared"),
    [
        ({"exclude": ["gap"]}, READS),
        ({"keep": ["n1"], "max_features": 3}, {*READS, "screen", "fit"}),
        ({"methods": ["iv", "lasso"], "iv": {"threshold": 0.3}}, {*READS, "screen", "fit"}),
        ({"iv.bins": 4}, {"read", "count", "sample", "fit"}),
        ({"seed": 1, "holdout": 0.3}, {"read"}),
    ],
    ids=["exclude", "keep", "methods", "bins", "split"],
)
def test_it_runs_only_what_a_change_touches_and_gives_what_a_fresh_run_gives(first, change, spared):
    refined = first.refine(**change)
    fresh = fs_spark.select_features(first.run["input"], target="Y", **SETTINGS | change)
    assert_same_tables(refined, fresh, SCHEMAS.keys() - {"runs"})
    varying = dict.fromkeys(("run_id", "finished_at", "stage_times"))
    assert refined.run | varying == fresh.run | varying
    assert (stages(fresh) - stages(refined)) & {*READS, "screen", "fit"} == spared
    assert set(first.selected) == DRIVERS


def test_what_a_feature_adds_comes_from_every_row_although_the_pool_holds_few(first):
    whole = first.refine(sampling={"pool_rows": None})
    assert first.run["sampled_rows"] == 1000 < whole.run["sampled_rows"] == first.run["training_rows"]
    from_read, from_pool = (by_feature(each).adds[sorted(DRIVERS)] for each in (first, whole))
    np.testing.assert_allclose(from_read, from_pool, rtol=0.02)


def test_changes_add_up_and_one_method_is_fitted_again_alone(first):
    refined = first.refine(max_features=2).refine(lasso={"penalty": 0.1})
    assert (refined.config["max_features"], refined.config["sampling"]["pool_rows"]) == (2, 1000)
    before, after = (each.table("fits").set_index("method").seconds for each in (first, refined))
    assert (after["sfs"] == before["sfs"], after["lasso"] == before["lasso"]) == (True, False)
    assert not stages(refined.refine(name="another"))
    with pytest.raises(FsSparkError, match="exclude: no column 'amout'"):
        first.refine(exclude="amout")


def test_a_stored_run_is_refined_from_its_input_as_it_was(spark, tmp_path):
    path, output = tmp_path / "t.parquet", tmp_path / "out"
    table().to_parquet(path)
    saved = fs_spark.select_features(path, target="y", output=output, run_id="first", **FILTERS_ONLY)
    in_memory, loaded = saved.refine(exclude="gap"), fs_spark.load(output)
    assert (loaded.run_id, in_memory.config["output"], in_memory.config["run_id"]) == ("first", None, None)
    assert_same_tables(loaded.refine(exclude="gap"), in_memory, ["selection", "bins"])
    assert sorted(in_memory.selected) == ["amount", "grade"]
    table()[:2000].to_parquet(path)
    with pytest.raises(FsSparkError, match="no longer has the rows of this run"):
        loaded.refine(exclude="gap")

    spark.createDataFrame(table()).write.format("delta").save(str(tmp_path / "delta"))
    saved.refine(input=tmp_path / "delta", output=output)
    spark.sql(f"DELETE FROM delta.`{tmp_path / 'delta'}` WHERE amount > 0")
    assert_same_tables(fs_spark.load(output).refine(exclude="gap"), in_memory, ["selection", "bins"])


def test_a_budgeted_run_is_retried_as_it_was_and_refined_to_another_budget(spark, tmp_path, monkeypatch):
    settings = {"methods": ["iv", "lasso"], "time_budget": 1, "run_id": "timed", "output": tmp_path}
    first = fs_spark.select_features(table(), "y", **settings)
    assert SparkTasks(spark).count_cores() == spark.sparkContext.defaultParallelism
    monkeypatch.setattr(SparkTasks, "count_cores", lambda _: 4)
    assert fs_spark.select_features(table(), "y", **settings).run == first.run
    longer = [first.refine(time_budget=3), fs_spark.load(tmp_path).refine(table(), time_budget=3)]
    assert longer[0].config["sampling"] == longer[1].config["sampling"]
    assert longer[0].config["sampling"]["replicates"] > first.config["sampling"]["replicates"]
