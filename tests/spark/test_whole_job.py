"""One default run through the command, and everything that can be done with it afterwards."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import fs_spark
from fs_spark import demo
from fs_spark.cli import main
from fs_spark.cli.results import print_result
from fs_spark.cli.text import open_console
from fs_spark.outputs.schemas import FORMAT_VERSION, SCHEMAS
from tests.conftest import ROOT
from tests.other_reader import read_table
from tests.samples import by_feature


@pytest.fixture(scope="module")
def output(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    demo.portfolio(8000).to_csv(folder / "loans.csv", index=False)
    run = ["run", "--input", str(folder / "loans.csv"), "--target", "defaulted", "--output", str(folder / "out")]
    filters = ("methods=[iv]", "vote.rule=majority", "group=branch", "time=months_at_address")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fs_spark.config.thresholds.SMALL_TABLE_ROWS", 0)  # the workers read it
        main([*run, "--run-id", "filters", *(f"--set={setting}" for setting in filters)])
    main([*run, "--run-id", "full", "--exclude", "channel"])
    return str(folder / "out")


@pytest.fixture(scope="module")
def result(output):
    return fs_spark.load(output)


def test_the_drivers_are_selected_and_each_trap_is_named(result):
    selection = by_feature(result)
    assert {name.removesuffix("_rescaled") for name in result.selected} == set(demo.DRIVERS)
    assert len(result.selected) == len(demo.DRIVERS)
    assert selection.status[["loan_id", "recovered_amount", "channel"]].tolist() == ["identifier", "leak", "excluded"]
    twin = selection[selection.status == "duplicate"].iloc[0]
    assert twin.duplicate_of in result.selected
    assert twin.duplicate_of in twin.reason
    assert twin.relevant
    assert "recovered_amount" in result.warnings[0]
    assert selection["rank"].tolist() == list(range(1, 25))
    assert selection.vif[result.selected].between(1, 1.1).all()


def test_the_holdout_scores_each_list_with_an_interval(result):
    scores = result.table("validation").set_index("subset")
    assert set(scores.index) == {"selected", "majority", "all", "curve", "cv_curve"}
    assert ((scores.low < scores.value) & (scores.value < scores.high)).all()
    assert scores.value["selected"] > max(0.72, scores.low["all"])
    assert result.run["holdout_rows"] + result.run["training_rows"] == result.run["rows"] == 8000
    assert 0.5 < result.run["stability"] <= 1


def test_the_expected_false_picks_are_in_the_terminal_and_the_report(result, capsys):
    expected = result.run["expected_false_picks"]
    assert 0 <= expected <= 0.1 * len(result.selected)
    print_result(open_console(), result, {})
    assert f"Expected false picks: {expected:.1f}" in capsys.readouterr().out
    assert f"<b>{expected:.1f}</b>expected false picks" in result.report()


def test_another_delta_reader_sees_every_table(output):
    tables = {name: read_table(output, name, "full") for name in SCHEMAS}
    assert {name: set(table) for name, table in tables.items()} == {
        name: set(each.columns) for name, each in SCHEMAS.items()
    }
    assert len(tables["votes"]) == 23 * 8
    assert (tables["fits"].status == "ok").all()
    summed = tables["bins"].groupby("feature").iv.sum()
    np.testing.assert_allclose(tables["statistics"].set_index("feature").iv[summed.index], summed)
    run = tables["runs"].iloc[0]
    assert (run.task, run.positive_label, run.format_version) == ("binary", "1", FORMAT_VERSION)
    assert {"sample", "scan", "fit", "vote", "validate"} <= json.loads(run.stage_times).keys()


def test_sql_prints_csv_and_json(output, result, capsys):
    query = "SELECT feature, rank FROM latest_selection WHERE selected ORDER BY rank"
    main(["sql", "--output", output, "--format", "csv", query])
    assert [row["feature"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))] == result.selected
    main(["sql", "--output", output, "--format", "json", query])
    assert json.loads(capsys.readouterr().out)[0] == {"feature": result.selected[0], "rank": 1}
    with pytest.raises(SystemExit, match="2"):
        main(["sql", "--output", output, "SELECT featur FROM latest_selection"])
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_the_documented_queries_return_rows(output, capsys):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "tables.md").read_text(), re.DOTALL)
    assert len(queries) >= 4
    for query in queries:
        main(["sql", "--output", output, "--format", "json", query])
        assert json.loads(capsys.readouterr().out), query


def test_explain_and_compare(output, capsys):
    main(["explain", "age", "--output", output])
    explanation = capsys.readouterr().out
    assert "age is selected" in explanation
    assert re.search(r"boruta +accepted", explanation)
    assert re.search(r"lasso +rejected", explanation)
    main(["compare", "filters", "full", "--output", output])
    comparison = capsys.readouterr().out
    assert re.search(r"entered +loan_amount", comparison)
    assert re.search(r"left +bureau_score", comparison)
    assert "The hold-outs differ" in comparison
    assert re.search(r'vote.rule +"majority" +"evidence"', comparison)


def test_the_report_is_drawn_again_from_delta_alone(output, tmp_path):
    main(["report", "--output", output, "--report", str(tmp_path / "again.html")])
    with open(f"{output}/report.html", encoding="utf-8") as first:
        assert (tmp_path / "again.html").read_text(encoding="utf-8") == first.read()


def test_new_data_is_encoded_exactly_as_the_bins_say(result):
    new = demo.portfolio(300, seed=1).set_axis(range(1000, 1300))
    new.loc[1000, ["employment", "utilisation"]] = "astronaut", np.nan
    pd.testing.assert_frame_equal(result.transform(new, also=["loan_id"]), new[["loan_id", *result.selected]])

    encoded, bins = result.transform(new, woe=True), by_feature(result, "bins")
    assert encoded.loc[1000, ["employment", "utilisation"]].tolist() == [0, 0]
    levels = bins.loc["employment"].set_index("level").woe
    assert encoded.employment[1:].tolist() == new.employment[1:].map(levels).tolist()
    missing, intervals = bins.loc["income"].iloc[0], bins.loc["income"].iloc[1:]
    looked_up = intervals.woe.to_numpy()[np.searchsorted(intervals.upper, new.income.fillna(0))]
    assert encoded.income.tolist() == np.where(new.income.isna(), missing.woe, looked_up).tolist()


def test_a_notebook_gets_a_table_and_dataframes(result):
    assert "<table" in result._repr_html_()
    assert result.spark_table("votes").where("method = 'iv'").count() == 23
