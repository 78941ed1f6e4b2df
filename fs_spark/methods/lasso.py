"""Vote for features that keep a coefficient under an L1 penalty."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import special

from fs_spark.config.thresholds import LASSO_FALSE_PICKS
from fs_spark.methods.base import Method, MethodParams, Selection
from fs_spark.stats.design import linear_design
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import row_losses

_CV_MULTIPLES = 2.0 ** np.arange(2, -4, -1)  # of the automatic penalty


class LassoParams(MethodParams):
    penalty: Literal["auto", "cv"] | Annotated[float, Field(gt=0)] = Field(
        "auto",
        description="The least partial correlation that earns a coefficient: `auto` (just above chance), `cv`, "
        "or a number.",
    )
    folds: int = Field(3, ge=2, description="Folds for `penalty: cv`.")


def select(sample: Sample, params: LassoParams, *, seed: int, threads: int) -> Selection:
    design = linear_design(sample, seed)
    if isinstance(params.penalty, float):
        penalty = params.penalty
    else:
        tests = max(sample.searched, len(design.owner)) * sample.responses.shape[1]
        penalty = -special.ndtri(LASSO_FALSE_PICKS / 2 / tests) / np.sqrt(sample.effective_rows())
        if params.penalty == "cv":
            penalty = _cross_validate(sample, design.matrix, penalty * _CV_MULTIPLES, params.folds, seed)
    betas, _ = _fit(sample, design.matrix, penalty, seed)
    size = design.largest_by_feature(np.abs(betas).max(axis=1))
    return Selection(size > 1e-8, size)


def _fit(sample: Sample, matrix: np.ndarray, penalty: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients (columns, responses) and intercepts. The penalty is per row and per unit of spread."""
    import sklearn
    from sklearn.linear_model import Lasso, LogisticRegression

    # scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
    l1 = {"l1_ratio": 1} if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8) else {"penalty": "l1"}
    betas, intercepts = np.zeros((matrix.shape[1], sample.responses.shape[1])), []
    for column, response in enumerate(sample.responses.T):
        spread = np.sqrt(np.cov(response, aweights=sample.weight, ddof=0))
        if not np.ptp(response):
            intercepts.append(-np.inf if sample.classes else response[0])
            continue
        if sample.classes:
            strength = 1 / (penalty * spread * len(sample))
            # liblinear penalises the intercept, the less the larger its column is.
            model = LogisticRegression(C=strength, solver="liblinear", intercept_scaling=100, random_state=seed, **l1)
            model.set_params(max_iter=1000)
        else:
            model = Lasso(alpha=penalty * spread, precompute=True, max_iter=10_000)
        model.fit(matrix, response, sample_weight=sample.weight)
        betas[:, column] = model.coef_.ravel()
        intercepts.append(float(np.ravel(model.intercept_)[0]))
    return betas, np.array(intercepts)


def _cross_validate(sample: Sample, matrix: np.ndarray, penalties: np.ndarray, folds: int, seed: int) -> float:
    """Return the largest of the falling penalties whose loss is within one standard error of the best."""

    losses = np.zeros((len(penalties), len(sample)))
    for train, test in sample.folds(folds, seed):
        training, testing = sample.take(train), sample.take(test)
        for step, penalty in enumerate(penalties):
            betas, intercepts = _fit(training, matrix[train], penalty, seed)
            linear = matrix[test] @ betas + intercepts
            losses[step, test] = row_losses(testing, special.expit(linear) if sample.classes else linear)
    best = losses[np.argmin(losses @ sample.weight)]
    costs = (sample.mean_and_error(loss - best) for loss in losses)
    return float(next(penalty for penalty, (cost, error) in zip(penalties, costs, strict=True) if cost <= error))


LASSO = Method("lasso", "linear", LassoParams, select, "absolute lasso coefficient", tests_chance=False, cost=1)
