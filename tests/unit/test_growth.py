"""Memory grows with what occurs, and the models' rows with the table."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fs_spark.selection import tasks
from fs_spark.stats.pairs import find_pairs
from fs_spark.stats.tally import tally_rows
from tests.samples import FILTERS_ONLY, as_pool, assert_same_tables, coin, plan_for, planted
from tests.without_spark import Here, decide


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def texts(rows, columns, levels):
    names = np.array([f"v{n}" for n in range(levels)], object)
    return pd.DataFrame(names[np.random.default_rng(0).integers(levels, size=(rows, columns))]).add_prefix("t")


def test_periods_by_classes_by_levels_are_not_held_as_a_dense_table():
    row = np.arange(20_000)
    frame = texts(20_000, 8, 1000).assign(month=row // 100 % 24, y=row % 100)
    pool, features = as_pool(frame.drop(columns="month"))
    assert 8 * 1000 * 24 * 100 * 8 / 2**20 > 140
    assert peak_megabytes(lambda: decide(frame, time="month", task="multiclass", **FILTERS_ONLY)) < 100
    assert len(pickle.dumps(tally_rows(plan_for(pool, features, 100), pool.take(slice(10))).level_sums)) < 20_000


def test_the_search_for_pairs_among_many_categories_is_bounded_and_still_finds_a_copy():
    levels = np.random.default_rng(0).integers(1, 33, size=(1000, 2000))
    levels[:, 1900] = levels[:, 3]
    found = []
    assert (
        peak_megabytes(lambda: found.extend(find_pairs(np.empty((1000, 0), np.float32), levels, np.ones(1000), 0.7)))
        < 200
    )
    assert np.array(found).tolist() == [[3, 1900]]


def test_the_sums_of_a_category_are_bounded_however_many_levels_it_has(monkeypatch):
    monkeypatch.setattr("fs_spark.stats.many_levels.LEVEL_KEYS", 500)
    frame = texts(60_000, 1, 20_000).assign(y=np.arange(60_000) % 2)
    assert len(decide(frame, **FILTERS_ONLY).decision.measured.level_effects[0].keys) == 1000 + 500


def test_each_part_gets_its_own_rows_however_small_it_is_beside_the_others(large_tables):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=60_000), "region": random.choice(4, 60_000, p=[0.9, 0.05, 0.04, 0.01])}
    )
    frame["y"] = coin(random, frame.x)
    for sampling, rows in (
        ({"column": "region"}, [(frame.region == 3).sum(), 1500, 1500, 1500]),
        ({"replicates": 8}, [1500] * 8),
    ):
        sampling |= {"scheme": "partition", "rows": 1500, "pool_rows": 1000}
        fits = decide(frame, **FILTERS_ONLY | {"methods": ["beta"], "sampling": sampling}).table("fits")
        assert sorted(fits.rows) == pytest.approx(rows, rel=0.06)


def test_more_replicates_see_more_of_the_table(large_tables):
    def rows_seen(replicates):
        seen = set()

        def watch(bundles):
            tasks = [task for bundle in bundles for task in bundle]
            seen.update(unit for task in tasks for unit in task.args[-2].unit.tolist())
            return Here()([tasks])

        settings = {"methods": ["beta"], "sampling": {"replicates": replicates}}
        decide(planted(rows=150_000)[["amount", "y"]], tasks=watch, **FILTERS_ONLY | settings)
        return len(seen)

    assert rows_seen(1) == 10_000
    assert rows_seen(20) > 100_000


def test_samples_that_travel_in_several_bundles_give_the_same_result(monkeypatch):
    settings = {"methods": ["iv", "lasso", "sfs"]}
    at_once = decide(planted(), **settings)
    monkeypatch.setattr(tasks, "_BUNDLE_BYTES", 100_000)
    assert_same_tables(at_once, decide(planted(), **settings), ["selection", "votes", "fits"])
