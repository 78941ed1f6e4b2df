"""Set aside constants, identifiers and likely leaks, before any model can be misled by them."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special, stats

from fs_spark.columns import Target
from fs_spark.maths.binning import Bins, Distribution, NumberBins, ordinary
from fs_spark.maths.rows import Pool
from fs_spark.maths.statistics import FeatureStatistics

_NAMED_AS_ID = re.compile(r"(?i:(?<![a-z])(id|key|uuid|guid|index|rownum(ber)?)(?![a-z]))|ID$|[a-z]Id$|^Unnamed: 0$")
_FEWEST_ROWS = 30
_LEAK_ERROR = 0.02  # the best honest features of well-known tables misplace 4% of rows or more
_RELABELLED_ERROR = 0.03
_LEAK_RANK_CORRELATION = 0.99
_STRAY_FILL = 0.005


@dataclass(frozen=True)
class Screened:
    status: str  # constant, identifier or leak
    reason: str


def constant(statistics: FeatureStatistics) -> Screened | None:
    if statistics.distinct_bins > 1:
        return None
    return Screened("constant", "it is always missing" if statistics.missing_rate else "it is constant")


def identifier(name: str, values: np.ndarray | pa.Array, table_rows: int) -> Screened | None:
    named = bool(_NAMED_AS_ID.search(name))
    found = _numbers_rows(values, named, table_rows) if isinstance(values, np.ndarray) else _names_rows(values)
    return Screened("identifier", f"it looks like an identifier: {found}") if found else None


def _names_rows(values: pa.Array) -> str | None:
    present = values.filter(pc.not_equal(values, ""))
    if len(present) < max(_FEWEST_ROWS, len(values) / 2) or len(present.unique()) < 0.9 * len(present):
        return None
    return "nearly every row has a text of its own"


def _numbers_rows(values: np.ndarray, named: bool, table_rows: int) -> str | None:
    """Amounts are often whole and distinct too, so more than that is asked."""
    present = values[np.isfinite(values)]
    if len(present) < max(_FEWEST_ROWS, len(values) / 2) or (present != np.floor(present)).any():
        return None
    distinct = np.unique(present)
    if named and (len(distinct) >= max(_FEWEST_ROWS, len(present) / 50) or distinct[0] > 2**53):
        return "it is named like one, and holds many whole numbers"
    if len(distinct) < len(present):
        return None
    gaps = np.diff(distinct)
    # A measurement with values this close would have had about this many ties.
    expected_ties = len(distinct) / 2 / np.median(gaps) * np.gcd.reduce(np.minimum(gaps, 2.0**62).astype(np.int64))
    if expected_ties >= 12 or np.ptp(distinct) < 2 * table_rows:
        return "its whole numbers lie close together and never repeat"
    if distinct[0] >= 1e7 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return "its long numbers are all of one length and never repeat"
    return None


def leak(feature: int, bins: Bins, statistics: FeatureStatistics, pool: Pool, target: Target) -> Screened | None:
    found = _filled_for_one_class(statistics, pool, target) if target.classes else None
    counts = statistics.counts[:, statistics.counts.sum(axis=0) > 0]
    # The coarse bins already show which few features are worth a closer look.
    if not found and (counts / counts.sum(axis=0)).max(axis=1).sum() / counts.shape[1] >= 0.6:
        values = pool.rows.column(feature)
        found = _predicts_classes(values, bins, pool) if target.classes else _predicts_value(values, bins, pool)
    return Screened("leak", f"it is a likely leak: {found}") if found else None


def _filled_for_one_class(statistics: FeatureStatistics, pool: Pool, target: Target) -> str | None:
    """Find a column that stays empty, or an amount that stays zero, until the outcome is known."""
    counts, labels = statistics.counts, [each.label for each in statistics.bins]
    empty = np.array([each.kind == "missing" for each in statistics.bins])
    least_share, blank = 0.1, "filled"
    if not empty.any() and target.classes == 2 and "0" in labels and len(labels) > 3:
        empty, least_share, blank = np.array(labels) == "0", 0.3, "non-zero"
    totals, filled = counts.sum(axis=0), counts[~empty].sum(axis=0)
    shares = filled / np.maximum(totals, 1e-300)
    top = int(shares.argmax())
    stray_share = (filled.sum() - filled[top]) / (totals.sum() - totals[top])
    in_class = pool.rows.target == top
    enough = shares[top] * min(in_class.sum(), (~in_class).sum()) >= 10
    if enough and shares[top] >= least_share and stray_share <= _STRAY_FILL * shares[top]:
        return f"it is {blank} only where the target is {target.labels[top]!r}"
    return None


def _predicts_classes(values: np.ndarray | pa.Array, bins: Bins, pool: Pool) -> str | None:
    """Fit the best rule on this one feature to each half of the units, and count its errors in the other half."""
    classes, weight = np.unique(pool.rows.target, return_inverse=True)[1], pool.rows.weight
    balanced = weight / np.bincount(classes, weight)[classes]
    if isinstance(bins, NumberBins):
        # Quantiles of the balanced classes put cuts where a rare class begins.
        bins = NumberBins(Distribution.of(values, balanced, bins.specials).edges(64), bins.specials)
    codes, count = bins.locate(values), classes.max() + 1
    half, wrong = (pool.unit & np.uint64(1)).astype(bool), np.zeros(len(classes), bool)
    for test in (half, ~half):
        table = np.bincount(codes[~test] * count + classes[~test], balanced[~test], bins.size * count).reshape(
            -1, count
        )
        seen = np.flatnonzero(table.any(axis=1))
        if not len(seen):
            return None
        nearest = seen[np.minimum(np.searchsorted(seen, codes[test]), len(seen) - 1)]
        wrong[test] = table.argmax(axis=1)[nearest] != classes[test]
    error = np.average(wrong, weights=balanced)
    rows = balanced.sum() ** 2 / (balanced**2).sum()
    if len(np.unique(codes)) <= count + 1:
        # A feature with a value per class is the target under another name; one miss among few events is luck.
        leaks = len(classes) >= _FEWEST_ROWS and error <= _RELABELLED_ERROR + min(0.03, 2 / rows)
    else:
        # A small table can be separable by honest means, so the evidence must be strong.
        leaks = special.betaincinv(error * rows + 1, rows * (1 - error) + 1e-9, 0.9) <= _LEAK_ERROR
    return f"alone it tells the target in {1 - error:.1%} of rows" if leaks else None


def _predicts_value(values: np.ndarray | pa.Array, bins: Bins, pool: Pool) -> str | None:
    if not isinstance(bins, NumberBins):
        return None
    usable = ordinary(values, bins.specials)
    values, target = values[usable], pool.rows.target[usable]
    if len(values) < _FEWEST_ROWS or not np.ptp(values) or not np.ptp(target):
        return None
    correlation = abs(stats.spearmanr(values, target)[0])
    if correlation >= _LEAK_RANK_CORRELATION:
        return f"its rank correlation with the target is {correlation:.3f}"
    telling = target != np.median(target)
    same = np.mean(values[telling] == target[telling])
    return f"it equals the target in {same:.1%} of rows" if same >= 0.95 else None
