"""Sum up the numbers with no plan, so that the read that draws the probe can count every row as well.

A sketch holds each number's rows by bucket and class, and the comoments of the numbers and the classes. Given the plan,
it has the exact tally of each number that has no bucket across a bin's edge. Only the others are read again.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fs_spark.inputs.columns import Ids
from fs_spark.lots import cache_sized
from fs_spark.stats.buckets import BUCKETS, HIGHS, LOWS, bucket_of
from fs_spark.stats.comoments import Comoments
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.rows import Rows
from fs_spark.stats.tally import Tally

_ROUNDING = 1e-12  # of a number's weight: a class with less has none of its rows
_SMALLEST_SCALE = 1e-100  # the squares of much smaller values would be lost


@dataclass(frozen=True, eq=False)
class Sketch:
    counts: sparse.csr_array  # (numbers, buckets x classes), weighted
    comoments: Comoments  # of the numbers, and then of a flag for each class

    def __add__(self, other: Sketch) -> Sketch:
        return Sketch(self.counts + other.counts, self.comoments + other.comoments)

    def left_open(self, plan: ScanPlan) -> Ids:
        """Return the numbers that must be read again, beside every category."""
        width = len(plan.number_bins)
        if plan.ranks:
            return tuple(range(width))
        overflows = ~np.isfinite(self.comoments.squares[:width]).all(axis=1)
        has_codes = np.array([bool(bins.specials) for bins in plan.number_bins])
        unsummed = overflows | has_codes | (plan.scale[:width] < _SMALLEST_SCALE)
        partners = plan.pairs.numeric[unsummed[plan.pairs.numeric].any(axis=1)].ravel().tolist()
        partners += [first for first, _ in plan.pairs.others if first < width]
        unbinned = [feature for feature in range(width) if self._by_bin(plan, feature) is None]
        return tuple(sorted({*np.flatnonzero(unsummed).tolist(), *partners, *unbinned}))

    def complete(self, plan: ScanPlan, read: Ids, narrow: Tally) -> Tally:
        """Return the tally of all features, given that of `plan.narrowed(read)`."""
        width = len(plan.number_bins)
        is_read = np.isin(np.arange(len(plan.bins)), read) | (np.arange(len(plan.bins)) >= width)
        counts = np.zeros((plan.starts[-1], plan.classes))
        counts[is_read.repeat(np.diff(plan.starts))] = narrow.counts
        for feature in np.flatnonzero(~is_read).tolist():
            counts[plan.span(feature)] = self._by_bin(plan, feature)

        frame = np.r_[plan.centre[:width], np.zeros(plan.classes)], np.r_[plan.scale[:width], np.ones(plan.classes)]
        pairs = self.comoments.sums(plan.pairs.numeric, *frame)
        pairs[is_read[plan.pairs.numeric].all(axis=1)] = narrow.numeric_pairs
        with_classes = np.argwhere(np.ones((width, plan.classes))) + np.array([0, width])
        moments = _as_moments(self.comoments.sums(with_classes, *frame).reshape(width, plan.classes, -1))
        moments[is_read[:width]] = narrow.moments
        return replace(narrow, counts=counts, moments=moments, numeric_pairs=pairs)

    def _by_bin(self, plan: ScanPlan, feature: int) -> np.ndarray | None:
        """Return (bins, classes), or None if an edge divides a bucket that holds rows."""
        bins, own = plan.number_bins[feature], slice(*self.counts.indptr[feature : feature + 2])
        bucket, stratum = np.divmod(self.counts.indices[own], plan.classes)
        located = bins.locate(LOWS[bucket])
        if (located != bins.locate(HIGHS[bucket])).any():
            return None
        counts = np.bincount(located * plan.classes + stratum, self.counts.data[own], bins.size * plan.classes)
        return counts.reshape(bins.size, plan.classes)


class Sketcher:
    """Adds batches up in place, since a sketch of each would cost more than its counting."""

    def __init__(self, width: int, classes: int) -> None:
        self._classes = classes
        self._counts = np.zeros((width, BUCKETS * classes))
        self._comoments = Comoments(*np.zeros((4, width + classes, width + classes)))

    def add(self, rows: Rows) -> None:
        if not len(rows):
            return
        stratum, weight = rows.target.astype(np.intp), None if (rows.weight == 1).all() else rows.weight
        for total, buckets in zip(self._counts, _buckets_by_column(rows.numbers), strict=True):
            first = int(buckets.min())
            counts = np.bincount((buckets - first).astype(np.intp) * self._classes + stratum, weight)
            total[first * self._classes :][: len(counts)] += counts
        flags = stratum[:, None] == np.arange(self._classes)
        self._comoments += Comoments.of(np.hstack([rows.numbers, flags]), rows.weight)

    def sketch(self) -> Sketch:
        return Sketch(sparse.csr_array(self._counts), self._comoments)


def _buckets_by_column(numbers: np.ndarray) -> np.ndarray:
    buckets = np.empty(numbers.shape[::-1], np.uint16)
    for rows in cache_sized(*numbers.shape):
        buckets[:, rows] = bucket_of(numbers[rows]).T
    return buckets


def _as_moments(sums: np.ndarray) -> np.ndarray:
    """Lay out (numbers, classes, `pearson`'s sums) as a tally does."""
    weight, total, class_weight, squares, _, class_total = sums.transpose(2, 0, 1)
    has_rows = class_weight > _ROUNDING * weight
    class_weight, class_total = (np.where(has_rows, each, 0.0) for each in (class_weight, class_total))
    if sums.shape[1] > 2:
        return np.column_stack([class_weight, class_total, squares[:, 0]])
    return np.stack([weight, total, class_weight, squares, class_weight, class_total], axis=2)[:, 1]
