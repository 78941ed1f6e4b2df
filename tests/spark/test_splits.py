"""The pool and the hold-out, and what `group` and `time` do to them."""

import numpy as np
import pandas as pd
import pytest

from fs_spark import select_features
from fs_spark.config.settings import load_config
from fs_spark.spark.census import take_census
from fs_spark.spark.table import Unpacker
from fs_spark.inputs.pandas_frames import from_pandas
from fs_spark.inputs.features import Table, lay_out
from fs_spark.spark.reading import Reading
from fs_spark.spark.sample import Drawn, draw_pool
from tests.samples import DRIVERS, FILTERS_ONLY, QUICK, by_feature, coin, planted

pytestmark = pytest.mark.usefixtures("spark")
SMALL_POOL = {"sampling": {"pool_rows": 1000, "replicates": 1}}


def draw(frame, **settings):
    config, table = load_config({"target": "y", **settings}), Table.of(frame)
    layout, census = lay_out(table, config, {}), take_census(table, config)
    unpack = Unpacker(len(layout.numbers), len(layout.categories), census.periods)
    return draw_pool(Reading.of(table, layout, census, config), census, config, unpack)


def verdict(result):
    return result.table("selection")[["feature", "selected", "votes", "rank", "reason"]].to_numpy().tolist()


def test_the_holdouts_labels_change_its_score_and_nothing_else(spark):
    frame, settings = planted(rows=4000), QUICK | SMALL_POOL
    held = (
        draw(from_pandas(spark, frame), **settings)
        .reading.every_row()
        .where("held")
        .selectExpr("numbers[0] AS amount")
        .toPandas()
    )
    in_holdout = frame.amount.isin(held.amount)
    assert in_holdout.mean() == pytest.approx(0.2, abs=0.02)
    flipped = frame.assign(y=frame.y ^ in_holdout)
    before, after = (select_features(rows, target="y", **settings) for rows in (frame, flipped))
    assert verdict(before) == verdict(after)
    np.testing.assert_allclose(before.table("bins").woe, after.table("bins").woe)
    scores = [result.table("validation").set_index("subset").value["selected"] for result in (before, after)]
    assert scores[0] > 0.8 > 0.2 > scores[1]


def test_order_partitions_units_and_format_change_nothing(spark, tmp_path):
    frame, settings = planted(rows=3000).round(4), QUICK | SMALL_POOL
    frame = pd.concat([frame, frame[:500]])  # repeated rows too
    frame.to_csv(tmp_path / "rows.csv", index=False)
    changed = frame.sample(frac=1, random_state=0).assign(amount=lambda rows: rows.amount * 1e6)[frame.columns[::-1]]
    first = select_features(from_pandas(spark, frame).repartition(1), target="y", **settings)
    assert set(first.selected) == DRIVERS
    for source in (from_pandas(spark, changed).repartition(7), tmp_path / "rows.csv"):
        other = select_features(source, target="y", **settings)
        assert verdict(other) == verdict(first)
        pd.testing.assert_frame_equal(*(each.table("votes").drop(columns="run_id") for each in (first, other)))
    reseeded = select_features(frame, target="y", methods=["iv"], seed=1)
    assert reseeded.run["training_rows"] != first.run["training_rows"]


@pytest.mark.parametrize("time", [None, "month"])
def test_a_table_that_fits_the_pool_is_not_scanned_again_and_gives_what_the_scan_would(spark, monkeypatch, time):
    frame = planted(rows=1500).assign(month=lambda rows: rows.index % 8, twin=lambda rows: rows.amount + rows.n1 / 3)
    rows = from_pandas(spark, pd.concat([frame, frame[:200], frame.iloc[[0] * 40]]))

    def run(group):
        spark.sparkContext.setJobGroup(f"{group} {time}", "counted")
        result = select_features(rows, target="y", time=time, methods=["correlation", "iv"], vote={"rule": "majority"})
        return result, len(spark.sparkContext.statusTracker().getJobIdsForGroup(f"{group} {time}"))

    from_pool, fewer_jobs = run("pool")
    monkeypatch.setattr(Drawn, "holds_all", lambda *_: False)
    scanned, jobs = run("scan")
    assert fewer_jobs < jobs
    assert len(scanned.table("correlations"))
    for name in ("statistics", "bins", "correlations", "drift"):
        pd.testing.assert_frame_equal(
            *(each.table(name).drop(columns="run_id") for each in (from_pool, scanned)), rtol=1e-9
        )


