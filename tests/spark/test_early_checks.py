"""What a platform can refuse is tried before the table is read, and a result is never lost to it."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.errors import AnalysisException

import fs_spark
from fs_spark.errors import OutputError, SetupError
from fs_spark.outputs.store import Store
from fs_spark.selection.libraries import check_libraries
from fs_spark.spark import session
from fs_spark.spark.dispatch import SparkTasks
from tests.samples import DRIVERS, FILTERS_ONLY, planted

pytestmark = pytest.mark.usefixtures("tiny_tables")


@pytest.fixture
def refusing(spark, monkeypatch):
    """Have the catalog refuse the statements that match a pattern, as Unity Catalog is documented to."""
    refused, run = [], spark.sql

    def refuse(pattern):
        def sql(statement, *arguments, **named):
            if re.search(pattern, statement):
                refused.append(statement)
                raise AnalysisException("PERMISSION_DENIED: User is not an owner")
            return run(statement, *arguments, **named)

        monkeypatch.setattr(spark, "sql", sql)
        return refused

    return refuse


def test_a_colleague_needs_no_right_on_the_views_and_they_need_keep_no_comment(spark, refusing, monkeypatch, caplog):
    Store(spark, "spark_catalog.shared").check_writable()
    columns = ", ".join(
        f"IF(true, {name}, NULL) AS {name}" for name in spark.table("shared.feature_history").columns[:-1]
    )
    spark.sql("CREATE VIEW shared.plain AS SELECT * FROM shared.latest_selection JOIN (SELECT 0D AS iv)")
    spark.sql(f"CREATE OR REPLACE VIEW shared.feature_history AS SELECT {columns} FROM shared.plain")
    refused = refusing(r"^(CREATE|ALTER|DROP).* VIEW")
    with caplog.at_level(logging.WARNING, "fs_spark"):
        fs_spark.select_features(planted(), "y", output="spark_catalog.shared", **FILTERS_ONLY)
    assert [statement.split(" AS ")[0] for statement in refused] == [
        "ALTER VIEW `spark_catalog`.`shared`.`feature_history`"
    ]
    assert "owner's next run" in caplog.text
    assert spark.table("shared.latest_selection").count() == 9

    monkeypatch.undo()
    Store(spark, "spark_catalog.shared").check_writable()
    assert spark.table("shared.feature_history").columns[-1] == "name"
    spark.sql("CREATE OR REPLACE VIEW shared.vote_matrix AS SELECT 'a' AS run_id")
    with pytest.raises(OutputError, match="'vote_matrix' that fs-spark did not write"):
        Store(spark, "spark_catalog.shared").check_writable()


def test_a_table_that_allows_no_history_is_read_as_it_is(spark, refusing):
    spark.createDataFrame(planted()).write.format("delta").saveAsTable("masked")
    refusing("DESCRIBE HISTORY|VERSION AS OF")
    result = fs_spark.select_features("masked", "y", **FILTERS_ONLY)
    assert (set(result.selected), result.run["input_version"]) == (DRIVERS, None)
    with pytest.raises(fs_spark.FsSparkError, match="PERMISSION_DENIED"):
        fs_spark.select_features("masked", "y", input_version=0)


def test_rights_libraries_and_mlflow_are_tried_before_the_input_is_opened(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("fs_spark.inputs.opening.open_input", lambda *_: pytest.fail("it was opened"))
    write = Store._write_table

    def without_a_right_on_drift(self, name, *arguments):
        if name == "drift":
            raise AnalysisException("PERMISSION_DENIED: User does not have MODIFY")
        return write(self, name, *arguments) if name == "runs" else None

    monkeypatch.setattr(Store, "_write_table", without_a_right_on_drift)
    with pytest.raises(OutputError, match="does not have MODIFY"):
        fs_spark.select_features(planted(), "y", output="spark_catalog.guarded")
    with monkeypatch.context() as patch:
        patch.setattr("fs_spark.methods.rfe.library_of", lambda _: "no_such_library")
        with pytest.raises(SetupError, match="no_such_library is not installed on Spark's workers"):
            fs_spark.select_features(planted(), "y")
        with pytest.raises(SetupError, match=r"no_such_library .*\n.*does not have MODIFY"):
            fs_spark.select_features(planted(), "y", output="spark_catalog.guarded")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nowhere://at/all")
    with pytest.raises(OutputError, match=r"^mlflow: .*nowhere"):
        fs_spark.select_features(planted(), "y", mlflow="risk", **FILTERS_ONLY)


def test_a_library_without_openmp_is_named_with_its_cure(spark, tmp_path):
    (tmp_path / "needs_openmp.py").write_text("import ctypes; ctypes.CDLL('libgomp.so.0')")
    spark.sparkContext.addPyFile(str(tmp_path / "needs_openmp.py"))
    with pytest.raises(SetupError, match=r"needs_openmp does not load .* libgomp1, or libomp"):
        check_libraries(("lightgbm", "needs_openmp"), SparkTasks(spark))


def test_a_result_that_cannot_be_stored_comes_with_the_error(tmp_path, monkeypatch):
    settings = FILTERS_ONLY | {"output": tmp_path / "out", "filter": "api_token = 'hunter2'"}
    settings["report"] = tmp_path / "lost" / "report.html"
    with monkeypatch.context() as patch:
        patch.setattr(Store, "_write_table", lambda *_: (tmp_path / "gone" / "file").touch())
        with pytest.raises(fs_spark.NotStoredError, match="cannot write to") as refusal:
            fs_spark.select_features(planted().assign(api_token="hunter2"), "y", **settings)
    (tmp_path / "lost").touch()
    refusal.value.result.save(tmp_path / "elsewhere")
    assert (tmp_path / "elsewhere" / "report.html").is_file()
    assert (tmp_path / "elsewhere" / "runs" / "_delta_log").is_dir()
    assert set(refusal.value.result.selected) == DRIVERS


def test_another_thread_gets_the_session_untouched(spark, monkeypatch):
    monkeypatch.setattr(session, "start_local", lambda *_: pytest.fail("it would have changed the settings"))
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(session.get_session).result() is spark
