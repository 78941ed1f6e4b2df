"""Draw a bounded sample that the same rows give in any order, and that keeps rare classes whole.

This is priority sampling (Duffield, Lund and Thorup, 2007) within each class. Where identical rows have been counted,
one with more copies is that much likelier to be drawn.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fs_spark.spark.hashing import bits
from fs_spark.stats.rows import Rows, fair_share, place_in_stratum, strata_of
from fs_spark.stats.seeds import mix, uniform

_OVERDRAW = 1.05  # the census cannot tell how each class falls on the two sides
_SPARE_ERRORS = 5


@dataclass(frozen=True, eq=False)
class Draw:
    rates: np.ndarray  # by class, or one for all rows
    rows: int  # about how many they give
    seed: int
    counted: bool = False  # each row's `copies` is its number in the whole table
    whole_groups: bool = False  # a group's rows of one time are drawn together, whatever they hold
    capped: bool = False  # it gives no more than `rows`
    parts: np.ndarray | None = None  # ascending; with them, `rates` has the classes of one part after another

    @classmethod
    def within(cls, budget: int, class_rows: np.ndarray, seed: int, counted: bool) -> Draw:
        quota = fair_share(class_rows, budget)
        wanted = quota * _OVERDRAW + _SPARE_ERRORS * np.sqrt(quota)
        return cls(wanted / np.maximum(class_rows, wanted), budget, seed, counted, capped=True)

    def with_rows_for_each(self, part_rows: Mapping[int, np.ndarray], rows: int) -> Draw:
        """Also give each part so many rows, however small it is beside the others."""
        parts = sorted(part_rows)
        own = [Draw.within(rows, part_rows[part], self.seed, self.counted).rates for part in parts]
        rates, most = np.maximum(own, self.rates).ravel(), self.rows + rows * len(parts)
        return replace(self, rates=rates, rows=most, capped=False, parts=np.array(parts, np.uint64))

    def may_take(self, rows: Rows) -> np.ndarray:
        """Mark the rows that a worker must pass on."""
        return self._chance(rows) < self.rates[self._strata(rows)] * self._size(rows)

    def sample(self, rows: Rows) -> Rows:
        """Return the sample in a random order of its own, with the `inflation` that restores the table."""
        chance, size, strata = self._chance(rows), self._size(rows), self._strata(rows)
        # The copies of a common row are drawn at even steps, and each becomes a row and a unit of its own.
        spread = rows.separate & self.counted
        repeats = np.where(spread, np.ceil(self.rates[strata] * size - chance), self.may_take(rows)).astype(np.intp)
        source = np.repeat(np.arange(len(rows)), repeats)
        copy = np.arange(len(source)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
        priority = (copy + chance[source]) / size[source]

        within, thresholds = self._within_budget(priority, strata[source])
        source, own = source[within], mix(rows.identity[source[within]], copy[within])
        order = np.lexsort((rows.part[source], uniform(own, self.seed)))
        source, own, spread = source[order], own[order], spread[source[order]]
        drawn = rows.take(source)
        inclusion = np.minimum(1.0, thresholds[strata[source]] * np.where(spread, 1, size[source]))
        copies, unit = np.where(spread, 1, drawn.copies), np.where(spread, own, drawn.unit)
        return replace(drawn, inflation=1 / inclusion, copies=copies, unit=unit)

    def _within_budget(self, priority: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark the rows that stay, and return by stratum the priority that the first one to go had."""
        thresholds = self.rates.copy()
        if not self.capped:
            return np.ones(len(priority), bool), thresholds
        known_sizes = np.where(self.rates < 1, np.inf, np.bincount(strata, minlength=len(self.rates)))
        place, quota = place_in_stratum(strata, priority), fair_share(known_sizes, self.rows)
        thresholds[strata[place == quota]] = priority[place == quota]
        return priority < thresholds[strata], thresholds

    def _chance(self, rows: Rows) -> np.ndarray:
        by_group = (rows.group != 0) & self.whole_groups
        return uniform(np.where(by_group, mix(rows.group, bits(rows.time)), rows.identity), self.seed)

    def _size(self, rows: Rows) -> np.ndarray:
        return rows.copies if self.counted else np.ones(len(rows))

    def _strata(self, rows: Rows) -> np.ndarray:
        if self.parts is None:
            return strata_of(rows.target, len(self.rates) - 1)
        classes = len(self.rates) // len(self.parts)
        return np.searchsorted(self.parts, rows.part) * classes + strata_of(rows.target, classes - 1)