def test_a_row_that_the_pool_missed_is_still_counted(spark):
    rows = spark.range(40_000).selectExpr("IF(id < 3, id + 10, id % 4) AS x", "id % 2 AS y")
    result = select_features(rows, target="y", **FILTERS_ONLY, sampling={"pool_rows": 100})
    assert result.table("bins")["count"].sum() == 40_000


def test_eight_rows_repeated_to_a_million_are_all_on_both_sides(spark):
    rows = spark.range(1_000_000).selectExpr("id % 2 AS a", "id % 8 DIV 2 AS b", "id % 8 IN (1, 6, 7) AS y")
    drawn = draw(rows)
    for pool, share in ((drawn.training, 0.8), (drawn.holdout, 0.2)):
        by_row = pd.Series(pool.rows.weight).groupby(list(pool.rows.numbers.T)).sum()
        np.testing.assert_allclose(by_row, [share * 125_000] * 8, rtol=1e-4)
        assert len(np.unique(pool.unit)) == len(pool) > 10_000


def test_noise_whose_rows_all_stand_five_times_is_not_selected():
    frame = planted(rows=500).assign(y=np.random.default_rng(1).integers(0, 2, 500))
    assert select_features(pd.concat([frame] * 5), target="y", **QUICK).selected == []


def test_rare_events_are_all_kept_and_the_weights_restore_their_rate(spark):
    rows = spark.range(400_000).selectExpr("sin(id) AS x", "id % 1000 = 0 AS y")
    drawn = draw(rows, sampling={"pool_rows": 4000}, holdout_rows=40_000)
    pools = (drawn.training.rows, drawn.holdout.rows)
    assert len(drawn.training) == 4000
    assert sum(each.target.sum() for each in pools) == 400
    assert pools[1].weight.sum() == pytest.approx(40_000, rel=0.1)
    assert np.average(pools[0].target, weights=pools[0].weight) == pytest.approx(0.001, rel=0.1)


def test_drivers_are_found_at_an_event_rate_of_one_in_a_thousand():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200_000, 6)), columns=list("abcdef"))
    frame["y"] = coin(random, frame.a + 1.5 * (frame.b > 0.5) - 8.1)
    assert frame.y.mean() == pytest.approx(0.001, rel=0.15)
    assert set(select_features(frame, target="y", **QUICK).selected) == {"a", "b"}


def panel(customers=300, months=20):
    random, customer = np.random.default_rng(0), np.repeat(np.arange(customers), months)
    frame = pd.DataFrame(random.normal(size=(customers, 6))[customer], columns=list("abcdef"))
    frame = frame.assign(
        customer=customer, month=np.tile(np.arange(months), customers), real=random.normal(size=len(frame))
    )
    return frame.assign(y=coin(random, frame.real + 2 * random.normal(size=customers)[customer]))


@pytest.mark.parametrize("time", [None, "month"])
def test_a_group_never_straddles_the_holdout(spark, time):
    drawn = draw(from_pandas(spark, panel()), group="customer", time=time)
    assert len(drawn.holdout) > 100
    assert not set(drawn.training.rows.numbers[:, 0]) & set(drawn.holdout.rows.numbers[:, 0])
    if time:
        assert drawn.training.time.max() < drawn.holdout.time.min()


def test_the_cap_on_rows_does_not_empty_a_holdout_of_few_large_groups(spark):
    rows = spark.range(60_000).selectExpr("id % 60 AS branch", "sin(id) AS x", "id % 7 = 0 AS y")
    held = draw(rows, group="branch", holdout_rows=60).holdout.rows.weight.sum()
    assert held / 60_000 == pytest.approx(0.2, abs=0.12)


def test_noise_that_is_constant_per_customer_is_not_selected():
    assert select_features(panel(), target="y", group="customer", **QUICK).selected == ["real"]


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
