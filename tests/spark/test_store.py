"""Retries, other people's tables, catalogs and old result tables."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fs_spark
from fs_spark.errors import OutputError
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.outputs.store import Store
from fs_spark.outputs.views import VIEWS
from fs_spark.result import Result
from fs_spark.spark.hadoop import taking_turns
from fs_spark.spark.paths import Place
from tests.other_reader import read_table
from tests.samples import FILTERS_ONLY, planted

pytestmark = pytest.mark.usefixtures("tiny_tables")


@pytest.fixture(scope="module")
def result(spark):
    return fs_spark.select_features(planted(), target="y", run_id="first", **FILTERS_ONLY)


def named(result, run_id):
    tables = {name: SCHEMAS[name].table(run_id, table.to_pylist()) for name, table in result.tables.items()}
    return Result(tables, result.spark, None)


def rows_by_table(output, run_id):
    return {name: len(read_table(output, name, run_id)) for name in SCHEMAS}


def test_a_run_that_dies_between_any_two_writes_is_invisible_and_its_retry_is_whole(
    spark, result, tmp_path, monkeypatch
):
    result.save(tmp_path)
    store, write, second = Store(spark, str(tmp_path)), Store._write_table, named(result, "second")
    for written in list(SCHEMAS)[:-1]:
        # Each attempt gets one table further than those before it.
        def dying(self, name, *arguments, written=written):
            if name == "runs":
                raise KeyboardInterrupt
            if name == written:
                write(self, name, *arguments)

        with monkeypatch.context() as patch:
            patch.setattr(Store, "_write_table", dying)
            with pytest.raises(KeyboardInterrupt):
                store.write(second.tables, new_id=True)
        assert store.run_ids() == ["first"], written
    for view in ("latest_selection", "vote_matrix", "feature_history", "selection"):
        assert [row.run_id for row in store.query(f"SELECT DISTINCT run_id FROM {view}").collect()] == ["first"]

    second.save(tmp_path)
    second.save(tmp_path)
    whole = {name: len(table) for name, table in result.tables.items()}
    assert rows_by_table(tmp_path, "first") == rows_by_table(tmp_path, "second") == whole
    assert fs_spark.load(tmp_path, "first").tables == result.tables

    again = fs_spark.select_features(planted(), target="y", run_id="first", output=tmp_path, **FILTERS_ONLY)
    assert again.run == result.run
    with pytest.raises(OutputError, match="'first' is finished, with another 'seed'"):
        fs_spark.select_features(planted(), target="y", run_id="first", output=tmp_path, seed=1, **FILTERS_ONLY)
    assert rows_by_table(tmp_path, "first") == whole


@pytest.mark.parametrize("theirs", ["votes/notes.txt", "bins", "report.html", "delta"])
def test_what_is_not_ours_is_never_touched(spark, tmp_path, theirs):
    if theirs == "delta":
        spark.range(1).selectExpr("'x' AS run_id").write.format("delta").save(str(tmp_path / "runs"))
    else:
        (tmp_path / theirs).parent.mkdir(exist_ok=True)
        (tmp_path / theirs).write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    with pytest.raises(OutputError, match=r"fs-spark did not write|not written by fs-spark"):
        fs_spark.select_features(planted(), target="y", output=tmp_path)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_an_unwritable_output_is_found_before_the_long_work(spark, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.delattr("fs_spark.pipeline.run")
    with pytest.raises(OutputError, match="cannot write to"):
        fs_spark.select_features(planted(), target="y", output=tmp_path / "file" / "out")
    with pytest.raises(OutputError, match=r"no catalog 'out'; for a folder, write \./out\.v2"):
        fs_spark.select_features(planted(), target="y", output="out.v2")


def test_a_catalog_gets_tables_views_and_comments(spark, result):
    result.save("spark_catalog.picked")
    other_target = fs_spark.select_features(planted(), target="grade", **FILTERS_ONLY)
    other_target.save("spark_catalog.picked")
    named(result, "newer").save("spark_catalog.picked")
    assert {row.tableName for row in spark.sql("SHOW TABLES IN picked").collect() if not row.isTemporary} == {
        *SCHEMAS,
        *VIEWS,
    }
    described = {(row.col_name, row.comment) for row in spark.sql("DESCRIBE picked.selection").collect()}
    assert described >= {(name, comment) for name, (_, comment) in SCHEMAS["selection"].columns.items()}
    latest = spark.table("picked.latest_selection").select("run_id").distinct().collect()
    assert {row.run_id for row in latest} == {"newer", other_target.run_id}
    assert spark.table("picked.feature_history").where("feature = 'amount'").count() == 3
    assert spark.table("picked.vote_matrix").where("target = 'y' AND iv = 1").count() == 3
    assert fs_spark.load("spark_catalog.picked", "first").selected == result.selected


def test_a_folder_that_only_spark_reaches_is_checked_and_written_through_it(spark, result, tmp_path, monkeypatch):
    monkeypatch.setattr("fs_spark.outputs.store.resolve", lambda _, uri: Place(uri, uri, None))  # as for s3a://
    (tmp_path / "theirs" / "bins").mkdir(parents=True)
    (tmp_path / "theirs" / "bins" / "data.txt").write_text("mine")
    with pytest.raises(OutputError, match="'bins' that fs-spark did not write"):
        Store(spark, (tmp_path / "theirs").as_uri()).check_writable()
    spark.range(1).write.format("delta").save(str(tmp_path / "table"))
    with pytest.raises(OutputError, match="is a table itself"):
        Store(spark, (tmp_path / "table").as_uri()).check_writable()


def test_writers_take_turns_and_a_dead_ones_claim_expires(spark, tmp_path):
    (tmp_path / "dead").touch()
    os.utime(tmp_path / "dead", (0, 0))
    steps = []

    def write(_):
        with taking_turns(spark, tmp_path.as_uri()):
            steps.append("in")
            time.sleep(0.3)
            steps.append("out")

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write, range(2)))
    assert steps == ["in", "out"] * 2


def test_a_folder_reads_alike_with_and_without_spark_whatever_features_its_tables_gained(spark, result, tmp_path):
    odd = named(result, "2024-01-31T08:00")
    odd.save(tmp_path)
    features = "'delta.enableDeletionVectors' = true, 'delta.columnMapping.mode' = 'name'"
    spark.sql(f"ALTER TABLE delta.`{tmp_path}/bins` SET TBLPROPERTIES ({features})")
    spark.sql(f"DELETE FROM delta.`{tmp_path}/bins` WHERE feature = 'n1'")
    loaded = fs_spark.load(tmp_path, odd.run_id)
    assert loaded.tables == Store(spark, str(tmp_path)).read(odd.run_id)
    assert set(odd.table("bins").feature) - set(loaded.table("bins").feature) == {"n1"}
