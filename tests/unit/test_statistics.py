from dataclasses import fields
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from fs_spark.stats.association import pearson
from fs_spark.stats.tally import tally_rows
from tests.samples import TASKS, as_pool, coin, plan_for, planted, statistics_of


@st.composite
def dirty_tables(draw):
    """Ties, gaps, infinities, a code and a category, in proportions that vary."""
    random, rows = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(8, 300))
    x = random.normal(size=rows).round(draw(st.integers(0, 3)))
    for value in (0, np.nan, np.inf, -np.inf, -9):
        x[random.random(rows) < draw(st.sampled_from([0, 0, 0.05, 0.6]))] = value
    levels = random.choice([None, *map(str, range(draw(st.integers(1, 40))))], rows)
    classes = draw(st.sampled_from([0, 2, 3]))
    y = np.arange(rows) % classes if classes else random.normal(size=rows)
    frame = pd.DataFrame({"x": x, "near": x + random.random(rows), "level": pd.Series(levels, dtype=object), "y": y})
    return frame, classes, random.integers(1, 4, rows)


@given(dirty_tables(), st.integers(1, 7), st.booleans())
def test_merged_parts_equal_the_whole(table, parts, spearman):
    frame, classes, weight = table
    pool, features = as_pool(frame, weight)
    plan = plan_for(pool, features, classes, (-9,), pair_threshold=0, spearman=spearman)
    pieces = np.array_split(np.random.default_rng(0).permutation(len(frame)), parts)
    merged, whole = reduce(add, (tally_rows(plan, pool.take(piece)) for piece in pieces)), tally_rows(plan, pool)
    for part in fields(whole):
        difference = getattr(merged, part.name) - getattr(whole, part.name)
        np.testing.assert_allclose(difference.data if sparse.issparse(difference) else difference, 0, atol=1e-9)


@given(dirty_tables(), st.booleans())
def test_bins_hold_every_row_and_iv_is_their_sum(table, monotonic):
    frame, classes, weight = table
    for each in statistics_of(frame, classes, weight, monotonic=monotonic, specials=(-9,)).values():
        assert each.counts.sum() == weight.sum()
        assert len(each.bins) == len(each.counts)
        assert np.isfinite(each.woe).all()
        assert 0 <= each.p_value <= 1
        if classes == 2 and each.counts.all() and frame.level.nunique() <= 20:  # among more, IV allows for chance
            others, events = (each.counts / each.counts.sum(axis=0)).T
            assert each.iv == pytest.approx(((events - others) * np.log(events / others)).sum())


@given(dirty_tables())
def test_each_value_lies_in_the_interval_that_counts_it(table):
    frame, classes, _ = table
    found = statistics_of(frame, classes)["x"]
    for label, counts in zip(found.bins, found.counts, strict=True):
        if label.kind == "interval":
            above = frame.x > label.lower if label.lower > -np.inf else frame.x.notna()
            assert (above & (frame.x <= label.upper)).sum() == counts.sum()


@given(dirty_tables(), st.sampled_from([np.sinh, np.cbrt, lambda x: 1e6 * x + 3]))
def test_a_rising_transform_leaves_iv(table, transform):
    frame, classes, _ = table
    transformed = statistics_of(frame.assign(x=transform(frame.x)), classes)
    assert transformed["x"].iv == pytest.approx(statistics_of(frame, classes)["x"].iv)


@given(dirty_tables())
def test_a_weight_counts_as_that_many_rows_except_in_floors(table):
    frame, classes, weight = table
    repeated = statistics_of(frame.loc[frame.index.repeat(weight)], classes)
    for name, each in statistics_of(frame, classes, weight).items():
        if frame.level.nunique() <= 20:  # among more, a level needs ten rows for a bin
            assert sorted(each.counts.tolist()) == sorted(repeated[name].counts.tolist())
            assert not each.counts.all() or each.iv == pytest.approx(repeated[name].iv)  # an empty cell is half a row
        assert each.correlation == pytest.approx(repeated[name].correlation, nan_ok=True, abs=1e-7)


@given(dirty_tables(), st.floats(0.01, 500))
def test_a_weight_on_one_of_two_classes_changes_neither_a_categorys_woe_nor_its_p_value(table, event_weight):
    frame = table[0][["level"]].assign(y=np.arange(len(table[0])) % 4 == 0)
    plain, weighted = (statistics_of(frame, weight=np.where(frame.y, w, 1))["level"] for w in (1, event_weight))
    by_level = [
        dict(zip((each.label for each in found.bins), found.woe[:, -1], strict=True)) for found in (plain, weighted)
    ]
    assert by_level[1] == pytest.approx(by_level[0])
    assert weighted.p_value == pytest.approx(plain.p_value)


def eta(levels, values):
    groups = [group for _, group in values.dropna().groupby(levels)]
    ratio = stats.f_oneway(*groups)[0] * (len(groups) - 1) / (sum(map(len, groups)) - len(groups))
    return np.sqrt(ratio / (1 + ratio))


def cramers_v(first, second):
    return stats.contingency.association(pd.crosstab(first, second).to_numpy())


