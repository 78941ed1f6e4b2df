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

Pairs = Sequence[tuple[int, int]]
_MOST_ROUNDS = 300
_PATIENCE = 15
_WIDE = 500
_BINNING_CELLS = 5_000_000
_STOPPING_FOLDS = 8


@dataclass(frozen=True)
class Model:
    predict: Callable[[np.ndarray], np.ndarray]  # from codes
    used: np.ndarray


def _fit(training: Sample, stopping: Sample, pairs: Pairs, seed: int, threads: int) -> Model:
    """Fit LightGBM until it stops improving on `stopping`.

    Each of `pairs` gets a column for its product: greedy trees stumble on a pure interaction only by luck.
    """
    import lightgbm

    if not training.width or len(np.unique(training.target)) < 2:
        return Model(lambda codes: baseline(training, len(codes)), np.zeros(training.width, bool))
    categorical = np.array([coding.categorical for coding in training.codings])
    paired = np.array(pairs, np.intp).reshape(-1, 2)
    middles = training.codes[:, paired].mean(axis=0, dtype=np.float32)

    def matrix_of(codes: np.ndarray) -> np.ndarray:
        matrix = codes.astype(np.float32)
        matrix[(codes == 0) & ~categorical] = np.nan
        return np.hstack([matrix, (matrix[:, paired] - middles).prod(axis=2)]) if len(paired) else matrix

    problem = Problem(matrix_of(training.codes), training.target, training.weight, training.classes, seed, threads)
    settings = lightgbm_settings(problem) | {
        "learning_rate": 0.15 * problem.haste,
        "num_leaves": 20 if len(training) > 1_000 else 8,
        "lambda_l2": 5.0,
        "max_bin": 31 if training.width > _WIDE else 127,
        "bin_construct_sample_cnt": _BINNING_CELLS // training.width,  # they are held as 12 bytes each
        # Left alone, trees learn a category of many levels by heart, and any list without it would look good.
        "cat_l2": 100.0,
        "max_cat_threshold": 8,
        "min_data_per_group": int(np.clip(len(training) // 40, 5, 100)),
        "feature_pre_filter": False,
    }
    categories = np.flatnonzero(categorical).tolist()
    data = lightgbm.Dataset(problem.matrix, problem.target, weight=problem.weight, categorical_feature=categories)
    check = data.create_valid(matrix_of(stopping.codes), stopping.target, weight=stopping.weight)
    least_gain = 1e-4 * row_losses(stopping, baseline(training, len(stopping))).mean()
    stop = lightgbm.early_stopping(round(_PATIENCE / problem.haste), verbose=False, min_delta=float(least_gain))
    model = lightgbm.train(settings, data, round(_MOST_ROUNDS / problem.haste**2), valid_sets=[check], callbacks=[stop])
    used = model.feature_importance()[: training.width] > 0
    used[paired] = True
    return Model(lambda codes: np.reshape(model.predict(matrix_of(codes), num_threads=threads), (len(codes), -1)), used)


@dataclass(frozen=True)
class CrossValidation:
    sample: Sample
    folds: list[np.ndarray]
    pairs: Pairs  # features that predict only together
    seed: int

    def predictions(self, lists: Sequence[np.ndarray], run_tasks: RunTasks) -> np.ndarray:
        """Return out-of-fold predictions (lists, rows, responses) for lists of features, shortest first."""
        return np.array(run_tasks([partial(self._predict, features) for features in lists[::-1]])[::-1])

    def importances(self, features: np.ndarray, run_tasks: RunTasks) -> tuple[np.ndarray, np.ndarray]:
        """Return how much the out-of-fold loss grows when each feature is shuffled, and the standard error."""
        results = np.array(run_tasks([partial(self._shuffle_each, features, test) for test in self.folds]))
        shares = np.array([test.mean() for test in self.folds])
        return shares @ results[:, 0], np.sqrt(shares**2 @ results[:, 1] ** 2)

    def _fit_fold(self, features: np.ndarray, test: np.ndarray, threads: int) -> tuple[Model, Sample]:
        sample, place = self.sample.select(features), {feature: at for at, feature in enumerate(features.tolist())}
        pairs = [(place[first], place[second]) for first, second in self.pairs if first in place and second in place]
        return _fit(sample.take(~test), sample.take(test), pairs, self.seed, threads), sample.take(test)

    def _predict(self, features: np.ndarray, threads: int) -> np.ndarray:
        predicted = np.empty(self.sample.responses.shape)
        for test in self.folds:
            model, testing = self._fit_fold(features, test, threads)
            predicted[test] = model.predict(testing.codes)
        return predicted

    def _shuffle_each(self, features: np.ndarray, test: np.ndarray, threads: int) -> np.ndarray:
        model, testing = self._fit_fold(features, test, threads)
        codes, random = testing.codes.copy(), np.random.default_rng(self.seed)
        losses = row_losses(testing, model.predict(codes))
        shuffles = [testing.shuffled_rows(random) for _ in range(int(np.clip(2_000 // len(testing), 1, 8)))]
        growth = np.zeros((2, len(features)))
        for feature in np.flatnonzero(model.used):
            shuffled_losses = []
            for rows in shuffles:
                codes[:, feature] = testing.codes[rows, feature]
                shuffled_losses.append(row_losses(testing, model.predict(codes)))
            codes[:, feature] = testing.codes[:, feature]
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
    model = _fit(training.take(~stopping), training.take(stopping), (), seed, threads)
    return headline_score(holdout, model.predict(holdout.codes))
