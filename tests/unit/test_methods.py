"""One contract for every method in the registry, then each method's own options."""

from importlib.util import find_spec
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score

from fs_spark.config.loading import load_config
from fs_spark.config.settings import Sampling
from fs_spark.methods import METHODS
from fs_spark.methods.beta import coefficients
from fs_spark.methods.estimators import Estimator, Problem, fit_trees
from fs_spark.methods.mrmr import mutual_information
from fs_spark.selection.fits import draw_replicate
from fs_spark.stats.design import linear_design
from tests.samples import DRIVERS, TASKS, coin, picks, planted, sample_of

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
every_task = pytest.mark.parametrize("task", TASKS)
every_estimator = pytest.mark.parametrize(
    "estimator",
    [
        pytest.param(name, marks=pytest.mark.skipif(name == "catboost" and not find_spec(name), reason="an extra"))
        for name in get_args(Estimator)
    ],
)


@every_method
@every_task
def test_signal_is_found_and_noise_is_not_in_any_units_or_column_order(method, task):
    frame = planted(task)
    changed = frame.assign(amount=frame.amount * 1e6, n1=frame.n1 / 1e6 + 5)[frame.columns[::-1]]
    assert picks(method, frame, TASKS[task]) == DRIVERS
    assert picks(method, changed, TASKS[task]) == DRIVERS


@every_method
def test_weights_decide_which_rows_matter(method):
    random = np.random.default_rng(0)
    frame, first_half = pd.DataFrame(random.normal(size=(2000, 2)), columns=["a", "b"]), np.arange(2000) < 1000
    frame["y"] = coin(random, 2 * np.where(first_half, frame.a, frame.b))
    assert picks(method, frame, weight=np.where(first_half, 1, 1e-4)) == {"a"}
    assert picks(method, frame, weight=np.where(first_half, 1e-4, 1)) == {"b"}


@every_method
def test_noise_that_is_constant_within_groups_is_not_picked(method):
    random, customer = np.random.default_rng(1), np.repeat(np.arange(150), 20)
    frame = pd.DataFrame(random.normal(size=(150, 8))[customer], columns=list("abcdefgh"))
    frame["real"] = random.normal(size=3000)
    frame["y"] = coin(random, 2 * frame.real + 2 * random.normal(size=150)[customer])
    assert picks(method, frame, unit=customer) == {"real"}
    assert picks(method, frame) > {"real"}  # without the groups, the same noise does pass


@pytest.mark.parametrize("name", [name for name in METHODS if name != "correlation"])
def test_a_column_that_predicts_only_by_being_missing_is_found(name):
    random = np.random.default_rng(0)
    missing = random.random(1500) < 0.3
    frame = pd.DataFrame({"x": np.where(missing, np.nan, random.normal(size=1500)), "n": random.normal(size=1500)})
    assert picks(METHODS[name], frame.assign(y=coin(random, 2.5 * missing - 2))) == {"x"}


@every_method
def test_identical_and_proportional_columns_raise_no_error(method):
    frame = planted()
    assert picks(method, frame.assign(same=frame.amount, double=2 * frame.amount)) & {"amount", "same", "double"}


def test_a_bootstrap_confirms_the_driver_and_no_noise_as_a_subsample_does():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1000, 18))).rename(columns=str)
    frame["y"] = coin(random, frame["0"])
    sample, boruta = sample_of(frame)[0], METHODS["boruta"]

    def confirmed(scheme):
        replicates = [draw_replicate(sample, sample.features, Sampling(scheme=scheme), 0, n) for n in range(5)]
        assert all(len(np.unique(each.unit)) == len(each) for each in replicates)
        votes = np.mean([boruta.select(each, boruta.params(), seed=0, threads=1).picked for each in replicates], axis=0)
        return np.flatnonzero(votes > 0.5).tolist()

    assert confirmed("bootstrap") == confirmed("subsample") == [0]


def test_mrmr_passes_over_a_twin_and_its_information_is_scikit_learns():
    frame = planted()
    chosen = picks(METHODS["mrmr"], frame.assign(twin=frame.amount + frame.n1 / 50), n=3)
    assert len(chosen & {"amount", "twin"}) == 1
    assert chosen - {"amount", "twin"} == {"gap", "grade"}
    grade, target = pd.factorize(frame.grade)[0], frame.y.to_numpy()
    assert mutual_information(grade, target, np.ones(1200)) == (pytest.approx(mutual_info_score(grade, target)), 3)
    assert "mrmr" not in load_config({"target": "y"}).methods


@every_estimator
@pytest.mark.parametrize("name", ["rfe", "boruta", "boruta_shap"])
def test_every_estimator_finds_the_drivers(name, estimator):
    effort = {"n": 3, "step": 0.5} if name == "rfe" else {"trials": 9}
    assert picks(METHODS[name], planted(rows=900), estimator=estimator, **effort) == DRIVERS


