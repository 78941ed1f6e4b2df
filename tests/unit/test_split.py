"""The hold-out and the samples follow from the table alone, whether the driver holds it or workers read it."""

import numpy as np
import pandas as pd
import pytest

from fs_spark.config import thresholds
from tests.samples import QUICK, assert_same_tables, coin, panel, planted
from tests.without_spark import decide

FILTERS = {"methods": ["correlation", "iv"], "vote": {"rule": "majority"}, "sampling": {"pool_rows": 1000}}


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(thresholds, "SMALL_TABLE_ROWS", 0)
        monkeypatch.setattr(thresholds, "PROBE_ROWS", 2500)
    return request.param


def holdout_of(result):
    return result.run["holdout_fingerprint"], result.run["training_rows"]


def samples_of(result):
    return result.decision.measured.sample, result.decision.holdout.sample


@pytest.mark.parametrize(
    "change",
    [
        {"exclude": ["n1", "noise_level"]},
        {"keep": ["row_id", "n2"]},
        {"methods": ["iv", "lasso"], "iv": {"threshold": 0.3}},
        {"screens": {"identifiers": False, "leaks": False}},
        {"sampling": {"pool_rows": 300, "scheme": "partition", "column": "grade"}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_no_setting_that_picks_features_moves_a_row_or_a_bin(size, change):
    frame = planted(rows=6000).assign(row_id=np.arange(6000))
    before, after = decide(frame, **FILTERS), decide(frame, **FILTERS | change)
    assert holdout_of(after) == holdout_of(before)
    assert before.run["training_rows"] == pytest.approx(4800, abs=100)
    assert_same_tables(before, after, ["bins"], set(after.table("bins").feature))


def test_with_a_group_a_new_column_moves_no_row_and_no_bin(size):
    frame = panel(1500, 4).assign(town=lambda rows: (rows.customer % 90).astype(str))
    wider = frame.assign(another=np.random.default_rng(1).normal(size=6000), a_text="x")
    before, after = (decide(rows, group="customer", **FILTERS) for rows in (frame, wider))
    assert holdout_of(after) == holdout_of(before)
    assert_same_tables(before, after, ["bins"], list(frame))
    pool, holdout = samples_of(after)
    assert len(holdout) == 500
    assert not set(pool.group) & set(holdout.group)


def test_order_and_partitions_change_nothing_and_the_seed_does(size):
    frame = planted(rows=5000)
    frame = pd.concat([frame, frame[:500], frame.iloc[[0] * 900]])  # repeated rows, and a common one
    first = decide(frame, 1, **FILTERS)
    assert_same_tables(
        first, decide(frame.sample(frac=1, random_state=0), 7, **FILTERS), first.tables.keys() - {"runs"}
    )
    assert holdout_of(decide(frame, seed=1, **FILTERS)) != holdout_of(first)


def test_the_holdouts_labels_change_its_score_and_nothing_else(size):
    frame, settings = planted(rows=4000), {"methods": ["iv", "lasso"], "sampling": {"pool_rows": 2000, "replicates": 1}}
    before = decide(frame, **settings)
    held = frame.amount.isin(samples_of(before)[1].numbers[:, 0])
    assert held.sum() == before.run["rows_held_out"] == pytest.approx(800, abs=80)
    after = decide(frame.assign(y=frame.y ^ held), **settings)
    assert_same_tables(before, after, ["selection", "votes", "bins"])
    scores = [result.table("validation").set_index("subset").value["selected"] for result in (before, after)]
    assert scores[0] > 0.8 > 0.2 > scores[1]


def oversampled(identifier):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 8))).add_prefix("x").assign(y=random.random(3000) < 0.1)
    frame = frame.loc[frame.index.repeat(np.where(frame.y, 6, 1))]
    numbers = random.permutation(len(frame))
    return frame.assign(row_id={"number": numbers, "text": [f"R{n}" for n in numbers], "luck": numbers / 7}[identifier])


@pytest.mark.parametrize(("identifier", "exclude"), [("number", []), ("text", ["row_id"])])
def test_copies_that_differ_only_in_an_identifier_stay_together(size, identifier, exclude):
    result = decide(oversampled(identifier), exclude=exclude, **QUICK)
    pool, holdout = samples_of(result)
    assert not set(pool.numbers[:, -1]) & set(holdout.numbers[:, -1])
    assert result.selected == []
    assert result.table("validation").set_index("subset").value["all"] == pytest.approx(0.5, abs=0.1)


def test_copies_that_only_an_excluded_column_tells_apart_are_one_observation():
    assert len(decide(oversampled("luck"), **FILTERS | {"sampling": {}}).selected) >= 2
    assert decide(oversampled("luck"), exclude="row_id", **FILTERS | {"sampling": {}}).selected == []


def test_rows_that_are_equal_in_a_few_flags_are_told_apart_by_their_identifier(size):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((30_000, 10)) < 0.5).add_prefix("flag").assign(customer_id=range(30_000))
    result = decide(frame.assign(y=coin(random, 3 * frame.flag0 + 0.5 * frame.flag1 - 2)), **FILTERS)
    assert result.selected == ["flag0", "flag1"]
    assert len(np.unique(samples_of(result)[0].unit)) == 1000


@pytest.mark.parametrize("with_identifier", [False, True])
def test_eight_rows_repeated_many_times_are_all_on_both_sides(size, with_identifier):
    row = np.arange(80_000)
    frame = pd.DataFrame({"a": row % 2, "b": row % 8 // 2, "y": np.isin(row % 8, (1, 6, 7))})
    result = decide(
        frame.assign(row_id=row) if with_identifier else frame, **FILTERS | {"sampling": {"pool_rows": 8000}}
    )
    for sample, share in zip(samples_of(result), (0.8, 0.2), strict=True):
        by_row = pd.Series(sample.weight).groupby(list(sample.numbers.T[:2])).sum()
        np.testing.assert_allclose(by_row, [share * 10_000] * 8, rtol=0.15 if with_identifier else 0.01)
        assert len(np.unique(sample.unit)) == len(sample) > 3500
    assert with_identifier or result.run["training_rows"] == 64_000


def test_a_heap_of_identical_rows_keeps_its_share_of_the_pool_and_of_the_bins(size):
    frame = planted(rows=7000)[["amount", "n1", "y"]]
    result = decide(pd.concat([frame, pd.DataFrame(0, range(3000), frame.columns)]), **FILTERS)
    for sample in samples_of(result):
        assert np.average(sample.numbers[:, 0] == 0, weights=sample.weight) == pytest.approx(0.3, abs=0.05)
    assert result.table("bins").set_index(["feature", "label"])["count"]["amount", "0"] == 2400


def test_rare_events_are_all_kept_and_the_weights_restore_their_rate(size):
    row = np.arange(100_000)
    pool, holdout = samples_of(decide(pd.DataFrame({"x": np.sin(row), "y": row % 1000 == 0}), **FILTERS))
    assert (len(pool), len(holdout), pool.target.sum() + holdout.target.sum()) == (1000, 500, 100)
    assert np.average(pool.target, weights=pool.weight) == pytest.approx(0.001, rel=0.15)
    assert holdout.weight.sum() == pytest.approx(20_000, rel=0.15)


def test_a_row_that_the_samples_missed_is_still_counted(size):
    row = np.arange(40_000)
    frame = pd.DataFrame({"x": np.where(row < 3, row + 10, row % 4), "y": row % 2})
    assert decide(frame, **FILTERS, holdout=0).table("bins")["count"].sum() == 40_000
