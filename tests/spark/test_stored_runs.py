"""Through the command: retries, lines of runs, removing a run, secrets and exports."""

import csv
import io
import json
import re

import pytest

import fs_spark
from fs_spark.cli import main
from fs_spark.errors import FsSparkError, OutputError
from fs_spark.outputs.schemas import SCHEMAS
from tests.conftest import ROOT
from tests.other_reader import read_table
from tests.samples import FILTERS_ONLY, planted

pytestmark = pytest.mark.usefixtures("tiny_tables")
OPTIONS = ["--target", "y", "--set=methods=[correlation, iv]", "--set=holdout=0", "--set=vote.rule=majority"]


def table():
    frame = planted(rows=600).replace({"grade": {"a": "=1+1", "b": "@SUM(1)", "c": "-7", "d": "a\r+b"}})
    return frame.assign(has_signature=frame.index % 2, api_token="hunter2").rename(columns={"gap": "+gap"})


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    table().to_parquet(folder / "t.parquet")
    for flag in (0, 1):
        main(run_arguments(folder, f"signed-{flag}", f"--set=filter=has_signature = {flag}"))
    fs_spark.select_features(table(), target="y", output=folder / "out", run_id="frame", **FILTERS_ONLY)
    return folder


def run_arguments(folder, run_id, *more, source=None):
    places = ["--input", source or str(folder / "t.parquet"), "--output", str(folder / "out")]
    return ["run", *places, "--run-id", run_id, *OPTIONS, *more]


@pytest.fixture
def command(folder, capsys):
    def command(*arguments):
        capsys.readouterr()
        main([*arguments, "--output", str(folder / "out")])
        return capsys.readouterr().out

    return command


@pytest.fixture
def query(command):
    return lambda statement: json.loads(command("sql", "--format=json", statement), parse_constant=pytest.fail)


def refusal(arguments, capsys):
    capsys.readouterr()
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    return capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM runs",
        "/* SELECT */ UPDATE runs SET run_id = 'x'",
        "WITH few AS (SELECT * FROM runs LIMIT 1) INSERT OVERWRITE runs SELECT * FROM few",
        "FROM runs INSERT INTO runs SELECT *",
        "EXECUTE IMMEDIATE 'DELETE FROM runs'",
        "SELECT 1; DELETE FROM runs",
        "VACUUM delta.`{}/runs`",
    ],
)
def test_sql_changes_nothing(folder, capsys, statement):
    output = str(folder / "out")
    assert "only a query" in refusal(["sql", "--output", output, statement.format(output)], capsys)
    assert set(read_table(output, "runs").run_id) == {"signed-0", "signed-1", "frame"}


def test_sql_runs_every_kind_of_query(query):
    assert query("-- how many\nWITH r AS (SELECT * FROM runs) SELECT count(*) AS n FROM r;") == [{"n": 3}]
    assert query("DESCRIBE runs")[0]["col_name"] == "run_id"


def test_a_run_is_removed_from_every_table_and_the_others_stay(folder, command, query, capsys):
    fs_spark.select_features(table(), target="y", output=folder / "out", run_id="gone", name="mine", **FILTERS_ONLY)
    assert fs_spark.load(folder / "out", name="mine").run_id == "gone"
    assert "gone is removed" in command("delete", "gone")
    assert not any(len(read_table(folder / "out", name, "gone")) for name in SCHEMAS)
    assert query("SELECT count(DISTINCT run_id) AS n FROM bins") == [{"n": 3}]
    assert "no run 'gone'" in refusal(["delete", "gone", "--output", str(folder / "out")], capsys)


def test_a_finished_run_id_answers_only_its_own_question(folder, tmp_path, monkeypatch, capsys):
    same = "--set=filter=has_signature = 0"
    assert "another 'filter'" in refusal(run_arguments(folder, "signed-0", "--set=filter=has_signature = 1"), capsys)
    monkeypatch.chdir(folder)
    main(run_arguments(folder, "signed-0", same, source="t.parquet"))
    assert "already finished" in capsys.readouterr().err
    monkeypatch.chdir(tmp_path)
    table().to_parquet("t.parquet")
    assert "another input" in refusal(run_arguments(folder, "signed-0", same, source="t.parquet"), capsys)

    def retry(frame):
        return fs_spark.select_features(frame, target="y", output=folder / "out", run_id="frame", **FILTERS_ONLY)

    assert retry(table()[::-1]).run == fs_spark.load(folder / "out", "frame").run
    with pytest.raises(OutputError, match="on other rows"):
        retry(table().assign(n1=lambda rows: rows.n1.mask(rows.index == 7, 0.5)))


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_a_finished_run_id_is_refused_once_its_input_has_changed(spark, tmp_path, form):
    def write_and_run(seed):
        spark.createDataFrame(planted(rows=200, seed=seed)).write.format(form).mode("overwrite").save(f"{tmp_path}/t")
        return fs_spark.select_features(tmp_path / "t", "y", output=tmp_path / "out", run_id="nightly", **FILTERS_ONLY)

    write_and_run(0)
    with pytest.raises(OutputError, match="on other rows"):
        write_and_run(1)