@every_estimator
@every_task
def test_shap_gives_one_score_per_feature_even_with_as_many_classes_as_features(estimator, task):
    matrix = np.random.default_rng(0).integers(30, size=(300, 3)).astype(np.float32)
    target = {"binary": matrix[:, 1] > 14, "multiclass": np.digitize(matrix[:, 1], [10, 20])}.get(task, matrix[:, 1])
    trees = fit_trees(estimator, Problem(matrix, target.astype(float), np.ones(300), TASKS[task], 0, 1))
    scores = trees.mean_absolute_shap(matrix, np.ones(300))
    assert scores.shape == (3,)
    assert scores[1] > 5 * scores[[0, 2]].max()
    assert trees.predict(matrix).shape == (300, 3 if task == "multiclass" else 1)


def test_beta_picks_no_noise_when_columns_are_nearly_half_as_many_as_rows():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(1100, 480))).add_prefix("x")
    assert picks(METHODS["beta"], noise.assign(y=coin(random, 1.5 * noise.x0))) == {"x0"}


@pytest.mark.parametrize("engine", ["native", "borutapy"])
def test_boruta_confirms_no_undecided_feature_even_if_it_rejects_none(engine):
    sample, boruta = sample_of(planted()[["amount", "gap", "y"]])[0], METHODS["boruta"]
    stopped_early = boruta.select(sample, boruta.params(trials=3, engine=engine), seed=0, threads=1)
    assert stopped_early.undecided.all()
    assert not stopped_early.picked.any()
    assert boruta.select(sample, boruta.params(trials=3, engine=engine, tentative=True), seed=0, threads=1).picked.all()


@pytest.mark.parametrize("engine", ["native", "borutapy"])
def test_boruta_confirms_every_driver_and_noise_no_more_often_than_its_level(engine):
    found = [picks(METHODS["boruta"], planted(seed=seed), engine=engine) for seed in range(4)]
    assert all(picked >= DRIVERS for picked in found)
    assert sum(len(picked - DRIVERS) for picked in found) <= 0.05 * 6 * len(found)  # six noise columns in each


def test_too_few_boruta_trials_are_refused_with_the_number_needed():
    assert "at least 14 are needed" in METHODS["boruta"].params(trials=10).problems(2, 500)[0]
    assert METHODS["boruta"].params(trials=14).problems(2, 500) == []


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("beta", {"top": 10}, DRIVERS),
        ("lasso", {"penalty": 0.9}, set()),
        ("lasso", {"penalty": 0.1}, DRIVERS),
        ("sfs", {"direction": "backward"}, DRIVERS),
        ("sfs", {"direction": "backward", "n": 3, "scoring": "auc"}, DRIVERS),
        ("sfs", {"n": 3, "scoring": "f1"}, DRIVERS),
        ("rfe", {"n": 3, "step_size": 2, "scoring": "average_precision"}, DRIVERS),
        ("iv", {"threshold": 50}, set()),
        ("correlation", {"thresholds": {"cramers_v": 0.9}}, {"amount", "gap"}),
    ],
)
def test_options(name, settings, expected):
    assert picks(METHODS[name], planted(), **settings) == expected


def test_a_cross_validated_penalty_keeps_the_drivers_and_top_caps_beta():
    assert picks(METHODS["lasso"], planted(), penalty="cv") >= DRIVERS
    assert len(picks(METHODS["beta"], planted(), top=2)) == 2


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_sfs_picks_what_scikit_learn_picks(direction):
    random = np.random.default_rng(3)
    features = pd.DataFrame(
        (random.normal(size=(240, 8)) @ random.normal(size=(8, 8))).round(1), columns=list("abcdefgh")
    )
    frame = features.assign(y=features @ random.normal(size=8) + random.normal(size=240))
    folds = [tuple(map(np.flatnonzero, fold)) for fold in sample_of(frame, 0)[0].folds(3, 1)]
    oracle = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=4, direction=direction, cv=folds, scoring="neg_mean_squared_error"
    )
    expected = set(oracle.fit(features, frame.y).get_feature_names_out())
    assert picks(METHODS["sfs"], frame, 0, n=4, direction=direction) == expected


def test_the_logistic_coefficient_and_its_error_are_those_of_the_two_by_two_table():
    cells = {(0, 0): 800, (0, 1): 200, (1, 0): 500, (1, 1): 500}
    sample = sample_of(pd.DataFrame([cell for cell, rows in cells.items() for _ in range(rows)], columns=["x", "y"]))[0]
    beta, error = coefficients(sample, linear_design(sample, 0).matrix, sample.target)
    assert beta[0] == pytest.approx(np.log(4) / 2, rel=0.01)  # x has a standard deviation of 1/2
    assert error[0] == pytest.approx(np.sqrt(sum(1 / rows for rows in cells.values())) / 2, rel=0.01)
