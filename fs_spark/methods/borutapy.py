"""Run the `boruta` package's own loop on our models, for those who must cite the reference implementation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from boruta import BorutaPy


class _Adapter:
    """As much of a scikit-learn estimator as BorutaPy uses."""

    def __init__(self, measure: Callable[[np.ndarray], np.ndarray]) -> None:
        self.measure = measure

    def set_params(self, **_: object) -> None:
        """The size of the model and its seed are ours to choose."""

    def fit(self, matrix: np.ndarray, _: np.ndarray) -> None:
        self.feature_importances_ = self.measure(matrix)


class _Recording(BorutaPy):
    """Keeps the test's own decisions: `support_` marks every feature confirmed when none was rejected."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.history: list[np.ndarray] = []
        self.bars: list[float] = []

    def _assign_hits(self, hits: np.ndarray, importances: tuple[np.ndarray, np.ndarray], bar: float) -> np.ndarray:
        self.history.append(importances[0].copy())
        self.bars.append(bar)
        return super()._assign_hits(hits, importances, bar)

    def _do_tests(self, status: np.ndarray, hits: np.ndarray, trial: int) -> np.ndarray:
        self.status = super()._do_tests(status, hits, trial)
        return self.status


def run_package(
    matrix: np.ndarray, target: np.ndarray, measure: Callable[[np.ndarray], np.ndarray], params: Any, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    options = {"perc": params.percentile, "alpha": params.alpha, "max_iter": params.trials + 1, "two_step": False}
    boruta = _Recording(_Adapter(measure), random_state=seed, **options).fit(matrix, target)
    return boruta.status, np.array(boruta.history), np.array(boruta.bars)
