"""Reduce any number of rows to one small state that adds up: the work of the scan over every row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from fs_spark.levels import Spellings
from fs_spark.maths.binning import Bins, Distribution, LevelBins, NumberBins, level_bins
from fs_spark.maths.pairs import Pairs, find_pairs
from fs_spark.maths.ranks import Ranks
from fs_spark.maths.rows import Rows

TARGET_STRATA = 4  # a regression target is cut into quartiles for WoE and IV
_LEAST_TOP_SHARE = 0.05  # of the rows, in the stratum that is the event
_CHUNK_CELLS = (2**17, 2**20)  # the fewest and the most that are tallied at once
_CELLS_PER_PAIR = 2_000  # a pair with a category costs about as much to start on
_EDGE_CELLS = 2**18  # this many edges stay in the CPU's cache
_SEARCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Weighted sums. A hold-out of whole periods is in `counts`, for drift; otherwise the hold-out is in nothing."""

    rows: np.ndarray  # (training and hold-out, strata), unweighted
    level_rows: np.ndarray  # (bins of all categories,), unweighted
    counts: np.ndarray  # (periods, bins of all features, strata)
    target_sums: np.ndarray  # (2, bins of all features): y and y^2, for regression
    moments: np.ndarray  # (numbers, terms): see `ScanPlan._moments`
    numeric_pairs: np.ndarray
    other_pairs: np.ndarray

    @property
    def training_rows(self) -> int:
        return int(self.rows[0].sum())

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))


def total(tallies: Iterable[Tally]) -> Tally | None:
    result = None
    for tally in tallies:
        result = tally if result is None else result + tally
    return result


