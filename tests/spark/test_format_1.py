"""Tables and a pipeline that fs-spark 0.1.0 wrote, by `tests/format_1/write.py`."""

import json
import shutil

import pandas as pd
import pytest

import fs_spark
from fs_spark.cli import main
from fs_spark.errors import OutputError
from fs_spark.ml import FeatureSelectorModel
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.outputs.store import Store
from tests.conftest import ROOT
from tests.other_reader import read_table
from tests.samples import FILTERS_ONLY

pytestmark = pytest.mark.usefixtures("tiny_tables")
FORMAT_1 = json.loads((ROOT / "tests" / "format_1" / "schemas.json").read_text())
OLD_NAMES = {"/tmp/format_1/loans.csv", "/tmp/format_1/loans.csv where amount > -1", "a DataFrame"}


@pytest.fixture
def stored(spark, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "format_1" / "stored.zip", tmp_path)
    return tmp_path


def as_text(rows, columns):
    return sorted(rows[list(columns)].astype(object).where(rows.notna(), None).astype(str).to_numpy().tolist())


def test_a_new_format_only_adds_tables_and_columns_at_the_end():
    assert {name for name, schema in SCHEMAS.items() if schema.since == 1} == FORMAT_1.keys()
    for name, columns in FORMAT_1.items():
        current = [(column, kind) for column, (kind, _) in SCHEMAS[name].columns.items()]
        assert current[: len(columns)] == list(columns.items())


def test_an_old_run_opens_whole_before_and_after_new_runs_land_beside_it(stored, capsys):
    output, loans = stored / "out", pd.read_parquet(stored / "loans.parquet")
    written = {name: read_table(output, name, "csv") for name in FORMAT_1}
    before = fs_spark.load(output, "csv")
    for name, columns in FORMAT_1.items():
        assert as_text(before.table(name), columns) == as_text(written[name], columns), name
    assert "loans.csv" in before.report()

    for run_id in ("named", None):  # one replaces its rows, and the other appends
        new = fs_spark.select_features(loans, target="bad", output=output, run_id=run_id, name="new", **FILTERS_ONLY)
        assert fs_spark.load(output).tables["bins"] == new.tables["bins"]
    assert fs_spark.load(output, "csv").tables == before.tables
    assert sorted(read_table(output, "runs").format_version) == [1, 1, 1, 2, 2]
    main(["sql", "--output", str(output), "--format=json", "SELECT DISTINCT name FROM latest_bins"])
    assert {row["name"] for row in json.loads(capsys.readouterr().out)} == {*OLD_NAMES, "new"}
    main(["compare", "csv", "named", "--output", str(output)])
    assert "older version did not store its hold-out" in capsys.readouterr().out


def test_old_tables_in_a_catalog_take_new_runs(spark, stored):
    spark.sql("CREATE SCHEMA old")
    for name in FORMAT_1:
        spark.sql(f"CREATE TABLE old.{name} USING delta LOCATION '{stored / 'out' / name}'")
    loans = pd.read_parquet(stored / "loans.parquet")
    new = fs_spark.select_features(loans, "bad", output="spark_catalog.old", run_id="n", name="new", **FILTERS_ONLY)
    assert {row.name for row in spark.table("old.latest_bins").select("name").collect()} == {*OLD_NAMES, "new"}
    assert fs_spark.load("spark_catalog.old").tables["bins"] == new.tables["bins"]
    Store(spark, "spark_catalog.old").delete("csv")
    assert Store(spark, "spark_catalog.old").run_ids() == ["filtered", "frame", "n"]


def test_old_runs_and_pipelines_encode_as_they_did_but_for_their_faults(spark, stored):
    loans = pd.read_parquet(stored / "loans.parquet")
    then = {run_id: pd.read_parquet(stored / f"{run_id}_encoded.parquet") for run_id in ("frame", "csv")}
    results = {run_id: fs_spark.load(stored / "out", run_id) for run_id in then}
    pd.testing.assert_frame_equal(results["frame"].transform(loans, woe=True), then["frame"])
    piped = FeatureSelectorModel.load(str(stored / "model")).transform(spark.read.parquet(f"{stored}/loans.parquet"))
    pd.testing.assert_frame_equal(piped.toPandas()[list(then["frame"])], then["frame"])

    now, faulty = results["csv"].transform(loans, woe=True), ["port", "product"]
    pd.testing.assert_frame_equal(now.drop(columns=faulty), then["csv"].drop(columns=faulty))
    assert (then["csv"][faulty] == 0).any().all()
    bins = results["csv"].table("bins").set_index(["feature", "label"]).woe
    assert now.port.tolist() == bins["port"][loans.port.str.title().fillna("missing")].tolist()
    assert now["product"].tolist() == bins["product"][loans["product"].str.lstrip("0")].tolist()
    with pytest.warns(fs_spark.FsSparkWarning, match="arrears"):
        assert (results["csv"].transform(loans.assign(arrears=-8), woe=True).arrears == 0).all()


def test_a_stored_run_on_a_dataframe_is_refined_once_it_is_given_that(stored):
    old = fs_spark.load(stored / "out", "frame")
    with pytest.raises(fs_spark.FsSparkError, match="on a DataFrame, which is not stored"):
        old.refine(keep=[])
    assert old.refine(pd.read_parquet(stored / "loans.parquet"), keep=[]).selected[0] == "amount"


def test_an_old_dataframe_run_is_not_passed_off_as_a_retry(stored):
    settings = fs_spark.load(stored / "out", "frame").config | {"output": stored / "out"}
    del settings["sampling"], settings["vote"]  # their defaults have changed, which must not make it another question
    with pytest.raises(OutputError, match="nothing shows that these are its rows"):
        fs_spark.select_features(pd.read_parquet(stored / "loans.parquet")[:900], **settings)
