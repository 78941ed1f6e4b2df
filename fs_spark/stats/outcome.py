"""The target as the statistics and the models take it: in strata, and as responses that no outlier dominates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fs_spark.config.thresholds import MOST_RESPONSES, OUTLIER_SPREADS, TARGET_TAIL, TOP_STRATUM_SHARE
from fs_spark.stats.binning import Distribution
from fs_spark.stats.rows import Rows, strata_of

_QUARTILES = np.array([0.25, 0.5, 0.75])
_MIDDLE = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class Outcome:
    classes: int  # 0 for regression
    leading: tuple[int, ...] = ()  # the event or, of several classes, the commonest
    row_weights: tuple[float, ...] = (1.0,)  # the mean, by class
    cuts: tuple[float, ...] = ()  # between a regression target's strata, for WoE and IV
    middle: float = 0.0
    clip: tuple[float, float] = (-np.inf, np.inf)
    fences: tuple[float, float] = (-np.inf, np.inf)  # a value beyond them is an outlier

    @classmethod
    def of(cls, probe: Rows, classes: int) -> Outcome:
        if classes:
            strata = strata_of(probe.target, classes)
            rows, weights = (
                np.bincount(strata, each, classes) for each in (probe.copies * probe.inflation, probe.weight)
            )
            leading = (1,) if classes == 2 else tuple(np.argsort(-rows, kind="stable")[:MOST_RESPONSES].tolist())
            return cls(classes, leading, tuple(np.divide(weights, rows, out=np.ones(classes), where=rows > 0).tolist()))
        target = Distribution.of(probe.target, probe.weight)
        # A heap, such as the zeros of a claim amount, says nothing of how far the other values may lie.
        others = Distribution(target.values, np.minimum(target.mass, target.mass.sum() - target.mass.max()))
        low, middle, high = others.quantiles(_MIDDLE).tolist()
        reach = OUTLIER_SPREADS * (high - low) or np.inf
        inside = (others.values >= low - reach) & (others.values <= high + reach)
        usual = Distribution(others.values[inside], others.mass[inside])
        lowest, highest = usual.quantiles(np.array([TARGET_TAIL, 1 - TARGET_TAIL])).tolist()
        return cls(0, (), (1.0,), _cuts(target), middle, (lowest, highest), (low - reach, high + reach))

    @property
    def strata(self) -> int:
        return self.classes or len(self.cuts) + 1

    def stratum(self, target: np.ndarray) -> np.ndarray:
        return target.astype(np.intp) if self.classes else np.searchsorted(self.cuts, target)

    def for_models(self, target: np.ndarray) -> np.ndarray:
        """Clip an amount's tails, and centre it: boosters hold a target in single precision."""
        return target if self.classes else np.clip(target, *self.clip) - self.middle

    def responses(self, target: np.ndarray) -> np.ndarray:
        return (target[:, None] == self.leading).astype(float) if self.classes else self.for_models(target)[:, None]

    def within_class(self, rows: Rows) -> np.ndarray:
        """Return the user's weights, without the part that only balances the classes."""
        return rows.row_weight / np.take(self.row_weights, strata_of(rows.target, self.classes))

    def is_outlier(self, target: np.ndarray) -> np.ndarray:
        return (target < self.fences[0]) | (target > self.fences[1])


def _cuts(target: Distribution) -> tuple[float, ...]:
    cuts = np.unique(target.quantiles(_QUARTILES))
    cuts = cuts[cuts < target.values[-1]]
    if len(cuts) > 1 and target.mass[target.values > cuts[-1]].sum() < TOP_STRATUM_SHARE * target.mass.sum():
        cuts = cuts[:-1]  # ties have left the top quartile nearly empty
    return tuple((cuts if len(cuts) else target.values[-2:-1]).tolist())
