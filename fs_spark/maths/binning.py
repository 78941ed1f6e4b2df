"""Where to cut a feature, and which bin each value falls in.

Bin 0 is for missing values. A number's special codes follow, then its intervals, each ``lower < x <= upper``.
A category's levels follow, then one bin for all other levels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.limits import MAX_LEVELS

FEW_VALUES = 20  # a feature with no more than this keeps a bin per value


@dataclass(frozen=True)
class NumberBins:
    edges: np.ndarray
    specials: tuple[float, ...] = ()

    @property
    def first_interval(self) -> int:
        return 1 + len(self.specials)

    @property
    def size(self) -> int:
        return self.first_interval + len(self.edges) + 1

    def locate(self, values: np.ndarray) -> np.ndarray:
        bins = np.searchsorted(self.edges, values) + self.first_interval
        bins[np.isnan(values)] = 0
        for position, code in enumerate(self.specials, 1):
            bins[values == code] = position
        return bins


@dataclass(frozen=True)
class LevelBins:
    levels: pa.Array  # commonest first

    @property
    def size(self) -> int:
        return len(self.levels) + 2

    def locate(self, values: pa.Array) -> np.ndarray:
        known = pa.concat_arrays([pa.array([""], self.levels.type), self.levels])
        return pc.index_in(values, value_set=known).fill_null(self.size - 1).to_numpy()


Bins = NumberBins | LevelBins


def ordinary(values: np.ndarray, specials: Sequence[float] = ()) -> np.ndarray:
    """Mark the values that count in quantiles and moments."""
    finite = np.isfinite(values)
    return finite & ~np.isin(values, specials) if specials else finite


@dataclass(frozen=True)
class Distribution:
    """The distinct ordinary values of a number, ascending, with their weights."""

    values: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray, specials: Sequence[float] = ()) -> Distribution:
        usable = ordinary(values, specials)
        if not usable.all():
            values, weight = values[usable], weight[usable]
        if not len(values):
            return cls(values, weight)
        order = np.argsort(values)
        ascending = values[order]
        starts = np.flatnonzero(np.r_[True, ascending[1:] != ascending[:-1]])
        return cls(ascending[starts], np.add.reduceat(weight[order], starts))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        cumulative = np.cumsum(self.mass)
        # Rounding in the running sum must not move a cut that falls exactly between two values.
        return self.values[np.searchsorted(cumulative, shares * cumulative[-1] * (1 - 1e-10))]

    def mid_ranks(self) -> np.ndarray:
        """Each value's average rank, scaled to (-0.5, 0.5)."""
        return mid_ranks(self.mass)

    def edges(self, bins: int) -> np.ndarray:
        """Cut at quantiles, never between equal values; a value that would fill a bin gets one to itself."""
        alone = self.mass >= self.mass.sum() / bins * (1 - 1e-10)
        if len(self.values) <= FEW_VALUES:
            alone[:] = True
        points = self.values[alone]
        cuts = [points, np.nextafter(points, -np.inf)]
        if not alone.all():
            rest = Distribution(self.values[~alone], self.mass[~alone])
            count = max(1, bins - len(points))
            cuts.append(rest.quantiles(np.arange(1, count) / count))
        return np.unique(np.concatenate(cuts))


def mid_ranks(mass: np.ndarray) -> np.ndarray:
    return (np.cumsum(mass) - mass / 2) / (mass.sum() or 1.0) - 0.5


def level_bins(values: pa.Array, weight: np.ndarray) -> LevelBins:
    encoded = values.dictionary_encode()
    mass = np.bincount(encoded.indices.to_numpy(), weight, len(encoded.dictionary))
    levels = pa.table({"level": encoded.dictionary, "mass": mass.astype(np.float32)})
    ranked = levels.filter(pc.field("level") != "").sort_by([("mass", "descending"), ("level", "ascending")])
    return LevelBins(pa.array(ranked["level"].slice(0, MAX_LEVELS).to_pylist(), values.type))
