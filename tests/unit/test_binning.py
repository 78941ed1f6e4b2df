"""Optimal bins: against brute force, against optbinning, and as `binning` asks."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fs_spark.config.loading import load_config
from fs_spark.errors import ConfigError
from fs_spark.stats.optimal import BinRules, best_boundaries
from tests.samples import FILTERS_ONLY, assert_same_tables, bin_rows, by_feature, coin, planted
from tests.without_spark import decide

TRENDS = {"rising": "+*", "falling": "-*", "peak": "+*-*", "valley": "-*+*", "none": "[+-]*"}


def binned(frame, settings=None, **binning):
    return decide(frame, binning=binning or {"trend": "auto"}, **FILTERS_ONLY | (settings or {}))


def ordinary_bins(result, feature):
    return result.table("bins").query("feature == @feature and kind not in ('missing', 'special')")


def neighbours_p(counts):
    return [stats.chi2_contingency(pair, correction=False).pvalue for pair in itertools.pairwise(counts)]


@given(st.integers(0, 2**32), st.sampled_from(list(TRENDS)), st.sampled_from([None, 2, 3]), st.sampled_from([0, 0.15]))
def test_no_other_cuts_within_the_rules_have_more_iv(seed, trend, max_bins, min_share):
    counts = np.random.default_rng(seed).integers(5, 90, (7, 2)).astype(float)
    totals = counts.sum(axis=0)

    def iv_if_allowed(cuts):
        merged = np.add.reduceat(counts, [0, *cuts])
        steps = "".join("+" if step > 0 else "-" for step in np.diff(merged[:, 1] / merged.sum(axis=1)))
        shapes = pd.Series([steps]).str.fullmatch(TRENDS[trend].replace("+*", r"\+*"))[0]
        large = merged.sum(axis=1).min() >= min_share * totals.sum() and len(merged) <= (max_bins or 7)
        others, events = (merged / totals).T
        allowed = shapes and large and max(neighbours_p(merged), default=0) <= 0.05
        return (events - others) @ np.log(events / others) if allowed else -1

    every_way = (cuts for size in range(7) for cuts in itertools.combinations(range(1, 7), size))
    found = best_boundaries(counts, totals, totals, np.zeros(6), BinRules(min_share, max_bins, trend))
    assert iv_if_allowed(found) == pytest.approx(max(map(iv_if_allowed, every_way)))


@pytest.fixture(scope="module")
def shapes():
    random = np.random.default_rng(0)
    rising, falling, peak, valley, step, noise = random.normal(size=(6, 20_000))
    grade = random.choice(list("abcdefghij"), 20_000, p=np.arange(1, 11) / 55)
    risk = 0.8 * rising - 0.6 * falling - 0.4 * peak**2 + 0.4 * valley**2 + (step > 0.8137)
    risk += pd.Series(grade).map(dict(zip("abcdefghij", random.normal(0, 0.6, 10), strict=True)))
    columns = {
        "rising": np.exp(rising) * 30_000,
        "falling": falling / 100,
        "peak": peak,
        "valley": (10 * valley).round(),
    }
    return pd.DataFrame({**columns, "step": step, "noise": noise, "grade": grade, "y": coin(random, risk - 1.5)})


@pytest.mark.parametrize("max_bins", [None, 4])
def test_iv_is_that_of_optbinning_under_the_same_rules(shapes, max_bins):
    optbinning = pytest.importorskip("optbinning")
    theirs = {"rising": "ascending", "falling": "descending", "peak": "peak", "valley": "valley", "step": "ascending"}
    result = binned(
        shapes, trend={name: name for name in theirs} | {"step": "rising", "grade": "auto"}, max_bins=max_bins
    )
    for name in [*theirs, "grade"]:
        rules = {"min_bin_size": 0.05, "max_n_bins": max_bins, "max_pvalue": 0.05, "monotonic_trend": theirs.get(name)}
        oracle = optbinning.OptimalBinning(dtype="numerical" if name in theirs else "categorical", **rules)
        table = oracle.fit(shapes[name].to_numpy(), shapes.y).binning_table
        table.build()
        # It has 20 places to cut at, so it may find a little less.
        assert 0.99 * table.iv <= by_feature(result, "statistics").iv[name] <= 1.05 * table.iv, name


def test_bins_are_large_differ_follow_their_shape_and_are_cut_at_round_numbers(shapes):
    result = binned(shapes)
    for name, turns in {"rising": 0, "falling": 0, "peak": 1, "valley": 1, "step": 0, "grade": 0}.items():
        bins = ordinary_bins(result, name)
        assert bins["count"].min() >= 1000
        assert max(neighbours_p(np.stack(bins.class_counts))) <= 0.05
        assert np.count_nonzero(np.diff(np.sign(np.diff(bins.woe)))) == turns
        assert all(float(f"{edge:.3g}") == edge for edge in bins.upper.dropna())
    assert 0.8 in set(ordinary_bins(result, "step").upper)
    assert len(ordinary_bins(result, "noise")) <= 3
    assert sorted(ordinary_bins(result, "grade").levels.explode()) == list("abcdefghij")


def test_a_long_table_is_counted_on_every_row_under_any_partitioning(shapes, large_tables, monkeypatch):
    monkeypatch.setattr("fs_spark.config.thresholds.PROBE_ROWS", 3000)
    result = binned(shapes)
    assert_same_tables(result, binned(shapes[::-1], {"partitions": 7}), ["bins"])
    encoded = result.transform(shapes, woe=True)
    for name in result.selected:
        assert encoded[name].value_counts().to_dict() == ordinary_bins(result, name).set_index("woe")["count"].to_dict()


def test_missing_values_and_codes_keep_their_bins_and_a_few_rows_make_no_extreme_woe():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 100, 5000).astype(float)})
    frame["y"] = coin(random, frame.x / 50 - 3)
    frame.loc[:2, ["x", "y"]] = -9, 1
    frame.loc[100:299, ["x", "y"]] = np.c_[np.full(200, np.nan), np.arange(200) % 2]
    bins = binned(frame, {"special_values": [-9]}).table("bins").set_index("label")
    assert bins["count"][["missing", "code -9"]].tolist() == [200, 3]
    assert 0 < bins.woe["code -9"] < 0.5
    assert bins.woe["missing"] == pytest.approx(-np.log(frame.y.sum() / (1 - frame.y).sum()))


def test_the_levels_of_a_noise_category_are_not_grouped_into_a_signal():
    random = np.random.default_rng(0)
    frame = planted(rows=8000).assign(zip=random.integers(300, size=8000).astype(str))
    assert by_feature(binned(frame), "statistics").iv.zip < 0.01


def test_cuts_by_hand_are_taken_as_given_and_move_no_other_feature():
    frame = planted().rename(columns={"amount": "emp.var"})
    settings = {"binning.cuts.emp.var": [-0.123456, 2], "binning.cuts.grade": [["a", "c"], ["b"]]}
    result, plain = decide(frame, **settings, **FILTERS_ONLY), decide(frame, **FILTERS_ONLY)
    expected = pd.cut(frame["emp.var"], [-np.inf, -0.123456, 2, np.inf]).value_counts(sort=False)
    assert bin_rows(result, "emp.var") == dict(
        zip(["(-inf, -0.123456]", "(-0.123456, 2]", "(2, inf)"], expected, strict=True)
    )
    groups = frame.grade.map({"a": "a, c", "c": "a, c", "b": "b", "d": "other levels"})
    assert bin_rows(result, "grade") == groups.value_counts().to_dict()
    assert_same_tables(result, plain, ["bins", "statistics"], features=["gap", "n1", "noise_level"])


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ({"amount": [2, 1]}, "those of 'amount' must rise"),
        ({"amount": 3}, r"must be edges, such as \[25, 40\]"),
        ({"grade": ["a", "b"]}, "or groups of levels"),
        ({"amount": [0, 90]}, r"no training row has 'amount' in \(90, inf\)"),
        ({"amount": [["a"]]}, "'amount' is a number"),
        ({"grade": [1]}, "'grade' is a category"),
        ({"grade": [["a"], ["bb"]]}, "has no level 'bb' in training; did you mean 'b'"),
        ({"grade": [["a"], ["a"]]}, "has the level 'a' twice"),
    ],
)
def test_cuts_that_cannot_be_meant_are_refused(cuts, message):
    with pytest.raises(ConfigError, match=f"binning.cuts: .*{message}"):
        binned(planted(rows=300), cuts=cuts)


def test_a_rule_for_one_feature_leaves_the_general_one():
    general = load_config({"target": "y", "binning": {"trend": "rising", "max_bins": 4}})
    binning = load_config({"binning": {"trend": {"age": "peak"}}}, base=general.model_dump()).binning
    assert binning.rules_for("age", True, False) == BinRules(max_bins=4, trend="peak")
    assert binning.rules_for("income", True, False) == BinRules(max_bins=4, trend="rising")


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_other_targets_can_have_optimal_bins_but_no_scorecard(task):
    frame = planted(task)
    bins = ordinary_bins(binned(frame, max_bins=3), "amount")
    assert len(bins) == 3
    if task == "regression":
        means = frame.y.groupby(np.searchsorted(bins.upper, frame.amount)).mean()
        np.testing.assert_allclose(bins.target_mean, means)
    with pytest.raises(ConfigError, match=f"needs a binary target, but 'y' is {task}"):
        decide(frame, model="scorecard")