@dataclass(frozen=True)
class ScanPlan:
    """What to count. Values are centred and scaled by the pool's, so that plain sums of squares stay precise."""

    number_bins: list[NumberBins]
    level_bins: list[LevelBins]
    centre: np.ndarray  # of each number, then of a regression target
    scale: np.ndarray
    classes: int
    target_cuts: np.ndarray
    periods: int  # 0 without a time column
    pairs: Pairs
    ranks: Ranks | None = None  # for Spearman

    @classmethod
    def of(
        cls,
        pool: Rows,
        specials: Sequence[tuple[float, ...]],
        *,
        classes: int,
        bins: int,
        periods: int = 0,
        pair_threshold: float = 0.7,
        spearman: bool = False,
        spellings: Spellings = None,
    ) -> ScanPlan:
        """Plan from the pool's training rows. `specials` holds the codes of each number."""
        number_bins, frames, target = [], [], Distribution.of(pool.target, pool.weight)
        for feature, codes in enumerate(specials):
            distribution = Distribution.of(pool.column(feature), pool.weight, codes)
            number_bins.append(NumberBins(distribution.edges(bins), codes))
            frames.append(_centre_and_scale(distribution))
        centre, scale = np.array([*frames, _centre_and_scale(target)]).T
        levels = [level_bins(column, pool.copies, spellings) for column in pool.texts]
        sizes = [each.size for each in number_bins] + [each.size for each in levels]
        cuts, none = np.empty(0) if classes else _target_cuts(target), np.empty((0, 2), np.intp)

        def with_pairs(found: np.ndarray) -> ScanPlan:
            pairs = Pairs.of(found, len(specials), sizes)
            ranks = Ranks.of(pool, specials, pairs.numeric) if spearman and specials else None
            return cls(number_bins, levels, centre, scale, classes, cuts, periods, pairs, ranks)

        return with_pairs(with_pairs(none)._search_pairs(pool, pair_threshold))

    @cached_property
    def bins(self) -> list[Bins]:
        return [*self.number_bins, *self.level_bins]

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each feature's bins begin among those of all features, then their total."""
        return np.r_[0, np.cumsum([each.size for each in self.bins], dtype=np.intp)]

    @property
    def strata(self) -> int:
        return self.classes or len(self.target_cuts) + 1

    def stratum(self, target: np.ndarray) -> np.ndarray:
        return target.astype(np.intp) if self.classes else np.searchsorted(self.target_cuts, target)

    def tally(self, rows: Rows) -> Tally:
        levels, step = self._locate_levels(rows), self._chunk_rows
        chunks = (slice(start, start + step) for start in range(0, len(rows), step))
        return total(self._tally(rows.take(chunk), levels[chunk]) for chunk in chunks) or self._tally(rows, levels)

    @cached_property
    def _chunk_rows(self) -> int:
        """Few enough to stay in the CPU's cache, unless what every chunk costs, whatever its size, outweighs that."""
        counts = (self.periods or 1) * self.strata * int(self.starts[-1])
        fixed_cells = counts + _CELLS_PER_PAIR * len(self.pairs.others)
        return max(256, int(np.clip(4 * fixed_cells, *_CHUNK_CELLS)) // len(self.bins))

    def _tally(self, rows: Rows, levels: np.ndarray) -> Tally:
        values, usable = self._centred(rows.numbers)
        slots = np.empty((len(rows), len(self.bins)), np.intp)
        width, all_bins = len(self.number_bins), int(self.starts[-1])
        self._locate_numbers(rows.numbers, usable, slots[:, :width])
        slots[:, width:] = levels + self.starts[width:-1]

        def sum_by_slot(terms: np.ndarray, size: int) -> np.ndarray:
            return np.bincount(slots.ravel(), None if (terms == 1).all() else terms.repeat(len(self.bins)), size)

        weight = rows.weight * ~rows.held
        target = (rows.target - self.centre[-1]) / self.scale[-1]
        powers = () if self.classes else (1, 2)
        target_sums = np.array([sum_by_slot(weight * target**power, all_bins) for power in powers], float)
        first_level, stratum = int(self.starts[width]), self.stratum(rows.target)
        copies = (rows.copies * ~rows.held).repeat(len(self.level_bins))
        level_rows = np.bincount(slots[:, width:].ravel() - first_level, copies, all_bins - first_level)
        slots += ((rows.period * self.strata + stratum) * all_bins)[:, None]
        periods = self.periods or 1
        counts = sum_by_slot(rows.weight if self.periods else weight, periods * self.strata * all_bins).astype(float)
        ranked = self.ranks.of_features(rows.numbers, usable) if self.ranks else values
        pair_sums = self.pairs.numeric_sums(ranked, usable, weight)
        if self.ranks:
            self.ranks.redo_uneven(pair_sums, self.pairs.numeric, rows.numbers, usable, weight)
        return Tally(
            np.bincount(rows.held * self.strata + stratum, rows.copies, 2 * self.strata).reshape(2, -1),
            level_rows,
            counts.reshape(periods, self.strata, all_bins).swapaxes(1, 2),
            target_sums,
            self._moments(values if self.classes > 2 else ranked, usable, rows.target, weight),
            pair_sums,
            self.pairs.other_sums(values, usable, levels, weight),
        )

    def _moments(self, x: np.ndarray, usable: np.ndarray, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Sum `pearson`'s six terms or, for several classes, the weight and x by class and then x^2."""
        squares = weight @ (x * x)
        if self.ranks and not self.classes:
            y = self.ranks.of_target(target, usable)
            return np.column_stack([weight @ usable, weight @ x, weight @ y, squares, weight @ y**2, weight @ (x * y)])
        if self.classes > 2:
            terms = (target[:, None] == np.arange(self.classes)) * weight[:, None]
            return np.column_stack([(terms.T @ usable).T, (terms.T @ x).T, squares])
        y = target if self.classes else (target - self.centre[-1]) / self.scale[-1]
        terms = np.array([weight, weight * y, weight * y * y])
        alone = np.broadcast_to(terms.sum(axis=1, keepdims=True), (3, x.shape[1])) if usable.all() else terms @ usable
        return np.column_stack([alone[0], terms[0] @ x, alone[1], squares, alone[2], terms[1] @ x])

    def _centred(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        usable = np.isfinite(numbers)
        for codes in self._special_grid:
            usable &= numbers != codes
        values = numbers - self.centre[:-1]
        values *= 1 / self.scale[:-1]
        return (values if usable.all() else np.where(usable, values, 0.0)), usable

    def _locate_levels(self, rows: Rows) -> np.ndarray:
        located = [bins.locate(column) for bins, column in zip(self.level_bins, rows.texts, strict=True)]
        return np.array(located, np.intp).reshape(len(located), len(rows)).T

    def _locate_numbers(self, numbers: np.ndarray, usable: np.ndarray, slots: np.ndarray) -> None:
        """Do `NumberBins.locate` for all columns at once: counting the edges below a value beats searching."""
        cells, grid = numbers.ravel(), self._edge_grid
        below, step = np.empty(len(cells), np.uint8 if len(grid) < 256 else np.uint16), max(1, grid.shape[1])
        for start in range(0, len(cells), step):
            block = cells[start : start + step]
            (block > grid[:, : len(block)]).view(np.uint8).sum(0, below.dtype, out=below[start : start + step])
        starts = self.starts[: numbers.shape[1]]
        np.add(below.reshape(numbers.shape), starts + self._first_intervals, out=slots)
        if not usable.all():
            np.copyto(slots, starts, where=np.isnan(numbers))
            for position, codes in enumerate(self._special_grid, 1):
                np.copyto(slots, starts + position, where=numbers == codes)

    def _search_pairs(self, pool: Rows, threshold: float) -> np.ndarray:
        # The pool is in the order of a hash, so its first rows are a random sample of it.
        rows = pool.take(slice(max(2_000, _SEARCH_CELLS // len(self.bins))))
        values, usable = self._centred(rows.numbers)
        found = []
        for numbers in (values, *([self.ranks.of_features(rows.numbers, usable)] if self.ranks else [])):
            with_gaps = np.where(usable, numbers.astype(np.float32), np.float32(np.nan))
            found.append(find_pairs(with_gaps, self._locate_levels(rows), rows.weight / rows.weight.mean(), threshold))
        pairs = np.vstack(found)
        return pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]

    @cached_property
    def _edge_grid(self) -> np.ndarray:
        """The edges of several rows' cells side by side, since NumPy is slow on short runs."""
        grid = _grid([bins.edges for bins in self.number_bins])
        return np.tile(grid, max(1, _EDGE_CELLS // max(grid.size, 1)))

    @cached_property
    def _special_grid(self) -> np.ndarray:
        return _grid([np.array(bins.specials) for bins in self.number_bins])

    @cached_property
    def _first_intervals(self) -> np.ndarray:
        return np.array([bins.first_interval for bins in self.number_bins], np.intp)


def _grid(columns: list[np.ndarray]) -> np.ndarray:
    """Stand ragged columns side by side, padded with NaN, which no value exceeds or equals."""
    grid = np.full((max(map(len, columns), default=0), len(columns)), np.nan)
    for position, column in enumerate(columns):
        grid[: len(column), position] = column
    return grid


def _centre_and_scale(distribution: Distribution) -> tuple[float, float]:
    if not len(distribution.values):
        return 0.0, 1.0
    median = float(distribution.quantiles(np.array([0.5]))[0])
    return median, float(np.abs(distribution.values[[0, -1]] - median).max()) or 1.0


def _target_cuts(target: Distribution) -> np.ndarray:
    cuts = np.unique(target.quantiles(np.arange(1, TARGET_STRATA) / TARGET_STRATA))
    cuts = cuts[cuts < target.values[-1]]
    if len(cuts) > 1 and target.mass[target.values > cuts[-1]].sum() < _LEAST_TOP_SHARE * target.mass.sum():
        cuts = cuts[:-1]  # ties have left the top quartile nearly empty
    return cuts if len(cuts) else target.values[-2:-1]
