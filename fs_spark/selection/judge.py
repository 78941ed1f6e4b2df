"""The one model that scores lists of features, in cross-validation and on the hold-out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fs_spark.methods.estimators import Problem, lightgbm_settings
from fs_spark.selection.fits import RunTasks
from fs_spark.stats.sample import Fold, Sample
from fs_spark.stats.scores import baseline, row_losses

Pairs = Sequence[tuple[int, int]]  # of features that predict only together
_MOST_ROUNDS = 300
_PATIENCE = 15
_WIDE = 500
_BINNING_CELLS = 5_000_000
_SHUFFLED_ROWS, _MOST_SHUFFLES = 2_000, 8


@dataclass(frozen=True)
class Model:
    predict: Callable[[np.ndarray], np.ndarray]  # from codes
    used: np.ndarray


def fit_judge(training: Sample, stopping: Sample, pairs: Pairs, seed: int, threads: int) -> Model:
    """Fit LightGBM until it stops improving on `stopping`.

    Each of `pairs` gets a column for its product: greedy trees stumble on a pure interaction only by luck.
    """
    import lightgbm

    if not training.width or len(np.unique(training.target)) < 2:
        return Model(lambda codes: baseline(training, len(codes)), np.zeros(training.width, bool))
    categorical = np.array([coding.categorical for coding in training.codings])
    column_of = training.column_of
    present = [[column_of[half] for half in pair] for pair in pairs if set(pair) <= column_of.keys()]
    paired = np.array(present, np.intp).reshape(-1, 2)
    middles = training.codes[:, paired].mean(axis=0, dtype=np.float32)

    def matrix_of(codes: np.ndarray) -> np.ndarray:
        matrix = codes.astype(np.float32)
        matrix[(codes == 0) & ~categorical] = np.nan
        return np.hstack([matrix, (matrix[:, paired] - middles).prod(axis=2)]) if len(paired) else matrix

    problem = Problem(matrix_of(training.codes), training.target, training.weight, training.classes, seed, threads)
    settings = lightgbm_settings(problem) | {
        "learning_rate": 0.15 * problem.step_scale,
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
    stop = lightgbm.early_stopping(round(_PATIENCE / problem.step_scale), verbose=False, min_delta=float(least_gain))
    model = lightgbm.train(
        settings, data, round(_MOST_ROUNDS / problem.step_scale**2), valid_sets=[check], callbacks=[stop]
    )
    used = model.feature_importance()[: training.width] > 0
    used[paired] = True
    return Model(lambda codes: np.reshape(model.predict(matrix_of(codes), num_threads=threads), (len(codes), -1)), used)


@dataclass(frozen=True, eq=False)
class CrossValidation:
    sample: Sample
    folds: list[Fold]
    pairs: Pairs
    seed: int

    @cached_property
    def tested(self) -> Sample:
        """With a time column, the earliest rows only train."""
        return self.sample.take(self._is_tested)

    def predictions(self, lists: Sequence[Sequence[int]], run_tasks: RunTasks) -> list[np.ndarray]:
        """Return the tested rows' predictions for each list of features. The last, and longest, starts first."""
        return run_tasks([partial(self._predict, features) for features in lists[::-1]])[::-1]

    def importances(self, features: Sequence[int], run_tasks: RunTasks) -> tuple[np.ndarray, np.ndarray]:
        """Return how much the out-of-fold loss grows when each feature is shuffled, and the standard error."""
        results = np.array(run_tasks([partial(self._shuffle_each, features, fold) for fold in self.folds]))
        shares = np.array([fold.test.sum() for fold in self.folds]) / self._is_tested.sum()
        return shares @ results[:, 0], np.sqrt(shares**2 @ results[:, 1] ** 2)

    @property
    def _is_tested(self) -> np.ndarray:
        return np.any([fold.test for fold in self.folds], axis=0)

    def _fit_fold(self, features: Sequence[int], fold: Fold, threads: int) -> tuple[Model, Sample]:
        training, testing = map(self.sample.select(features).take, fold)
        return fit_judge(training, testing, self.pairs, self.seed, threads), testing

    def _predict(self, features: Sequence[int], threads: int) -> np.ndarray:
        predicted = np.empty(self.sample.responses.shape)
        for fold in self.folds:
            model, testing = self._fit_fold(features, fold, threads)
            predicted[fold.test] = model.predict(testing.codes)
        return predicted[self._is_tested]

    def _shuffle_each(self, features: Sequence[int], fold: Fold, threads: int) -> np.ndarray:
        model, testing = self._fit_fold(features, fold, threads)
        codes, random = testing.codes.copy(), np.random.default_rng(self.seed)
        losses = row_losses(testing, model.predict(codes))
        repeats = int(np.clip(_SHUFFLED_ROWS // len(testing), 1, _MOST_SHUFFLES))
        shuffles = [testing.shuffled_rows(random) for _ in range(repeats)]
        growth = np.zeros((2, len(features)))
        for column in np.flatnonzero(model.used):
            shuffled_losses = []
            for rows in shuffles:
                codes[:, column] = testing.codes[rows, column]
                shuffled_losses.append(row_losses(testing, model.predict(codes)))
            codes[:, column] = testing.codes[:, column]
            growth[:, column] = testing.mean_and_error(np.mean(shuffled_losses, axis=0) - losses)
        return growth
