"""What the models see: features as small integer codes, and ways to draw and fold rows that keep units whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fs_spark.maths.binning import Bins, Distribution, LevelBins, NumberBins
from fs_spark.maths.rows import Pool, fair_share
from fs_spark.maths.seeds import uniform

_CODES = 255  # so that a number fits in a byte


@dataclass(frozen=True)
class Coding:
    """How one feature's values become codes. Code 0 is missing."""

    size: int
    values: np.ndarray | None = None  # each code's typical number, NaN for missing and special codes; None for levels

    @property
    def categorical(self) -> bool:
        return self.values is None


@dataclass(frozen=True)
class Sample:
    codes: np.ndarray  # (rows, features)
    codings: tuple[Coding, ...]
    target: np.ndarray
    classes: int  # 0 for regression
    population_weight: np.ndarray  # restores the table
    unit: np.ndarray
    searched: int  # how many features these were picked from, which tests against chance must allow for
    time: np.ndarray | None = None
    part: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.target)

    @property
    def width(self) -> int:
        return len(self.codings)

    @cached_property
    def strata(self) -> np.ndarray:
        return self.target.astype(np.intp) if self.classes else np.zeros(len(self), np.intp)

    @cached_property
    def weight(self) -> np.ndarray:
        """The weights to fit with: mean 1 within each class.

        Restoring a rare event's true share would move only the intercept, and leave the models almost no events.
        """
        mean = np.bincount(self.strata, self.population_weight) / np.maximum(np.bincount(self.strata), 1)
        return self.population_weight / mean[self.strata]

    @cached_property
    def responses(self) -> np.ndarray:
        """The target as columns to regress: the value, the event, or each class against the rest."""
        if self.classes > 2:
            return (self.target[:, None] == np.arange(self.classes)).astype(float)
        return self.target[:, None].astype(float)

    @cached_property
    def _unit_index(self) -> np.ndarray | None:
        units, index = np.unique(self.unit, return_inverse=True)
        return index if len(units) < len(self) else None

    def sum_by_unit(self, terms: np.ndarray) -> np.ndarray:
        """Add up rows within units, since only units are independent."""
        if self._unit_index is None:
            return terms
        order = np.argsort(self._unit_index, kind="stable")
        return np.add.reduceat(terms[order], np.flatnonzero(np.diff(self._unit_index[order], prepend=-1)), axis=0)

    def mean_and_error(self, values: np.ndarray) -> tuple[float, float]:
        """Return the weighted mean of one value per row, and its standard error."""
        shares = self.weight / self.weight.sum()
        mean = float(shares @ values)
        return mean, float(np.linalg.norm(self.sum_by_unit(shares * (values - mean))))

    def effective_rows(self) -> float:
        """How many independent rows of equal weight would tell as much."""
        residual = self.responses - np.average(self.responses, axis=0, weights=self.weight)
        terms = residual * self.weight[:, None]
        clustered = max((self.sum_by_unit(terms) ** 2).sum(), (terms**2).sum())
        return float(self.weight.sum() * (terms * residual).sum() / clustered)

    def take(self, rows: np.ndarray, inflation: np.ndarray | float = 1.0) -> Sample:
        return replace(
            self,
            codes=self.codes[rows],
            target=self.target[rows],
            population_weight=self.population_weight[rows] * inflation,
            unit=self.unit[rows],
            time=None if self.time is None else self.time[rows],
            part=None if self.part is None else self.part[rows],
        )

    def select(self, features: Sequence[int] | np.ndarray) -> Sample:
        codes = np.take(self.codes, np.asarray(features, np.intp), axis=1)
        return replace(self, codes=codes, codings=tuple(self.codings[feature] for feature in features))

    def subsample(self, seed: int, most_rows: int, fraction: float = 1.0) -> Sample:
        """Draw `fraction` of each class, whole units first, and fewer of the large classes to stay in `most_rows`."""
        sizes = np.bincount(self.strata)
        wanted = np.ceil(sizes * fraction)
        wanted = np.minimum(wanted, fair_share(wanted, most_rows))
        rows = np.flatnonzero(self._place_in_stratum(uniform(self.unit, seed)) < wanted[self.strata])
        return self.take(rows, (sizes / np.maximum(wanted, 1))[self.strata[rows]])

    def folds(self, count: int, seed: int) -> list[np.ndarray]:
        """Return a mask of test rows per fold. A unit lies in one fold; with a time column, folds are spans of time."""
        _, first, index = np.unique(self.unit, return_index=True, return_inverse=True)
        chance = uniform(self.unit[first], seed)
        if self.time is not None and np.ptp(self.time) > 0:
            start = np.full(len(first), np.inf)
            np.minimum.at(start, index, self.time)
            fold = np.argsort(np.lexsort((chance, start))) * count // len(first)
        else:
            # Dealing units out class by class, rarest first, gives every fold its share of each.
            rarity = np.bincount(self.strata)[self.strata[first]]
            fold = np.argsort(np.lexsort((chance, self.strata[first], rarity))) % count
        return [fold[index] == number for number in np.unique(fold)]

    def shuffled_rows(self, random: np.random.Generator) -> np.ndarray:
        """Return rows that give each unit the features of another, so that values shared in a unit stay shared."""
        index = self._unit_index
        if index is None:
            return random.permutation(len(self))
        sizes = np.bincount(index)
        starts, order = np.cumsum(sizes) - sizes, np.argsort(index, kind="stable")
        donor = random.permutation(len(sizes))[index]
        return order[starts[donor] + (np.argsort(order) - starts[index]) % sizes[donor]]

    def _place_in_stratum(self, keys: np.ndarray) -> np.ndarray:
        sizes = np.bincount(self.strata)
        return np.argsort(np.lexsort((keys, self.strata))) - (np.cumsum(sizes) - sizes)[self.strata]


