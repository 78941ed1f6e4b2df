"""Samples, folds, encodings and the scores of predictions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import TimeSeriesSplit

from fs_spark.config.settings import Sampling
from fs_spark.selection.fits import draw_replicate
from fs_spark.stats.association import variance_inflation
from fs_spark.stats.design import encode_out_of_fold, leading_responses, tree_matrix
from fs_spark.stats.interactions import best_interactions
from fs_spark.stats.scores import headline_score
from fs_spark.stats.twins import similarities
from tests.samples import TASKS, coin, planted, sample_of


def test_a_group_is_tested_in_one_fold_and_trains_the_others():
    sample = sample_of(planted(), unit=np.random.default_rng(0).integers(0, 200, 1200))[0]
    folds = sample.folds(4, 0)
    assert (np.sum([test for _, test in folds], axis=0) == 1).all()
    assert all((train == ~test).all() and not set(sample.unit[train]) & set(sample.unit[test]) for train, test in folds)


def test_trees_get_few_bins_in_order_with_gaps_and_rare_flags_apart():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"gappy": random.normal(size=3000), "flag": np.arange(3000) == 7, "y": np.arange(3000) % 2})
    frame.loc[:1, "gappy"] = np.nan
    gappy, flag = tree_matrix(sample_of(frame.astype(float))[0]).T
    assert set(gappy) == set(range(31))
    assert np.flatnonzero(gappy == 0).tolist() == [0, 1]
    assert (np.diff(gappy[2:][frame.gappy[2:].argsort()]) >= 0).all()
    assert np.flatnonzero(flag).tolist() == [7]


def test_with_a_time_column_folds_are_those_of_a_time_series_split():
    time = np.random.default_rng(0).permutation(1200).astype(float)
    folds = replace(sample_of(planted())[0], time=time).folds(3, 0)
    expected = [(train.tolist(), test.tolist()) for train, test in TimeSeriesSplit(3).split(time)]
    assert [(sorted(time[train]), sorted(time[test])) for train, test in folds] == expected


@pytest.mark.parametrize("months", [2, 6])
def test_no_fold_of_a_panel_trains_on_the_future_or_on_a_customer_that_it_tests(months):
    customer, month = np.divmod(np.arange(1200), months)
    folds = replace(sample_of(planted(), unit=customer)[0], time=month.astype(float)).folds(4, 0)
    assert len(folds) == 4
    for train, test in folds:
        assert month[train].max() <= month[test].min()
        assert not set(customer[train]) & set(customer[test])
        assert min(train.sum(), test.sum()) > 50


def test_with_a_time_column_no_row_is_encoded_with_a_later_label():
    sample, names = sample_of(planted())
    sample, responses = replace(sample, time=np.arange(1200.0)), leading_responses(sample)
    before = encode_out_of_fold(sample, names.index("grade"), responses, 0)
    responses[600:] += 100
    changed = np.flatnonzero(~np.isclose(encode_out_of_fold(sample, names.index("grade"), responses, 0), before))
    assert 600 < changed.min() < 800


def test_a_subsample_keeps_rare_events_and_its_weights_restore_their_share():
    frame = pd.DataFrame({"x": np.arange(50_000.0), "y": np.arange(50_000) % 1000 == 0})
    drawn = sample_of(frame)[0].subsample(0, 1000)
    assert (len(drawn), drawn.target.sum()) == (1000, 50)
    assert np.average(drawn.target, weights=drawn.population_weight) == pytest.approx(0.001)


@pytest.mark.parametrize("by_column", [False, True])
def test_partitions_are_disjoint_and_cover_the_pool(by_column):
    sample = replace(sample_of(planted())[0], part=np.arange(1200) % 3)
    settings = Sampling(scheme="partition", column="part" if by_column else None)
    parts = [draw_replicate(sample, sample.features, settings, 0, number).unit for number in range(3)]
    assert sorted(np.concatenate(parts)) == list(range(1200))
    assert (parts[1] % 3 == 1).all() == by_column


def test_no_row_is_encoded_with_its_own_label():
    sample, names = sample_of(planted())
    grade, responses = names.index("grade"), leading_responses(sample)
    before = encode_out_of_fold(sample, grade, responses, 0)
    responses[7] += 100
    after = encode_out_of_fold(sample, grade, responses, 0)
    assert after[7] == pytest.approx(before[7])
    assert (after != before).any()


@pytest.mark.parametrize("task", TASKS)
def test_scores_equal_scikit_learns(task):
    random = np.random.default_rng(0)
    frame, weight = planted(task), random.integers(1, 5, 1200)
    sample = sample_of(frame, TASKS[task], weight)[0]
    predicted = (sample.responses + random.normal(size=sample.responses.shape)).round(1)
    oracle = metrics.r2_score if task == "regression" else metrics.roc_auc_score
    expected = np.mean(
        [oracle(*pair, sample_weight=weight) for pair in zip(sample.responses.T, predicted.T, strict=True)]
    )
    assert headline_score(sample, predicted).value == pytest.approx(expected)


def test_the_interval_of_auc_covers_the_truth_about_19_times_in_20():
    random, sample = np.random.default_rng(0), sample_of(planted(rows=400))[0]
    scores = [headline_score(sample, sample.responses + random.normal(size=(400, 1))) for _ in range(500)]
    assert np.mean([score.low < 0.76025 < score.high for score in scores]) == pytest.approx(0.95, abs=0.025)


def test_vif_is_one_over_the_unexplained_share():
    values = np.random.default_rng(0).normal(size=(500, 3)) @ [[1, 0.8, 0], [0, 1, 0.5], [0, 0, 1]]
    others = np.column_stack([values[:, 1:], np.ones(500)])
    unexplained = np.linalg.lstsq(others, values[:, 0], rcond=None)[1][0] / 500 / values[:, 0].var()
    assert variance_inflation(values, np.ones(500))[0] == pytest.approx(1 / unexplained)


def test_an_xor_pair_is_found_among_600_columns():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 600))).rename(columns=str)
    partner, p_values = best_interactions(
        sample_of(frame.assign(y=coin(random, np.sign(frame["3"] * frame["590"]))))[0]
    )
    assert np.flatnonzero(p_values < 0.01 / 600).tolist() == [3, 590]
    assert partner[[3, 590]].tolist() == [590, 3]


def test_twins_must_determine_each_other():
    frame = planted()[["amount", "n1", "n2", "grade", "y"]]
    frame = frame.assign(
        curved=-np.exp(frame.amount),
        renamed=frame.grade.map({"a": "z", "b": "w", "c": "y", "d": "x"}),
        numbered=frame.grade.map({"a": 3, "b": 1, "c": 2, "d": 9}),
        coarser=frame.grade.isin(["a", "b"]).map(str),
        flag=(frame.grade == "a").astype(int),
    )
    frame.loc[0, ["n1", "n2"]] = 1e9  # Pearson's r is now 1
    sample, names = sample_of(frame)
    matrix = pd.DataFrame(similarities(sample, combinations(range(sample.width), 2)), names, names)
    assert min(matrix.amount.curved, matrix.grade.renamed, matrix.grade.numbered) > 0.999
    assert max(matrix.grade.coarser, matrix.grade.flag, matrix.n1.n2) < 0.8
