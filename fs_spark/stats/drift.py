"""How a feature's distribution and its link with the target change from period to period."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from fs_spark.config.thresholds import DRIFT_ALPHA, PSI_LIMIT
from fs_spark.stats.statistics import FeatureStatistics
from fs_spark.stats.woe import population_stability, weight_of_evidence


@dataclass(frozen=True)
class PeriodDrift:
    period: int
    count: float
    psi: float
    iv: float
    drifts: bool
    flips: bool


def drift_by_period(statistics: FeatureStatistics, sums: sparse.csr_array, row_weight: float) -> list[PeriodDrift]:
    """Compare each period with the training rows as a whole; flag only what chance would not explain."""
    (bins, strata), reference = statistics.counts.shape, np.r_[statistics.counts.sum(axis=1), 0.0]
    groups = np.where(statistics.groups < 0, bins, statistics.groups)  # one more bin, for what only later periods hold
    merging = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (bins + 1, len(groups)))
    by_period = (merging @ sums).toarray().reshape(bins + 1, -1, strata).swapaxes(0, 1)
    level = DRIFT_ALPHA / len(by_period)
    all_periods = by_period.sum(axis=0)
    drifts = []
    for period, counts in enumerate(by_period):
        sizes = counts.sum(axis=1)
        if not sizes.any():
            continue
        seen = (sizes + reference) > 0
        psi = population_stability(reference, sizes, row_weight)
        rows = 1 / (1 / sizes.sum() + 1 / reference.sum()) / row_weight
        drifting = psi > PSI_LIMIT and special.chdtrc(seen.sum() - 1, psi * rows) < level
        iv = float(weight_of_evidence(counts[sizes > 0], row_weight)[1].sum())
        others = all_periods - counts
        flipping = special.ndtr(_agreement(counts / row_weight, others)) < level
        drifts.append(PeriodDrift(period, float(sizes.sum()), psi, iv, bool(drifting), bool(flipping)))
    return drifts


def _agreement(counts: np.ndarray, others: np.ndarray) -> float:
    """Return a z-score that is negative if a period's events lie in the bins that are safe in the other periods."""
    known = others.sum(axis=1) > 0
    counts, others = counts[known], others[known]
    sizes, events = counts.sum(axis=1), counts[:, -1]
    if not 0 < events.sum() < sizes.sum():
        return 0.0
    risk = others[:, -1] / others.sum(axis=1)
    risk -= np.average(risk, weights=sizes)
    rate = events.sum() / sizes.sum()
    variance = rate * (1 - rate) * (sizes @ risk**2)
    return float(events @ risk / np.sqrt(variance)) if variance > 1e-12 else 0.0
