"""Order the nominees by what they add out of fold, and cut the list where the rest is shown to cost nothing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from fs_spark.maths.chance import credible, luckiest_gain
from fs_spark.maths.metrics import Score, headline_score, row_losses
from fs_spark.verdict.judge import CrossValidation
from fs_spark.verdict.tasks import RunTasks

_CURVE_POINTS = 12
_CLEAR_COST = 3.0  # standard errors


@dataclass(frozen=True)
class Curve:
    """The out-of-fold loss of each row, for ever longer heads of one list."""

    validation: CrossValidation
    order: np.ndarray
    gains: dict[int, float]  # of every nominee: the loss that shuffling it adds
    sizes: np.ndarray  # from 0
    losses: np.ndarray  # (sizes, rows)
    scores: list[tuple[int, Score]]

    @property
    def explained(self) -> float:
        """How much less the best list loses than no features at all."""
        return max(*(self._cost(0, step)[0] for step in range(len(self.sizes))), 1e-300)

    def beyond_chance(self) -> bool:
        gains, errors = np.array([self._cost(0, step) for step in range(len(self.sizes))]).T
        return bool((gains > luckiest_gain(self.validation.sample.searched, self.sizes) * errors)[1:].any())

    def cut(self, fewest: int, most: int | None, tolerance: float) -> int:
        """Return the smallest size that is as good as the best. With few rows little is shown, and little is cut."""
        steps = [step for step, size in enumerate(self.sizes) if fewest <= size <= (size if most is None else most)]
        if not steps:
            return 0
        best, allowance = min(steps, key=lambda step: self._cost(step, 0)[0]), tolerance * self.explained

        def as_good(step: int, other: int) -> bool:
            cost, error = self._cost(step, other)
            # A rare flag moves the total little, but beyond doubt; a cost that clear gets less allowance.
            return cost + error <= allowance and cost <= max(_CLEAR_COST * error, allowance / 4)

        # The best of a noisy curve may be best by luck, so it too must be shown to match the longest list.
        return int(
            self.sizes[next((step for step in steps if as_good(step, best) and as_good(step, steps[-1])), steps[-1])]
        )

    def _cost(self, step: int, other: int) -> tuple[float, float]:
        return self.validation.sample.mean_and_error(self.losses[step] - self.losses[other])


def trace_curve(
    validation: CrossValidation,
    nominees: np.ndarray,
    kept: np.ndarray,
    p_values: np.ndarray,
    real_share: float,
    most: int | None,
    run_tasks: RunTasks,
) -> Curve:
    """`kept` and `p_values` go with `nominees`. One that is credible neither by those nor out of fold drops out."""
    gain, error = validation.importances(nominees, run_tasks)
    # Each row's luck counts twice, in its own fold and in training the others: that doubles the variance on noise.
    out_of_fold = special.ndtr(-gain / np.maximum(np.sqrt(2) * error, 1e-300))
    stands = kept | credible(np.minimum(p_values, out_of_fold), real_share)
    order = nominees[stands][np.lexsort((-gain[stands], ~kept[stands]))]
    head = int(kept.sum())
    sizes = np.unique([0, head, *(head + spaced_sizes(len(order) - head, _CURVE_POINTS)), min(most or 0, len(order))])
    predicted = validation.predictions([order[:size] for size in sizes], run_tasks)
    return Curve(
        validation,
        order,
        dict(zip(nominees.tolist(), gain.tolist(), strict=True)),
        sizes,
        np.array([row_losses(validation.sample, each) for each in predicted]),
        [(int(size), headline_score(validation.sample, each)) for size, each in zip(sizes, predicted, strict=True)][1:],
    )


def spaced_sizes(largest: int, points: int) -> np.ndarray:
    """Return about `points` sizes up to `largest`, closer together among the small ones."""
    if largest <= points:
        return np.arange(1, largest + 1)
    return np.unique(np.round(np.geomspace(4, largest + 3, points) - 3).astype(int))