def encode(pools: Sequence[Pool], features: Sequence[int], bins: Sequence[Bins], classes: int) -> list[Sample]:
    """Turn each pool into a sample of `features`. Only the first pool decides the codes."""
    widest = max((bins[feature].size for feature in features if isinstance(bins[feature], LevelBins)), default=0)
    dtype = np.uint8 if widest <= _CODES else np.uint16
    codes = [np.empty((len(features), len(pool)), dtype) for pool in pools]
    codings = []
    for position, feature in enumerate(features):
        fine, columns = bins[feature], [pool.rows.column(feature) for pool in pools]
        if isinstance(fine, NumberBins):
            fine, coding = _fine_bins(columns[0], pools[0].rows.weight, fine.specials)
        else:
            coding = Coding(fine.size)
        codings.append(coding)
        for matrix, column in zip(codes, columns, strict=True):
            matrix[position] = fine.locate(column)
    return [
        Sample(
            np.ascontiguousarray(matrix.T),
            tuple(codings),
            pool.rows.target,
            classes,
            pool.rows.weight,
            pool.unit,
            len(features),
            pool.time,
            pool.part,
        )
        for matrix, pool in zip(codes, pools, strict=True)
    ]


def _fine_bins(values: np.ndarray, weight: np.ndarray, specials: tuple[float, ...]) -> tuple[NumberBins, Coding]:
    """Cut a number finely enough that models lose nothing; each bin stands for its middle value."""
    distribution, room = Distribution.of(values, weight, specials), _CODES - 1 - len(specials)
    distinct = distribution.values if len(distribution.values) else np.zeros(1)
    ends = np.arange(len(distinct))
    if len(distinct) > room:
        # No value may use up many cuts, or a column of mostly zeros would have few left for the rest.
        capped = Distribution(ends, np.minimum(distribution.mass, distribution.mass.sum() / room))
        ends = np.unique(np.r_[capped.quantiles(np.arange(1, room) / room), ends[-1]])
    middles = distinct[(np.r_[0, ends[:-1] + 1] + ends) // 2]
    middles = middles - middles[len(middles) // 2]
    typical = np.r_[np.full(1 + len(specials), np.nan), middles / (np.abs(middles).max() or 1.0)]
    return NumberBins(distinct[ends[:-1]], specials), Coding(len(typical), typical.astype(np.float32))
