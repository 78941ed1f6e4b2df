"""What the models see: features as small integer codes, and ways to draw and fold rows that keep units whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fs_spark.config.thresholds import STRADDLERS_TESTED
from fs_spark.inputs.columns import Ids
from fs_spark.stats.rows import fair_share, strata_of
from fs_spark.stats.seeds import uniform

CODES = 256  # a code is a byte
_ROWS_AT_ONCE = 2_048
_BY_ROW = ("codes", "target", "unit", "time", "part", "row")


def decoy_id(feature: int) -> int:
    """In a sample that holds both, a feature's decoy has a negative id."""
    return -1 - feature


@dataclass(frozen=True, eq=False)
class Coding:
    """How one feature's values become codes. Code 0 is missing."""

    size: int
    values: np.ndarray | None = None  # each code's typical number, NaN for missing and special codes; None for levels

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Coding) or self.values is None or other.values is None:
            return isinstance(other, Coding) and (self.size, self.categorical) == (other.size, other.categorical)
        return np.array_equal(self.values, other.values, equal_nan=True)

    @property
    def categorical(self) -> bool:
        return self.values is None


class Fold(NamedTuple):
    train: np.ndarray  # masks of rows
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    codes: np.ndarray  # (rows, features)
    codings: tuple[Coding, ...]
    target: np.ndarray
    classes: int  # 0 for regression
    population_weight: np.ndarray  # restores the table
    unit: np.ndarray
    features: Ids  # the id of each column
    searched: int  # how many features these were picked from, which tests against chance must allow for
    time: np.ndarray
    part: np.ndarray
    row: np.ndarray  # its place in the pool

    def __eq__(self, other: object) -> bool:
        """By value, so that `refine` fits nothing again when a new read has brought the same pool."""
        if not isinstance(other, Sample) or self.features != other.features or self.codings != other.codings:
            return False
        return all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in ("population_weight", *_BY_ROW)
        )

    def __len__(self) -> int:
        return len(self.target)

    @property
    def width(self) -> int:
        return len(self.codings)

    @property
    def bytes(self) -> int:
        return self.population_weight.nbytes + sum(getattr(self, name).nbytes for name in _BY_ROW)

    @cached_property
    def strata(self) -> np.ndarray:
        return strata_of(self.target, self.classes)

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
        by_row = {name: getattr(self, name)[rows] for name in _BY_ROW}
        return replace(self, population_weight=self.population_weight[rows] * inflation, **by_row)

    def select(self, features: Sequence[int]) -> Sample:
        """Keep the features with these ids, in this order."""
        if tuple(features) == self.features:
            return self
        columns = np.array([self.column_of[feature] for feature in features], np.intp)
        codings = tuple(self.codings[column] for column in columns)
        return replace(self, codes=np.take(self.codes, columns, axis=1), codings=codings, features=tuple(features))

    @cached_property
    def column_of(self) -> dict[int, int]:
        return {feature: column for column, feature in enumerate(self.features)}

    @property
    def judged(self) -> np.ndarray:
        """Mark the columns whose verdicts count. Beside decoys, the features only compete."""
        decoys = np.array(self.features) < 0
        return decoys if decoys.any() else ~decoys

    def by_column(self) -> np.ndarray:
        return np.ascontiguousarray(self.codes.T)

    def rows_by_code(self) -> np.ndarray:
        """Return (features, codes). It goes along the rows, since one column of a long sample is slow to reach."""
        starts, counts = np.arange(self.width) * CODES, np.zeros(self.width * CODES, np.intp)
        for first in range(0, len(self), _ROWS_AT_ONCE):
            slots = self.codes[first : first + _ROWS_AT_ONCE] + starts
            counts += np.bincount(slots.ravel(), minlength=len(counts))
        return counts.reshape(self.width, CODES)

    def subsample(self, seed: int, most_rows: int, fraction: float = 1.0, start: float = 0.0) -> Sample:
        """Draw `fraction` of each class, whole units first, and fewer of the large classes to stay in `most_rows`.

        The seed puts the units on a circle, and `start` is how far round it the draw begins.
        """
        sizes = np.bincount(self.strata)
        wanted = np.ceil(sizes * fraction)
        wanted = np.minimum(wanted, fair_share(wanted, most_rows)).astype(np.intp)
        if (wanted == sizes).all():
            return self
        keys, drawn = (uniform(self.unit, seed) - start) % 1, []
        for stratum in np.flatnonzero(sizes):
            own = np.flatnonzero(self.strata == stratum)
            last = np.partition(keys[own], wanted[stratum] - 1)[wanted[stratum] - 1]
            drawn.append(np.r_[own[keys[own] < last], own[keys[own] == last]][: wanted[stratum]])
        rows = np.sort(np.concatenate(drawn))
        return self.take(rows, (sizes / np.maximum(wanted, 1))[self.strata[rows]])

    def folds(self, count: int, seed: int) -> list[Fold]:
        """No fold has a unit on both sides. With a time column each tests a span, and trains on the spans before it."""
        folds = self._forward_folds(count, seed) if np.ptp(self.time) > 0 else self._random_folds(count, seed)
        return [fold for fold in folds if fold.train.any() and fold.test.any()]

    def _random_folds(self, count: int, seed: int) -> Iterator[Fold]:
        _, first, index = np.unique(self.unit, return_index=True, return_inverse=True)
        strata = self.strata[first]
        # Dealing units out class by class, rarest first, gives every fold its share of each.
        dealing = np.lexsort((uniform(self.unit[first], seed), strata, np.bincount(self.strata)[strata]))
        fold = (_places(dealing) % count)[index]
        return (Fold(fold != number, fold == number) for number in range(count))

    def _forward_folds(self, count: int, seed: int) -> Iterator[Fold]:
        span = _places(np.lexsort((uniform(self.unit, seed), self.time))) * (count + 1) // len(self)
        for number in range(1, count + 1):
            earlier, within = span < number, span == number
            straddles = np.isin(self.unit, np.intersect1d(self.unit[earlier], self.unit[within]))
            tested = uniform(self.unit, seed + number) < STRADDLERS_TESTED
            yield Fold(earlier & ~(straddles & tested), within & ~(straddles & ~tested))

    def unit_order(self, seed: int) -> np.ndarray:
        """Give each row its unit's place in [0, 1): by chance or, with a time column, by the unit's last row."""
        if not np.ptp(self.time) > 0:
            return uniform(self.unit, seed)
        units, index = np.unique(self.unit, return_inverse=True)
        end = np.full(len(units), -np.inf)
        np.maximum.at(end, index, self.time)
        return (_places(np.lexsort((uniform(units, seed), end))) / len(units))[index]

    def shuffled_rows(self, random: np.random.Generator) -> np.ndarray:
        """Return rows that give each unit the features of another, so that values shared in a unit stay shared."""
        index = self._unit_index
        if index is None:
            return random.permutation(len(self))
        sizes = np.bincount(index)
        starts, order = np.cumsum(sizes) - sizes, np.argsort(index, kind="stable")
        donor = random.permutation(len(sizes))[index]
        return order[starts[donor] + (np.argsort(order) - starts[index]) % sizes[donor]]


def _places(order: np.ndarray) -> np.ndarray:
    """Return each item's place, given the items in order."""
    return np.argsort(order)
