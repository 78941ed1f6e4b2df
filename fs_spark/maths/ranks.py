"""Ranks for Spearman's correlation, read off the pool so that no column of the table is ever sorted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fs_spark.maths.binning import Distribution


@dataclass(frozen=True)
class RankMap:
    """Exact for the values that it holds, and interpolated between them."""

    values: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, distribution: Distribution, most_values: int) -> RankMap:
        values, ranks = distribution.values, distribution.mid_ranks()
        if not len(values):
            return cls(np.zeros(1), np.zeros(1))
        if len(values) <= most_values:
            return cls(values, ranks)
        # With its neighbours kept, a heavy value's jump in rank is not smeared over the values around it.
        kept = np.searchsorted(values, distribution.quantiles(np.linspace(0, 1, most_values // 3)))
        kept = np.unique(np.clip(np.r_[kept - 1, kept, kept + 1], 0, len(values) - 1))
        return cls(values[kept], ranks[kept])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.values, self.ranks)