def test_an_older_run_writes_the_report_that_is_asked_for_and_leaves_the_newest_ones(folder, tmp_path, capsys):
    arguments = run_arguments(folder, "signed-0", "--set=filter=has_signature = 0")
    newest = (folder / "out" / "report.html").read_text()
    main([*arguments, "--report", str(tmp_path / "r2.html")])
    assert "r2.html" in capsys.readouterr().out
    assert "run signed-0" in (tmp_path / "r2.html").read_text()
    main(arguments)
    assert "Report:" not in capsys.readouterr().out
    assert (folder / "out" / "report.html").read_text() == newest


def test_each_name_has_a_line_of_runs(folder, command, query):
    names = [f"{folder / 't.parquet'} where has_signature = {flag}" for flag in (0, 1)] + ["a DataFrame"]
    for view in ("latest_runs", "latest_selection", "latest_bins", "vote_matrix", "feature_history"):
        assert {row["name"] for row in query(f"SELECT DISTINCT name FROM {view}")} == set(names)
    [documented] = re.findall(r"```sql\n([^`]*latest_bins.*?)```", (ROOT / "docs" / "tables.md").read_text(), re.DOTALL)
    in_order = [row["name"] for row in query(documented)]
    assert in_order == sorted(in_order)

    assert re.search(r"in run frame\nThe run is of a DataFrame.*--name.*signed-1", command("explain", "amount"))
    assert "in run signed-0" in command("explain", "AMOUNT", "--name", names[0])


def test_a_secret_in_a_filter_is_neither_stored_nor_echoed():
    def run(condition):
        return fs_spark.select_features(table(), target="y", filter=condition, **FILTERS_ONLY)

    first, second = (run(f"api_token IN ('hunter2', '{other}') AND has_signature = 0") for other in ("abc1", "abc2"))
    assert first.config["filter"] == "api_token IN ('***', '***') AND has_signature = 0"
    assert "hunter2" not in first.table("runs").to_json() + first.report()
    assert first.run["name"] != second.run["name"]
    for broken in ("api_token IS 'hunter2'", "length(api_token) = 'hunter2'"):
        with pytest.raises(FsSparkError, match=r"\*\*\*") as refused:
            run(broken)
        assert "hunter2" not in str(refused.value)
        assert refused.value.__cause__ is None


def test_names_and_levels_stay_text_in_csv(command):
    statement = (
        "SELECT feature AS `=name`, label, woe FROM bins WHERE run_id = 'frame' AND feature IN ('grade', '+gap')"
    )
    header, *rows = csv.reader(io.StringIO(command("sql", "--format=csv", statement), newline=""))
    assert header == ["'=name", "label", "woe"]
    assert {row[0] for row in rows} == {"grade", "'+gap"}
    assert {row[1] for row in rows if row[0] == "grade"} == {"'=1+1", "'@SUM(1)", "-7", "a\r+b"}
    assert min(float(row[2]) for row in rows) < 0


def test_json_is_valid_and_loses_nothing(query):
    bins = query("SELECT * FROM bins WHERE run_id = 'frame' AND feature = 'amount' ORDER BY bin")
    assert (bins[0]["lower"], bins[-1]["upper"]) == ("-Infinity", "Infinity")
    assert query("SELECT 1 AS a, 2 AS a, 3 AS a_2, named_struct('x', array(double('nan')), 'x', 1) AS s") == [
        {"a": 1, "a_3": 2, "a_2": 3, "s": {"x": ["NaN"], "x_2": 1}}
    ]


def test_an_output_that_would_spoil_the_input_is_refused(spark, tmp_path):
    spark.createDataFrame(planted(rows=100)).write.mode("overwrite").parquet(str(tmp_path))
    with pytest.raises(OutputError, match="is a table itself"):
        fs_spark.select_features(spark.read.parquet(str(tmp_path)), target="y", output=tmp_path, **FILTERS_ONLY)
    with pytest.raises(OutputError, match="lies within the input"):
        fs_spark.select_features(tmp_path, target="y", **FILTERS_ONLY).save(tmp_path / "out")
