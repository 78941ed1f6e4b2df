"""Find a column that gives the target away by itself."""

import numpy as np
import pyarrow as pa
from scipy import special, stats

from fs_spark.config import thresholds
from fs_spark.config.thresholds import LEAK_ERROR, LEAK_RULE_BINS, RELABELLED_ERROR, SCREEN_ROWS
from fs_spark.inputs.columns import Target
from fs_spark.stats.binning import Bins, Distribution, NumberBins, ordinary
from fs_spark.stats.measured import Measured
from fs_spark.stats.rows import Rows
from fs_spark.stats.statistics import FeatureStatistics


def why_leak(feature: int, measured: Measured) -> str | None:
    statistics, sample, target = measured.statistics[feature], measured.sample, measured.target
    if target.classes and (found := _filled_for_one_class(statistics, sample, target)):
        return found
    # The coarse bins already show which few features are worth a closer look.
    counts = statistics.counts[:, statistics.counts.sum(axis=0) > 0]
    if (counts / counts.sum(axis=0)).max(axis=1).sum() / counts.shape[1] < thresholds.LEAK_GLANCE_ACCURACY:
        return None
    predicts = _predicts_classes if target.classes else _predicts_value
    return predicts(sample.column(feature), measured.plan.bins[feature], sample)


def _filled_for_one_class(statistics: FeatureStatistics, sample: Rows, target: Target) -> str | None:
    """Find a column that stays empty, or an amount that stays zero, until the outcome is known."""
    counts = statistics.counts
    absent = np.array([each.kind in ("missing", "special") for each in statistics.bins])
    zero = np.array([each.label == "0" for each in statistics.bins])
    blanks = [(absent, thresholds.LEAK_FILLED_SHARE, "filled")]
    if target.classes == 2 and zero.any() and (~absent).sum() > thresholds.FLAG_VALUES:
        blanks.append((absent | zero, thresholds.LEAK_NON_ZERO_SHARE, "non-zero"))
    for empty, least_share, state in blanks:
        totals, filled = counts.sum(axis=0), counts[~empty].sum(axis=0)
        shares = filled / np.maximum(totals, 1e-300)
        top = int(shares.argmax())
        stray_share = (filled.sum() - filled[top]) / (totals.sum() - totals[top])
        in_class = sample.target == top
        enough = shares[top] * min(in_class.sum(), (~in_class).sum()) >= thresholds.LEAK_FILLED_ROWS
        if enough and shares[top] >= least_share and stray_share <= thresholds.LEAK_STRAY_FILL * shares[top]:
            return f"it is {state} only where the target is {target.labels[top]!r}"
    return None


def _predicts_classes(values: np.ndarray | pa.Array, bins: Bins, sample: Rows) -> str | None:
    rule = ClassRule(sample.target, sample.weight, sample.unit)
    codes = rule.cut(values, LEAK_RULE_BINS, bins.specials) if isinstance(bins, NumberBins) else bins.locate(values)
    error = rule.error(codes)
    if len(np.unique(codes)) <= rule.count + 1:
        # A feature with a value per class is the target under another name; one miss among few events is luck.
        leaks = len(codes) >= SCREEN_ROWS and error <= RELABELLED_ERROR + min(RELABELLED_ERROR, 2 / rule.rows)
    else:
        leaks = rule.surely_within(error, LEAK_ERROR)
    return f"alone it tells the target in {1 - error:.1%} of rows" if leaks else None


class ClassRule:
    """Judges how well the bins of one column tell the classes apart, with each class weighing the same."""

    def __init__(self, target: np.ndarray, weight: np.ndarray, unit: np.ndarray) -> None:
        self.classes = np.unique(target, return_inverse=True)[1]
        self.count = int(self.classes.max()) + 1
        self.balanced = weight / np.bincount(self.classes, weight)[self.classes]
        self.rows = float(self.balanced.sum() ** 2 / (self.balanced**2).sum())  # effective ones
        self._half = (unit & np.uint64(1)).astype(bool)

    def cut(self, values: np.ndarray, bins: int, specials: tuple[float, ...] = ()) -> np.ndarray:
        """Quantiles of the balanced classes put cuts where a rare class begins."""
        return NumberBins(Distribution.of(values, self.balanced, specials).edges(bins), specials).locate(values)

    def error(self, codes: np.ndarray) -> float:
        """Fit the best rule to each half of the units, and return the share of the other half that it misplaces."""
        cells, wrong = codes * self.count + self.classes, np.zeros(len(codes), bool)
        for test in (self._half, ~self._half):
            table = np.bincount(cells[~test], self.balanced[~test], (codes.max() + 1) * self.count)
            by_bin = table.reshape(-1, self.count)
            seen = np.flatnonzero(by_bin.any(axis=1))
            if not len(seen):
                return 1.0
            nearest = seen[np.minimum(np.searchsorted(seen, codes[test]), len(seen) - 1)]
            wrong[test] = by_bin.argmax(axis=1)[nearest] != self.classes[test]
        return float(np.average(wrong, weights=self.balanced))

    def surely_within(self, error: float, limit: float) -> bool:
        """A small table can be separable by honest means, so the evidence must be strong."""
        wrong, right = error * self.rows, (1 - error) * self.rows
        return bool(special.betaincinv(wrong + 1, right + 1e-9, thresholds.LEAK_CONFIDENCE) <= limit)


def _predicts_value(values: np.ndarray | pa.Array, bins: Bins, sample: Rows) -> str | None:
    if not isinstance(bins, NumberBins):
        return None
    usable = ordinary(values, bins.specials)
    values, target = values[usable], sample.target[usable]
    if len(values) < SCREEN_ROWS or not np.ptp(values) or not np.ptp(target):
        return None
    correlation = abs(stats.spearmanr(values, target)[0])
    if correlation >= thresholds.LEAK_RANK_CORRELATION:
        return f"its rank correlation with the target is {correlation:.3f}"
    telling = target != np.median(target)
    same = np.mean(values[telling] == target[telling])
    return f"it equals the target in {same:.1%} of rows" if same >= thresholds.LEAK_EQUAL_SHARE else None
