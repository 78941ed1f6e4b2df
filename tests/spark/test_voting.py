"""The rules, the schemes, failed fits, wide tables and the number of Spark jobs."""

import uuid
from dataclasses import replace

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler

from fs_spark import select_features
from fs_spark.errors import ConfigError, FsSparkError, MethodError
from fs_spark.inputs.pandas_frames import from_pandas
from fs_spark.methods import METHODS
from fs_spark.methods.base import Method, MethodParams, Selection
from fs_spark.ml import FeatureSelector
from tests.samples import DRIVERS, planted

pytestmark = pytest.mark.usefixtures("spark")
MAJORITY = {"holdout": 0, "vote": {"rule": "majority"}}


def test_a_ninth_method_needs_only_its_registry_line_and_runs_off_the_driver(monkeypatch):
    class Params(MethodParams):
        column: int = 0

    def select(sample, params, *, seed, threads):
        from pyspark import TaskContext

        return Selection(
            np.arange(sample.width) == params.column, np.full(sample.width, TaskContext.get().partitionId())
        )

    monkeypatch.setitem(METHODS, "ninth", Method("ninth", "linear", Params, select, "task", tests_chance=False))
    result = select_features(planted(), target="y", methods=["ninth"], ninth={"column": 1}, **MAJORITY)
    assert result.selected == ["gap"]
    assert set(result.table("votes").score) == {np.mean([0, 1, 2])}  # each replicate was a task of its own
    assert "ninth" in result.report()


def test_a_failed_fit_is_shown_and_is_no_vote_and_a_method_that_never_ran_fails_the_run(monkeypatch):
    lasso = METHODS["lasso"]

    def failing_in(tasks):
        def select(*arguments, **options):
            from pyspark import TaskContext

            if TaskContext.get().partitionId() in tasks:
                raise ArithmeticError("it broke")
            return lasso.select(*arguments, **options)

        monkeypatch.setitem(METHODS, "lasso", replace(lasso, select=select))
        return select_features(planted(), target="y", methods=["lasso"], **MAJORITY)

    result = failing_in({0, 2})
    assert set(result.selected) == DRIVERS
    assert result.table("fits").status.tolist() == ["failed", "ok", "failed"]
    assert "lasso failed on 2 of 3 replicates (ArithmeticError: it broke)" in result.warnings[0]
    with pytest.raises(MethodError, match="lasso failed on every replicate: ArithmeticError: it broke"):
        failing_in({0, 1, 2})


def test_settings_that_cannot_work_on_this_table_are_refused_before_the_scan():
    with pytest.raises(ConfigError, match=r"rfe.scoring: 'r2' does not fit.*\n.*boruta.trials: .* at least 8"):
        select_features(planted(), target="y", boruta={"trials": 5}, rfe={"scoring": "r2"})


def test_the_number_of_spark_jobs_grows_with_neither_columns_nor_methods(spark):
    def jobs(columns, methods):
        features = [f"sin(id * {n + 1.5}) AS x{n}" for n in range(columns)] + [
            f"STRING(id % {n + 2}) AS t{n}" for n in range(columns)
        ]
        rows, group = spark.range(500).selectExpr(*features, "sin(id * 1.5) + sin(id * 7.1) > 0 AS y"), uuid.uuid4().hex
        spark.sparkContext.setJobGroup(group, "counted")
        select_features(rows, target="y", methods=methods, sampling={"replicates": 1, "pool_rows": 300})
        return len(spark.sparkContext.statusTracker().getJobIdsForGroup(group))

    assert 0 < jobs(3, ["iv", "lasso"]) == jobs(60, ["correlation", "iv", "beta", "lasso", "sfs"]) <= 15


def test_each_part_gets_its_own_rows_however_small_the_pool(large_tables):
    frame = planted(rows=6000).assign(region=np.repeat(["north", "south", "isles"], [4000, 1850, 150]))
    sampling = {"scheme": "partition", "column": "region", "rows": 500, "pool_rows": 200}
    result = select_features(frame, target="y", methods=["beta"], sampling=sampling, **MAJORITY)
    assert sorted(result.table("fits").rows) == [150, 500, 500]
    with pytest.raises(FsSparkError, match=r"sampling\.column.* 200"):
        select_features(frame.assign(region=np.arange(6000) % 300), target="y", sampling=sampling)


def test_it_is_a_pipeline_stage_that_can_be_saved(spark, tmp_path):
    rows = from_pandas(spark, planted())
    selector = FeatureSelector(target="y", woe=True, methods=["iv"], **MAJORITY)
    stages = [
        selector,
        VectorAssembler(inputCols=sorted(DRIVERS), outputCol="features"),
        LogisticRegression(labelCol="y", maxIter=5),
    ]
    Pipeline(stages=stages).fit(rows).save(str(tmp_path / "model"))
    model = PipelineModel.load(str(tmp_path / "model"))
    assert set(model.stages[0].selected) == DRIVERS
    assert model.transform(rows).where("prediction = y").count() > 0.72 * 1200
