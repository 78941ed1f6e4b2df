"""Order the nominees by what they add out of fold, and cut the list where the rest is shown to cost nothing."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import special

from fs_spark.config.thresholds import CLEAR_COST_ALLOWANCE, CLEAR_COST_ERRORS, CURVE_POINTS, MOST_EXPLAINED
from fs_spark.selection.fits import RunTasks
from fs_spark.selection.judge import CrossValidation
from fs_spark.selection.significance import Significance
from fs_spark.stats.chance import luckiest_gain
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import Score, headline_score, row_losses


@dataclass(frozen=True)
class Curve:
    """The out-of-fold loss of each row, for ever longer heads of one list."""

    sample: Sample  # the rows that were tested
    order: list[int]
    gains: dict[int, float]  # of every nominee: the loss that shuffling it adds
    sizes: np.ndarray  # from 0
    losses: np.ndarray  # (sizes, rows)
    scores: list[tuple[int, Score]]

    @cached_property
    def explained(self) -> float:
        """How much less the best list loses than no features at all."""
        return max(*(self._cost(0, step)[0] for step in range(len(self.sizes))), 1e-300)

    def beyond_chance(self) -> bool:
        gains, errors = np.array([self._cost(0, step) for step in range(len(self.sizes))]).T
        return bool((gains > luckiest_gain(self.sample.searched, self.sizes) * errors)[1:].any())

    def cut(self, fewest: int, tolerance: float) -> int:
        """Return the smallest size that is as good as the best. With few rows little is shown, and little is cut."""
        steps = [step for step, size in enumerate(self.sizes) if size >= fewest]
        if not steps:
            return 0
        sample, best = self.sample, min(steps, key=lambda step: self._cost(step, 0)[0])
        remaining = sample.mean_and_error(self.losses[best])[0]
        allowance = tolerance * min(self.explained, MOST_EXPLAINED * remaining)
        # The order was chosen on these same rows, which flatters a short list for each feature that it leaves out.
        # Akaike's criterion charges a row's worth of loss, and luck can only work on the part that is unexplained.
        charge = remaining / (remaining + self.explained) if sample.classes else 2 * remaining
        optimism = charge / sample.effective_rows()

        def as_good(step: int) -> bool:
            cost, error = self._cost(step, best)
            # A rare flag moves the total little, but beyond doubt; a cost that clear gets less allowance.
            near_best = cost + error <= allowance and cost <= max(
                CLEAR_COST_ERRORS * error, CLEAR_COST_ALLOWANCE * allowance
            )
            left_out = self.sizes[-1] - self.sizes[step]
            return (near_best or step > best) and self._cost(step, -1)[0] + optimism * left_out <= allowance

        return int(self.sizes[next(filter(as_good, steps))])

    def _cost(self, step: int, other: int) -> tuple[float, float]:
        return self.sample.mean_and_error(self.losses[step] - self.losses[other])


def trace_curve(
    validation: CrossValidation,
    nominees: list[int],
    kept: np.ndarray,
    significance: Significance,
    most: int | None,
    run_tasks: RunTasks,
) -> Curve:
    """A nominee that is likelier lucky than real, both by its p-values and out of fold, drops out."""
    gain, error = validation.importances(nominees, run_tasks)
    # Each row's luck counts twice, in its own fold and in training the others: that doubles the variance on noise.
    out_of_fold = special.ndtr(-gain / np.maximum(np.sqrt(2) * error, 1e-300))
    stands = kept[nominees] | (np.minimum(significance.p_values[nominees], out_of_fold) <= significance.cutoff)
    gains = dict(zip(nominees, gain.tolist(), strict=True))
    order = sorted(compress(nominees, stands), key=lambda feature: (not kept[feature], -gains[feature]))

    head, sample = int(kept[nominees].sum()), validation.tested
    sizes = np.unique([0, head, *(head + spaced_sizes(len(order) - head, CURVE_POINTS)), min(most or 0, len(order))])
    predicted = validation.predictions([order[:size] for size in sizes], run_tasks)
    losses = np.array([row_losses(sample, each) for each in predicted])
    scores = [(int(size), headline_score(sample, each)) for size, each in zip(sizes, predicted, strict=True)]
    return Curve(sample, order, gains, sizes, losses, scores[1:])


def spaced_sizes(largest: int, points: int) -> np.ndarray:
    """Return about `points` sizes up to `largest`, closer together among the small ones."""
    if largest <= points:
        return np.arange(1, largest + 1)
    return np.unique(np.round(np.geomspace(4, largest + 3, points) - 3).astype(int))
