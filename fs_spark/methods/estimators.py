"""The tree models that RFE and Boruta can run on, behind one face. Each library is imported when it is used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Estimator = Literal["lightgbm", "xgboost", "random_forest", "decision_tree", "catboost"]

_ROUNDS = 32
_LEARNING_RATE = 0.18


@dataclass(frozen=True)
class Problem:
    matrix: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    classes: int
    seed: int
    threads: int

    @property
    def leaf_rows(self) -> int:
        return int(np.clip(len(self.target) // 40, 3, 20))

    @property
    def column_share(self) -> float:
        """Offer each split few of many columns, so that a feature is not always hidden by a stronger twin."""
        return float(np.clip(4 / self.matrix.shape[1], 0.25, 1.0))

    @property
    def step_scale(self) -> float:
        """Boosters grow a tree for each class in every round, so with many classes they take fewer, longer steps."""
        return float(np.clip(np.sqrt(self.classes / 2), 1, 3))

    @property
    def rounds(self) -> int:
        return round(_ROUNDS / self.step_scale)

    def choose(self, regression: str, binary: str, multiclass: str) -> str:
        return multiclass if self.classes > 2 else binary if self.classes else regression


@dataclass(frozen=True)
class Trees:
    importance: np.ndarray
    predict: Callable[[np.ndarray], np.ndarray]  # (rows, responses)
    contributions: Callable[[np.ndarray], np.ndarray]  # SHAP values, (rows, outputs, columns)

    def mean_absolute_shap(self, matrix: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.average(np.abs(self.contributions(matrix)).mean(axis=1), axis=0, weights=weight)


def fit_trees(estimator: Estimator, problem: Problem) -> Trees:
    """Fit to columns of bins, as `tree_matrix` gives them."""
    if estimator in ("random_forest", "decision_tree"):
        return _scikit_learn(problem, forest=estimator == "random_forest")
    return {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}[estimator](problem)


def library_of(estimator: Estimator) -> str:
    return "sklearn.ensemble" if estimator in ("random_forest", "decision_tree") else estimator


def lightgbm_settings(problem: Problem) -> dict[str, Any]:
    """The settings that make LightGBM fit the task, quietly, and alike on any number of threads."""
    return {
        "objective": problem.choose("regression", "binary", "multiclass"),
        "num_class": problem.classes if problem.classes > 2 else 1,
        "min_data_in_leaf": problem.leaf_rows,
        "seed": problem.seed,
        "num_threads": problem.threads,
        "deterministic": True,
        "force_col_wise": True,
        "enable_bundle": False,
        "verbosity": -1,
    }


def _lightgbm(problem: Problem) -> Trees:
    import lightgbm

    settings = lightgbm_settings(problem) | {
        "learning_rate": _LEARNING_RATE * problem.step_scale,
        "num_leaves": 15,
        "min_data_in_bin": 1,
        "lambda_l2": 1.0,
        # A column that a tree leaves out costs it nothing; one that only a split leaves out is still counted.
        "feature_fraction": problem.column_share**0.5,
        "feature_fraction_bynode": problem.column_share**0.5,
        "feature_pre_filter": False,
    }
    # A few rows that hold every bin of every column spare LightGBM its search for bins, which is half of a fit.
    sizes = problem.matrix.max(axis=0) + 1
    bins = lightgbm.Dataset(np.arange(sizes.max(), dtype=np.float32)[:, None] % sizes, params=settings)
    data = lightgbm.Dataset(problem.matrix, problem.target, weight=problem.weight, reference=bins)
    model = lightgbm.train(settings, data, problem.rounds, keep_training_booster=True)

    def predict(matrix: np.ndarray, **options: bool) -> np.ndarray:
        return np.reshape(model.predict(matrix, num_threads=problem.threads, **options), (len(matrix), -1))

    return Trees(model.feature_importance("gain"), predict, lambda x: _without_bias(predict(x, pred_contrib=True), x))


def _xgboost(problem: Problem) -> Trees:
    import xgboost

    settings = {
        "objective": problem.choose("reg:squarederror", "binary:logistic", "multi:softprob"),
        "eta": _LEARNING_RATE * problem.step_scale,
        "max_depth": 5,
        "colsample_bynode": problem.column_share,
        "seed": problem.seed,
        "nthread": problem.threads,
        **({"num_class": problem.classes} if problem.classes > 2 else {}),
    }
    data = xgboost.DMatrix(problem.matrix, problem.target, weight=problem.weight, nthread=problem.threads)
    model = xgboost.train(settings, data, problem.rounds)
    gains = model.get_score(importance_type="total_gain")

    def predict(matrix: np.ndarray, **options: Any) -> np.ndarray:
        return model.predict(xgboost.DMatrix(matrix, nthread=problem.threads), **options).reshape(len(matrix), -1)

    importance = np.array([gains.get(f"f{column}", 0.0) for column in range(problem.matrix.shape[1])])
    return Trees(importance, predict, lambda x: _without_bias(predict(x, pred_contribs=True), x))


def _catboost(problem: Problem) -> Trees:
    import catboost

    settings = {
        "loss_function": problem.choose("RMSE", "Logloss", "MultiClass"),
        "iterations": 2 * problem.rounds,
        "learning_rate": _LEARNING_RATE * problem.step_scale,
        "depth": 4,
        "random_seed": problem.seed,
        "thread_count": problem.threads,
        "allow_writing_files": False,
    }
    model = catboost.CatBoost(settings).fit(problem.matrix, problem.target, sample_weight=problem.weight, verbose=False)

    def predict(matrix: np.ndarray) -> np.ndarray:
        kind = "Probability" if problem.classes else "RawFormulaVal"
        return _as_responses(model.predict(matrix, prediction_type=kind, thread_count=problem.threads), problem)

    def contributions(matrix: np.ndarray) -> np.ndarray:
        values = model.get_feature_importance(catboost.Pool(matrix), "ShapValues", thread_count=problem.threads)
        return _without_bias(values, matrix)

    return Trees(model.get_feature_importance(), predict, contributions)


def _scikit_learn(problem: Problem, forest: bool) -> Trees:
    from sklearn import ensemble, tree

    settings = {"max_depth": 7, "min_samples_leaf": problem.leaf_rows, "random_state": problem.seed}
    if forest:
        kind = ensemble.RandomForestClassifier if problem.classes else ensemble.RandomForestRegressor
        settings |= {"n_estimators": 60, "n_jobs": problem.threads}
        model = kind(max_features=problem.column_share, **settings)
    else:
        model = (tree.DecisionTreeClassifier if problem.classes else tree.DecisionTreeRegressor)(**settings)
    model.fit(problem.matrix, problem.target, sample_weight=problem.weight)

    def predict(matrix: np.ndarray) -> np.ndarray:
        return _as_responses(model.predict_proba(matrix) if problem.classes else model.predict(matrix), problem)

    def contributions(matrix: np.ndarray) -> np.ndarray:
        import shap

        # An Explanation is (rows, columns[, classes]) in every version of shap; `shap_values` is not.
        values = shap.TreeExplainer(model)(matrix, check_additivity=False).values
        return values.reshape(*matrix.shape, -1).swapaxes(1, 2)

    return Trees(model.feature_importances_, predict, contributions)


def _without_bias(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return values.reshape(len(matrix), -1, matrix.shape[1] + 1)[:, :, :-1]


def _as_responses(predicted: np.ndarray, problem: Problem) -> np.ndarray:
    """Widen probabilities to the classes that the training rows lacked."""
    if not problem.classes:
        return predicted[:, None]
    full = np.zeros((len(predicted), problem.classes))
    full[:, np.unique(problem.target).astype(int)] = predicted
    return full if problem.classes > 2 else full[:, 1:]
