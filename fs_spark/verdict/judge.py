"""The one model that scores lists of features, in cross-validation and on the hold-out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fs_spark.maths.metrics import Score, baseline, headline_score, row_losses
from fs_spark.maths.sample import Sample
from fs_spark.methods.estimators import Problem, lightgbm_settings
from fs_spark.verdict.tasks import RunTasks

_MOST_ROUNDS = 300
_PATIENCE = 20
_WIDE = 500
_STOPPING_FOLDS = 8


@dataclass(frozen=True)
class Model:
    predict: Callable[[np.ndarray], np.ndarray]
    used: np.ndarray


def _matrix(sample: Sample) -> np.ndarray:
    matrix = sample.codes.astype(np.float32)
    matrix[(sample.codes == 0) & ~np.array([coding.categorical for coding in sample.codings], bool)] = np.nan
    return matrix


def _fit(training: Sample, stopping: Sample, seed: int, threads: int) -> Model:
    """Fit LightGBM until it stops improving on `stopping`."""
    import lightgbm

    if not training.width or len(np.unique(training.target)) < 2:
        return Model(lambda matrix: baseline(training, len(matrix)), np.zeros(training.width, bool))
    problem = Problem(_matrix(training), training.target, training.weight, training.classes, seed, threads)
    settings = lightgbm_settings(problem) | {
        "learning_rate": 0.12,
        "num_leaves": 24 if len(training) > 1_000 else 8,
        "lambda_l2": 5.0,
        "max_bin": 31 if training.width > _WIDE else 127,
        "min_data_per_group": 20,
        "feature_pre_filter": False,
    }
    categories = [feature for feature, coding in enumerate(training.codings) if coding.categorical]
    data = lightgbm.Dataset(problem.matrix, problem.target, weight=problem.weight, categorical_feature=categories)
    check = data.create_valid(_matrix(stopping), stopping.target, weight=stopping.weight)
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    model = lightgbm.train(settings, data, _MOST_ROUNDS, valid_sets=[check], callbacks=[stop])
    return Model(
        lambda matrix: np.reshape(model.predict(matrix, num_threads=threads), (len(matrix), -1)),
        model.feature_importance() > 0,
    )


@dataclass(frozen=True)
class CrossValidation:
    sample: Sample
    folds: list[np.ndarray]
    seed: int
    run_tasks: RunTasks

    def predictions(self, lists: Sequence[np.ndarray]) -> np.ndarray:
        """Return out-of-fold predictions (lists, rows, responses) for each list of features."""
        results = self.run_tasks([partial(_predict, self.sample, test, lists, self.seed) for test in self.folds])
        predicted = np.empty((len(lists), *self.sample.responses.shape))
        for test, result in zip(self.folds, results, strict=True):
            predicted[:, test] = result
        return predicted

    def importances(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how much the out-of-fold loss grows when each feature is shuffled, and the standard error."""
        sample = self.sample.select(features)
        results = np.array(self.run_tasks([partial(_shuffle_each, sample, test, self.seed) for test in self.folds]))
        shares = np.array([test.mean() for test in self.folds])
        return shares @ results[:, 0], np.sqrt(shares**2 @ results[:, 1] ** 2)


def _predict(sample: Sample, test: np.ndarray, lists: Sequence[np.ndarray], seed: int, threads: int) -> np.ndarray:
    training, testing = sample.take(~test), sample.take(test)
    predicted = []
    for features in lists:
        narrow = testing.select(features)
        predicted.append(_fit(training.select(features), narrow, seed, threads).predict(_matrix(narrow)))
    return np.array(predicted, np.float32)


def _shuffle_each(sample: Sample, test: np.ndarray, seed: int, threads: int) -> np.ndarray:
    testing = sample.take(test)
    model, matrix = _fit(sample.take(~test), testing, seed, threads), _matrix(testing)
    losses, random = row_losses(testing, model.predict(matrix)), np.random.default_rng(seed)
    shuffles = [testing.shuffled_rows(random) for _ in range(int(np.clip(2_000 // len(testing), 1, 8)))]
    growth = np.zeros((2, sample.width))
    for feature in np.flatnonzero(model.used):
        original, shuffled_losses = matrix[:, feature].copy(), []
        for rows in shuffles:
            matrix[:, feature] = original[rows]
            shuffled_losses.append(row_losses(testing, model.predict(matrix)))
        matrix[:, feature] = original
        growth[:, feature] = testing.mean_and_error(np.mean(shuffled_losses, axis=0) - losses)
    return growth


def score_on_holdout(
    training: Sample, holdout: Sample, lists: Sequence[Sequence[int]], seed: int, run_tasks: RunTasks
) -> list[Score]:
    distinct = sorted({tuple(sorted(features)) for features in lists}, key=lambda features: (-len(features), features))
    scores = run_tasks([partial(_score, training, holdout, features, seed) for features in distinct])
    return [scores[distinct.index(tuple(sorted(features)))] for features in lists]


def _score(training: Sample, holdout: Sample, features: Sequence[int], seed: int, threads: int) -> Score:
    training, holdout = training.select(features), holdout.select(features)
    stopping = training.folds(_STOPPING_FOLDS, seed)[-1]
    model = _fit(training.take(~stopping), training.take(stopping), seed, threads)
    return headline_score(holdout, model.predict(_matrix(holdout)))
