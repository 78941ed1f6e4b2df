"""Add or remove one column at a time, by the cross-validated score of a least-squares model."""

from typing import Literal

import numpy as np
from pydantic import Field

from fs_spark.config.thresholds import SFS_FALSE_PICKS, SFS_PATIENCE
from fs_spark.methods.base import Detail, Method, MethodParams, Scoring, Selection, mask_of, scoring_problems
from fs_spark.stats.design import linear_design
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import named_score

_RIDGE = 1e-6


class SfsParams(MethodParams):
    direction: Literal["forward", "backward"] = Field("forward", description="Start from no features, or from all.")
    n: int | None = Field(None, ge=1, description="How many to pick; unset, as many as gain more than chance would.")
    scoring: Scoring = Field("auto", description="What each step maximises; `auto` is the squared error.")
    folds: int = Field(3, ge=2, description="Cross-validation folds.")

    def problems(self, classes: int, width: int) -> list[str]:
        return scoring_problems(self.scoring, classes)


class _Tableau:
    """One fold's regression as a tableau, in which a column enters or leaves by one pivot and nothing is refitted.

    The upper rows hold the training rows' cross products, the lower ones the test rows. The last columns are the
    responses, so their lower part is always the test residuals.
    """

    def __init__(self, sample: Sample, matrix: np.ndarray, train: np.ndarray, test: np.ndarray) -> None:
        self.testing, self.columns = sample.take(test), matrix.shape[1]
        self.weight = sample.weight[test]
        table, weight = np.hstack([matrix, sample.responses]), sample.weight[train]
        table -= np.average(table[train], axis=0, weights=weight)
        products = (table[train, : self.columns].T * weight) @ table[train] / weight.sum()
        products[np.diag_indices(self.columns)] += _RIDGE
        self.tableau = np.vstack([products, table[test]])

    def pivot(self, column: int) -> None:
        pivot = self.tableau[column, column]
        row, own = self.tableau[column] / pivot, self.tableau[:, column].copy()
        self.tableau -= np.outer(own, row)
        self.tableau[column], self.tableau[:, column] = row, -own / pivot
        self.tableau[column, column] = 1 / pivot

    def squared_error(self) -> float:
        return float((self.weight @ self.tableau[self.columns :, self.columns :] ** 2).sum())

    def scores_after_pivot(self, candidates: np.ndarray, scoring: str) -> np.ndarray:
        test, residuals = self.tableau[self.columns :, : self.columns], self.tableau[self.columns :, self.columns :]
        slopes = self.tableau[: self.columns, self.columns :] / np.diag(self.tableau)[: self.columns, None]
        if scoring == "auto":
            gains = 2 * slopes * (test.T @ (residuals * self.weight[:, None]))
            return (gains - slopes**2 * (self.weight @ test**2)[:, None]).sum(axis=1)[candidates]
        predicted = self.testing.responses - residuals
        moves = (np.outer(test[:, column], slopes[column]) for column in candidates)
        return np.nan_to_num([named_score(scoring, self.testing, predicted + move) for move in moves])


def select(sample: Sample, params: SfsParams, *, seed: int, threads: int) -> Selection:
    design = linear_design(sample, seed)
    folds = [_Tableau(sample, design.matrix, *fold) for fold in sample.folds(params.folds, seed)]
    forward, inside = params.direction == "forward", np.zeros(len(design.owner), bool)

    def toggle(column: int) -> None:
        inside[column] = not inside[column]
        for fold in folds:
            fold.pivot(column)

    def state() -> tuple[np.ndarray, float]:
        return inside.copy(), max(sum(fold.squared_error() for fold in folds), 1e-300)

    empty_error = state()[1]
    for column in () if forward else range(len(inside)):
        toggle(column)
    # Each column must earn what the luckiest of so many noise columns would: the risk inflation criterion.
    tried = max(sample.searched, len(inside))
    price = 2 * np.log(tried / SFS_FALSE_PICKS) / sample.effective_rows() / max(sample.classes - 1, 1)
    path = [state()]
    while len(candidates := np.flatnonzero(inside != forward)):
        scores = sum(fold.scores_after_pivot(candidates, params.scoring) for fold in folds)
        toggle(candidates[np.argmax(scores)])
        path.append(state())
        size = len(np.unique(design.owner[inside]))
        if params.n is not None and (size >= params.n if forward else size < params.n):
            break
        if params.n is None and forward and len(path) - _best_step(path, price) > SFS_PATIENCE:
            break

    path.sort(key=lambda step: step[0].sum())
    owners = [np.unique(design.owner[columns]) for columns, _ in path]
    if params.n is None:
        picked = owners[_best_step(path, price)]
    else:
        picked = [features for features in owners if len(features) <= params.n][-1]
    score = np.mean([mask_of(features, sample.width) for features in owners], axis=0)
    curve = {len(features): 1 - error / empty_error for features, (_, error) in zip(owners, path, strict=True)}
    details = [Detail("curve", term="r2", size=size, value=value) for size, value in curve.items()]
    return Selection(mask_of(picked, sample.width), score, details=details)


def _best_step(path: list[tuple[np.ndarray, float]], price: float) -> int:
    return int(np.argmin([np.log(error) + price * columns.sum() for columns, error in path]))


SFS = Method("sfs", "linear", SfsParams, select, "share of the steps that held it", tests_chance=False, cost=2)
