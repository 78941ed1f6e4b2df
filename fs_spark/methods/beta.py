"""Vote for features whose standardised logistic or linear coefficient is significant."""

import numpy as np
from pydantic import Field
from scipy import special

from fs_spark.methods.base import Detail, Method, MethodParams, Selection, mask_of
from fs_spark.stats.design import linear_design
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import Z_95

_RIDGE = 1.0  # worth about one row: enough to keep twins and separated classes finite


class BetaParams(MethodParams):
    alpha: float = Field(0.05, gt=0, le=1, description="Chance of any false pick in a fit, over all features.")
    top: int | None = Field(None, ge=1, description="Pick at most this many of the significant, largest first.")


def select(sample: Sample, params: BetaParams, *, seed: int, threads: int) -> Selection:
    design = linear_design(sample, seed)
    fits = [coefficients(sample, design.matrix, response) for response in sample.responses.T if response.any()]
    betas, errors = np.array(fits).swapaxes(0, 1)
    strongest = np.abs(betas / errors).argmax(axis=0), np.arange(betas.shape[1])
    beta, error = betas[strongest], errors[strongest]

    tests = sample.searched * len(fits) * np.bincount(design.owner)[design.owner]
    significant = 2 * special.ndtr(-np.abs(beta / error)) * tests <= params.alpha
    size = design.largest_by_feature(np.abs(beta) * significant)
    picked = np.argsort(-size, kind="stable")[: np.count_nonzero(size)][: params.top]
    details = [
        Detail("coefficient", int(feature), term, value=value, low=value - Z_95 * spread, high=value + Z_95 * spread)
        for feature, term, value, spread in zip(design.owner, design.terms, beta, error, strict=True)
    ]
    return Selection(mask_of(picked, sample.width), design.largest_by_feature(np.abs(beta)), details=details)


def coefficients(sample: Sample, matrix: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients and standard errors: the larger of the model's own and the cluster-robust."""
    from sklearn.linear_model import LogisticRegression, Ridge

    weight = sample.weight
    if sample.classes:
        model = LogisticRegression(C=1 / _RIDGE, solver="newton-cholesky", tol=1e-6).fit(matrix, response, weight)
        fitted = model.predict_proba(matrix)[:, 1]
        curvature, dispersion = weight * fitted * (1 - fitted), 1.0
    else:
        response = (response - response.mean()) / np.sqrt(np.cov(response, aweights=weight, ddof=0))
        model = Ridge(alpha=_RIDGE).fit(matrix, response, weight)
        fitted, curvature = model.predict(matrix), weight
        dispersion = weight @ (response - fitted) ** 2 / max(len(sample) - matrix.shape[1] - 1, 1)

    full = np.column_stack([matrix, np.ones(len(matrix))])
    information = (full.T * curvature) @ full
    bread = np.linalg.inv(information + _RIDGE * np.eye(len(information)))
    # With few rows per column the fit shrinks its own residuals; HC3 restores them, or noise would look significant.
    leverage = curvature * ((full @ bread) * full).sum(axis=1)
    scores = sample.sum_by_unit(full * (weight * (response - fitted) / (1 - leverage))[:, None])
    variances = [((bread @ meat) * bread).sum(axis=1) for meat in (information * dispersion, scores.T @ scores)]
    return model.coef_.ravel(), np.sqrt(np.maximum(np.maximum(*variances), 1e-24))[:-1]


BETA = Method("beta", "linear", BetaParams, select, "absolute standardised coefficient", tests_chance=True, cost=1)
