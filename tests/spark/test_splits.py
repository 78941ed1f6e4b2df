"""The hold-out as users choose it and are told of it, and a table too large for the driver."""

import numpy as np
import pandas as pd
import pytest

from fs_spark import select_features
from fs_spark.cli import main
from fs_spark.cli.results import print_comparison
from fs_spark.cli.text import open_console
from fs_spark.config import thresholds
from fs_spark.errors import FsSparkError
from fs_spark.inputs.pandas_frames import from_pandas
from tests.other_reader import read_table
from tests.samples import DRIVERS, assert_same_tables, bin_rows, by_feature, coin, panel, planted
from tests.without_spark import decide

pytestmark = pytest.mark.usefixtures("spark")
FILTERS = {"methods": ["correlation", "iv"], "vote": {"rule": "majority"}}
MODELS = {
    "methods": ["iv", "lasso", "boruta"],
    "boruta": {"trials": 12},
    "sampling": {"pool_rows": 1000, "replicates": 1},
}


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(thresholds, "SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr(thresholds, "PROBE_ROWS", 2000)


def run(data, **settings):
    return select_features(data, target="y", **FILTERS | settings)


def dated(rows=2400):
    return planted(rows=rows).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) % 300, "D"))


def test_order_partitions_units_and_format_change_nothing(spark, tmp_path):
    frame = planted(rows=3000).round(4)
    frame = pd.concat([frame, frame[:500]])  # repeated rows too
    frame.to_csv(tmp_path / "rows.csv", index=False)
    changed = frame.sample(frac=1, random_state=0).assign(amount=lambda rows: rows.amount * 1e6)[frame.columns[::-1]]
    first = select_features(from_pandas(spark, frame).repartition(1), target="y", **MODELS)
    assert set(first.selected) == DRIVERS
    for source in (from_pandas(spark, changed).repartition(7), tmp_path / "rows.csv"):
        assert_same_tables(first, select_features(source, target="y", **MODELS), ["selection", "votes", "validation"])


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("heap", [0, 1500])
def test_workers_find_in_a_large_table_what_one_process_finds(spark, heap):
    frame = planted(rows=5000).assign(twin=lambda rows: rows.amount + rows.n1 / 3, row=np.arange(5000.0))
    frame = pd.concat([frame, frame[:200], frame.iloc[[0] * heap]])
    result = select_features(from_pandas(spark, frame).repartition(3), target="y", **MODELS)
    assert_same_tables(
        result, decide(frame, **MODELS), ["selection", "statistics", "bins", "correlations", "validation"]
    )
    assert len(result.table("correlations")) == 1


def test_neither_excluding_a_column_of_any_type_nor_declaring_numbers_a_category_moves_a_row(tmp_path):
    frame = dated().round(3).assign(code=lambda rows: rows.index % 7, flag=lambda rows: rows.n1 > 0)
    frame = frame.assign(money=frame.n2.abs().map("${:.2f}".format), opened=frame.day.dt.strftime("%d %b %Y"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (frame, tmp_path / "t.csv"):
        before = run(data)
        after = run(data, exclude=["money", "opened", "grade", "n3"], categorical=["code", "flag"])
        assert after.run["holdout_fingerprint"] == before.run["holdout_fingerprint"]
        assert_same_tables(before, after, ["bins"], ["amount", "gap", "noise_level"])


@pytest.mark.parametrize("size", ["small", "large"])
def test_a_panel_loses_only_the_rows_of_groups_that_straddle_the_cutoff_and_says_so(request, size):
    if size == "large":
        request.getfixturevalue("large")
    frame = panel().query("customer >= 100 or (customer % 2 == 0) == (month < 16)")  # a third lie on one side
    result = run(frame.assign(known=frame.customer < 100), group="customer", time="month", holdout_from=16)
    counts = [result.run[name] for name in ("training_rows", "rows_held_out", "rows_left_out")]
    late_customers = (counts[1] - 50 * 4) / 4
    assert counts == [(250 - late_customers) * 16, counts[1], late_customers * 16 + (200 - late_customers) * 4]
    assert 20 < late_customers < 60
    assert bin_rows(result, "known")["1"] == 50 * 16
    assert f"from 16 to 19; {counts[2]:,} rows are left out, so that no customer" in result.run["holdout"]


def test_the_cap_on_rows_does_not_empty_a_holdout_of_few_large_groups(spark):
    rows = spark.range(60_000).selectExpr("id % 60 AS branch", "sin(id) AS x", "id % 7 = 0 AS y")
    assert run(rows, group="branch", holdout_rows=60).run["rows_held_out"] in range(4000, 20_000, 1000)
    assert run(rows, holdout_rows=600).run["rows_held_out"] == pytest.approx(600, rel=0.15)


@pytest.mark.parametrize("marks", [(True, False), (1, np.nan), ("TRUE", "0")], ids=["boolean", "number", "text"])
def test_a_users_own_holdout_is_as_if_it_were_not_there(marks):
    frame = dated()
    held = frame.n1 > 0.5
    result = run(frame.assign(is_test=np.where(held, *marks)), split="IS_TEST", time="day", holdout=0)
    assert_same_tables(result, run(frame[~held], time="day", holdout=0), ["bins", "statistics"])
    assert result.run["holdout"].startswith(f"the rows that is_test marks: {held.sum()} rows")
    assert result.run["holdout_rows"] == held.sum()
    assert by_feature(result).reason["is_test"] == "Not a candidate: it is the mark of the hold-out."
    assert by_feature(result, "drift")["count"]["amount"].sum() == len(frame)


def test_a_users_split_is_kept_and_a_group_that_straddles_it_is_a_warning():
    result = run(panel().assign(is_test=lambda rows: rows.index >= 5010), split="is_test", group="customer")
    assert (result.run["rows_held_out"], result.run["rows_left_out"]) == (990, 0)
    assert "1 values of customer are on both sides" in result.warnings[0]


@pytest.mark.parametrize(
    ("start", "first", "labels"),
    [
        ("2024-09", "2024-09-01", ["2024-09", "2024-10"]),
        ("2024Q4", "2024-10-01", ["2024-10"]),
        (pd.Timestamp("2024-09-20").date(), "2024-09-20", ["from 2024-09-20", "2024-10"]),
    ],
)
def test_the_holdout_starts_at_the_date_or_period_that_is_given(start, first, labels):
    frame = dated()
    result = run(frame, time="day", holdout_from=start)
    assert (result.run["holdout_from"], result.run["holdout_to"]) == (first, "2024-10-26")
    assert_same_tables(result, run(frame[frame.day < first], time="day", holdout=0), ["bins"])
    drift = by_feature(result, "drift").loc["amount"]
    assert drift.label[drift.holdout].tolist() == labels


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": "grade"}, "split: 'grade' holds something other than true, false, 1 or 0 in 300 rows"),
        ({"split": "never"}, "split: 'never' marks no row"),
        (
            {"time": "day", "holdout_from": "2025"},
            "no row for the hold-out; the times run from 2024-01-01 to 2024-10-26",
        ),
        ({"time": "day", "holdout_from": "01/02/2024"}, "holdout_from: must be a date such as 2024-01-31"),
        ({"time": "n1", "holdout_from": "2024-01"}, "holdout_from: must be a number"),
        ({"time": "day", "holdout_from": "2024-05", "split": "never"}, "give one of the two"),
    ],
)
def test_a_holdout_that_cannot_be_made_is_refused(settings, message):
    with pytest.raises(FsSparkError, match=message):
        run(dated(300).assign(never=0), **settings)


