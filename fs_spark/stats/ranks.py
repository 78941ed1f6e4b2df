"""Ranks for Spearman's correlation, read off the probe so that no column of the table is ever sorted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs_spark.stats.binning import Distribution, ordinary
from fs_spark.stats.rows import Rows

_MOST_VALUES = 3_000_000  # in all features' maps together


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


@dataclass(frozen=True)
class Ranks:
    """Spearman ranks two columns over the rows that both have, so gaps in one change the ranks of the other."""

    features: list[RankMap]
    targets: list[RankMap]  # over the rows that each feature has
    pairs: dict[tuple[int, int], tuple[RankMap, RankMap]]  # those whose gaps differ

    @classmethod
    def of(cls, probe: Rows, specials: Sequence[tuple[float, ...]], pairs: np.ndarray) -> Ranks:
        usable = [ordinary(probe.column(feature), codes) for feature, codes in enumerate(specials)]
        uneven = [(first, second) for first, second in pairs.tolist() if (usable[first] != usable[second]).any()]
        most_values = max(300, _MOST_VALUES // (len(specials) + len(uneven)))

        def ranked(values: np.ndarray, rows: np.ndarray | slice) -> RankMap:
            return RankMap.of(Distribution.of(values[rows], probe.weight[rows]), most_values)

        def both(first: int, second: int) -> tuple[RankMap, RankMap]:
            shared = usable[first] & usable[second]
            return ranked(probe.column(first), shared), ranked(probe.column(second), shared)

        whole_target = ranked(probe.target, slice(None))
        return cls(
            [ranked(probe.column(feature), rows) for feature, rows in enumerate(usable)],
            [whole_target if rows.all() else ranked(probe.target, rows) for rows in usable],
            {pair: both(*pair) for pair in uneven},
        )

    def of_features(self, numbers: np.ndarray, usable: np.ndarray) -> np.ndarray:
        ranked = np.column_stack([ranks(column) for ranks, column in zip(self.features, numbers.T, strict=True)])
        return np.where(usable, ranked, 0.0)

    def of_target(self, target: np.ndarray, usable: np.ndarray) -> np.ndarray:
        return np.column_stack([ranks(target) for ranks in self.targets]) * usable

    def redo_uneven(
        self, sums: np.ndarray, pairs: np.ndarray, numbers: np.ndarray, usable: np.ndarray, weight: np.ndarray
    ) -> None:
        """Replace the six sums of each pair that has ranks of its own."""
        for row, (first, second) in enumerate(pairs.tolist()):
            if maps := self.pairs.get((first, second)):
                shared = usable[:, first] & usable[:, second]
                x, y = maps[0](numbers[shared, first]), maps[1](numbers[shared, second])
                sums[row] = np.array([np.ones_like(x), x, y, x * x, y * y, x * y]) @ weight[shared]