@pytest.mark.parametrize("spearman", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_correlations_with_the_target_equal_scipys(task, spearman):
    frame = planted(task).assign(gap=lambda rows: rows.gap.round(1) + 1e9)
    found, present = statistics_of(frame, TASKS[task], spearman=spearman), frame.dropna(subset=["gap"])
    correlate = stats.spearmanr if spearman else stats.pearsonr
    number = eta(frame.y, frame.gap - 1e9) if task == "multiclass" else correlate(present.gap - 1e9, present.y)[0]
    category = eta(frame.grade, frame.y) if task == "regression" else cramers_v(frame.grade, frame.y)
    assert found["gap"].correlation == pytest.approx(number, abs=1e-9)
    assert found["grade"].correlation == pytest.approx(category, abs=1e-9)


def test_spearman_from_a_probe_that_is_a_small_part_of_the_table_is_close():
    random = np.random.default_rng(0)
    y = random.normal(size=300_000)
    frame = pd.DataFrame({"x": np.exp(3 * (y + random.normal(size=len(y)))).round(1), "y": y})
    plan = plan_for(*as_pool(frame[:20_000]), 0, spearman=True)
    found = pearson(*tally_rows(plan, as_pool(frame)[0]).moments[0])
    assert found == pytest.approx(stats.spearmanr(frame.x, y)[0], abs=1e-3)


def test_pairs_of_every_type_equal_scipys_on_the_rows_that_both_have():
    frame, random = planted(), np.random.default_rng(5)
    frame["echo"] = (frame.gap.fillna(0) + random.normal(0, 0.3, len(frame))).mask(random.random(len(frame)) < 0.6)
    frame["band"] = pd.cut(frame.gap, 5).cat.codes.astype(str).mask(random.random(len(frame)) < 0.2)
    frame["regrade"] = frame.grade.mask(random.random(len(frame)) < 0.1, "z")
    pool, features = as_pool(frame)
    plan, names = plan_for(pool, features), features.names
    tally, both = tally_rows(plan, pool), frame.dropna(subset=["gap", "echo"])
    pairs = plan.pairs.conclude(tally.numeric_pairs, tally.other_pairs, "pearson")
    found = {(names[first], names[second]): value for first, second, value, _ in pairs}
    assert found["gap", "echo"] == pytest.approx(stats.pearsonr(both.gap, both.echo)[0], abs=1e-9)
    assert found["gap", "band"] == pytest.approx(eta(frame.band, frame.gap), abs=1e-9)
    assert found["grade", "regrade"] == pytest.approx(cramers_v(frame.grade, frame.regrade), abs=1e-9)
    assert ("n1", "n2") not in found


def bins_of(x, y, **options):
    found = statistics_of(pd.DataFrame({"x": x, "y": y}), **options)["x"]
    return found, dict(zip((each.label for each in found.bins), found.counts.sum(axis=1), strict=True))


@pytest.mark.parametrize("share", [0.7, 0.93])
def test_a_heavy_zero_has_its_own_bin(share):
    random = np.random.default_rng(0)
    x = np.where(random.random(5000) < share, 0, random.normal(size=5000))
    found, rows = bins_of(x, coin(random, 2.0 * (x != 0) - 2))
    assert rows["0"] == (x == 0).sum()
    assert found.iv > 0.3


def test_few_values_keep_a_bin_each():
    assert bins_of([1, 2, 2, 3.5, 3.5, 3.5], [0, 1, 0, 1, 0, 1])[1] == {"1": 1, "2": 2, "3.5": 3}


def test_infinities_are_binned_at_the_ends_and_kept_out_of_moments():
    x, y = np.r_[-np.inf, np.arange(100.0), np.inf], np.arange(102) % 3 == 0
    found, rows = bins_of(x, y)
    assert (rows["(-inf, 9]"], rows["(89, inf)"]) == (11, 11)
    assert found.correlation == pytest.approx(stats.pearsonr(x[1:-1], y[1:-1])[0])


def test_special_codes_have_bins_and_stay_out_of_quantiles_and_correlations():
    x, y = np.r_[np.arange(100.0), [-1] * 300, [-2] * 200], np.r_[np.arange(100) % 2, [0] * 290, [1] * 200, [0] * 10]
    found, rows = bins_of(x, y, specials=(-2, -1))
    assert list(rows.values()) == [200, 300, *[10] * 10]
    assert found.woe[0, -1] > 0 > found.woe[1, -1]
    assert found.correlation == pytest.approx(stats.pearsonr(x[:100], y[:100])[0])
    only_codes, rows = bins_of(x[100:], y[100:], specials=(-2, -1))
    assert rows == {"code -2": 200, "code -1": 300}
    assert np.isnan(only_codes.correlation)


def test_a_small_level_without_events_has_a_finite_woe_on_the_safe_side():
    found, _ = bins_of(["common"] * 997 + ["rare"] * 3, [1] * 10 + [0] * 990)
    assert -3 < found.woe[1, -1] < 0


def test_monotonic_bins_only_rise():
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    y = coin(random, 0.5 * x)
    assert not (np.diff(bins_of(x, y, bins=20)[0].woe[:, -1]) > 0).all()
    assert (np.diff(bins_of(x, y, bins=20, monotonic=True)[0].woe[:, -1]) > 0).all()


def test_p_values_of_noise_are_not_too_small():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.lognormal(0, 3, size=(1000, 600))).rename(columns=str)
    p_values = np.array([each.p_value for each in statistics_of(frame.assign(y=np.arange(1000) < 30)).values()])
    assert 0.005 < (p_values < 0.05).mean() < 0.07
