"""Drop the least important features step by step, and keep the fewest that score as well as any."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from fs_spark.methods.base import Detail, Method, MethodParams, Scoring, Selection, mask_of, scoring_problems
from fs_spark.methods.estimators import Estimator, Problem, fit_trees, library_of
from fs_spark.stats.design import tree_matrix
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import baseline, named_score


class RfeParams(MethodParams):
    estimator: Estimator = Field("lightgbm", description="The model whose importances decide the order.")
    step: float = Field(0.3, gt=0, lt=1, description="Share of the remaining features dropped at each step.")
    step_size: int | None = Field(None, ge=1, description="Drop this many at each step, in place of a share.")
    folds: int = Field(3, ge=2, description="Cross-validation folds.")
    scoring: Scoring = Field("auto", description="What the curve shows; `auto` is log loss or squared error.")
    n: int | None = Field(None, ge=1, description="How many to pick; unset, the fewest within a standard error.")

    @property
    def libraries(self) -> tuple[str, ...]:
        return (library_of(self.estimator),)

    def problems(self, classes: int, width: int) -> list[str]:
        return scoring_problems(self.scoring, classes)


def select(sample: Sample, params: RfeParams, *, seed: int, threads: int) -> Selection:
    matrix, sizes = tree_matrix(sample), list(_sizes(sample.width, params))
    folds = sample.folds(params.folds, seed)
    scores, survival = np.zeros((len(folds), len(sizes))), np.zeros(sample.width)
    # Each fold eliminates on its own training rows, or the curve would flatter whatever fitted them all by luck.
    for fold, (train, test) in enumerate(folds):
        training, testing, kept = sample.take(train), sample.take(test), np.arange(sample.width)
        for step, size in enumerate(sizes[:-1]):
            kept = np.sort(kept[:size])
            problem = Problem(matrix[train][:, kept], training.target, training.weight, sample.classes, seed, threads)
            trees = fit_trees(params.estimator, problem)
            scores[fold, step] = named_score(params.scoring, testing, trees.predict(matrix[np.ix_(test, kept)]))
            survival[kept] += 1 + trees.importance / (trees.importance.sum() or 1.0)
            kept = kept[np.argsort(-trees.importance, kind="stable")]
        scores[fold, -1] = named_score(params.scoring, testing, baseline(training, len(testing)))

    scores = scores[~np.isnan(scores).any(axis=1)]
    mean = scores.mean(axis=0)
    shortfall = scores[:, [mean.argmax()]] - scores
    error = shortfall.std(axis=0, ddof=1) / np.sqrt(len(scores))
    size = params.n or min(np.array(sizes)[shortfall.mean(axis=0) <= error])
    details = [
        Detail("curve", term=params.scoring, size=size, value=value, low=value - spread, high=value + spread)
        for size, value, spread in zip(sizes, mean, error, strict=True)
    ]
    picked = np.argsort(-survival, kind="stable")[:size]
    return Selection(mask_of(picked, sample.width), survival / survival.max(), details=details)


def _sizes(width: int, params: RfeParams) -> Iterator[int]:
    size = width
    while size > 0:
        yield size
        smaller = size - (params.step_size or max(1, round(size * params.step)))
        size = max(smaller, params.n if params.n and size > params.n else int(size > 1))
    yield 0


RFE = Method("rfe", "tree", RfeParams, select, "how long it survived", tests_chance=False, cost=5)