def test_the_terminal_the_tables_and_the_report_say_what_the_holdout_is(tmp_path, capsys):
    dated().to_csv(tmp_path / "t.csv", index=False)
    settings = [f"--set={each}" for each in ("methods=[iv]", "vote.rule=majority", "time=day", "holdout_from=2024-09")]
    main(["run", "--input", str(tmp_path / "t.csv"), "--target", "y", "--output", str(tmp_path / "out"), *settings])
    words = "the latest periods of day: 448 rows (18.7%), from 2024-09-01 to 2024-10-26"
    assert f"Hold-out:  {words}" in capsys.readouterr().out
    assert read_table(tmp_path / "out", "runs").holdout.tolist() == [words]
    assert f"<b>Hold-out:</b> {words}." in (tmp_path / "out" / "report.html").read_text()


def test_compare_says_when_the_holdouts_differ(capsys):
    def compared(before, after):
        print_comparison(open_console(), before.compare(after))
        return capsys.readouterr().out

    by_content, by_group = run(panel()), run(panel(), group="customer")
    assert "The hold-out is the same" in compared(by_content, by_content.refine(exclude="a"))
    assert "The hold-outs differ" in compared(by_content, by_content.refine(seed=1))
    assert "The hold-outs differ" in compared(by_content, by_group)
    assert "The hold-out is the same" in compared(by_group, run(panel().assign(more=1), group="customer"))


def test_with_time_the_latest_periods_are_held_out_and_drift_and_flips_are_flagged():
    random, day = np.random.default_rng(0), pd.Series(pd.date_range("2024-01-01", "2024-10-31", 8000))
    steady, drifting, flipping = random.normal(size=(3, 8000))
    y = coin(random, steady + drifting + flipping * np.where(day.dt.month >= 9, -1, 1))
    frame = pd.DataFrame(
        {"steady": steady, "drifting": drifting + day.dt.month / 3, "flipping": flipping, "day": day, "y": y}
    )
    result = select_features(frame, target="y", time="day", methods=["iv", "lasso"])
    selection, drift = by_feature(result).loc[["steady", "drifting", "flipping"]], by_feature(result, "drift")
    assert drift.label[drift.holdout]["steady"].tolist() == ["2024-09", "2024-10"]
    assert drift["count"]["steady"].tolist() == day.dt.month.value_counts().sort_index().tolist()
    assert (
        result.run["training_rows"] == (day.dt.month < 9).sum() == by_feature(result, "bins")["count"]["steady"].sum()
    )
    assert (selection.drifts.tolist(), selection.flips.tolist()) == ([False, True, False], [False, False, True])
    assert "flips sign in 2024-09" in selection.reason["flipping"]
    assert result.report().count("PSI and IV by period") == 3
