"""The one model that scores lists of features on the hold-out."""

import numpy as np

from fs_spark.methods.estimators import Problem, lightgbm_settings
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import baseline, row_losses

_MOST_ROUNDS = 300
_PATIENCE = 15
_WIDE = 500
_BINNING_CELLS = 5_000_000


def predict(training: Sample, stopping: Sample, codes: np.ndarray, seed: int, threads: int) -> np.ndarray:
    """Fit LightGBM until it stops improving on `stopping`, and return what it predicts for `codes`."""
    import lightgbm

    if not training.width or len(np.unique(training.target)) < 2:
        return baseline(training, len(codes))
    categorical = np.array([coding.categorical for coding in training.codings])

    def matrix_of(codes: np.ndarray) -> np.ndarray:
        matrix = codes.astype(np.float32)
        matrix[(codes == 0) & ~categorical] = np.nan
        return matrix

    problem = Problem(matrix_of(training.codes), training.target, training.weight, training.classes, seed, threads)
    settings = lightgbm_settings(problem) | {
        "learning_rate": 0.15 * problem.step_scale,
        "num_leaves": 20 if len(training) > 1_000 else 8,
        "lambda_l2": 5.0,
        "max_bin": 31 if training.width > _WIDE else 127,
        "bin_construct_sample_cnt": _BINNING_CELLS // training.width,  # they are held as 12 bytes each
        # Left alone, trees learn a category's small levels by heart, and any list without it would look good.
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
    return np.reshape(model.predict(matrix_of(codes), num_threads=threads), (len(codes), -1))
