"""Boruta on mean absolute SHAP values, which favour columns with many values less than gain does."""

import numpy as np
from pydantic import Field

from fs_spark.methods.base import Method, Selection
from fs_spark.methods.boruta import BorutaParams, run_boruta
from fs_spark.methods.estimators import Problem, Trees, library_of
from fs_spark.stats.sample import Sample


class BorutaShapParams(BorutaParams):
    rows: int = Field(256, ge=10, description="Rows explained in each trial, drawn afresh.")

    @property
    def libraries(self) -> tuple[str, ...]:
        return (*super().libraries, *["shap"] * library_of(self.estimator).startswith("sklearn"))


def select(sample: Sample, params: BorutaShapParams, *, seed: int, threads: int) -> Selection:
    def importance(trees: Trees, problem: Problem) -> np.ndarray:
        rows = np.random.default_rng(problem.seed).permutation(len(problem.target))[: params.rows]
        return trees.mean_absolute_shap(problem.matrix[rows], problem.weight[rows])

    return run_boruta(sample, params, importance, seed, threads)


BORUTA_SHAP = Method(
    "boruta_shap", "tree", BorutaShapParams, select, "share of mean |SHAP|", tests_chance=True, cost=14
)
