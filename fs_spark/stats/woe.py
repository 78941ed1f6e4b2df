"""Weight of evidence, information value, and whether a table of bins differs from chance.

`counts` is always (bins, strata). The strata are the classes, or the quartiles of a regression target.
The last stratum is the event.
"""

import numpy as np
from scipy import special

from fs_spark.config.thresholds import CLEAR_ALPHA, RELIABLE_BESIDE_BEST, RELIABLE_LEVEL
from fs_spark.stats.binning import mid_ranks


def weight_of_evidence(counts: np.ndarray, row_weight: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Return WoE per bin and stratum, and each bin's part of IV. `row_weight` is what a row weighs, or by stratum.

    WoE is ln(event share / non-event share), with each stratum in turn as the event and the others as non-events.
    IV is the mean of those one-against-the-rest IVs, weighted by stratum size; for two classes they are the same.
    """
    sizes, totals = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    prior = totals / totals.sum()
    comparable = (prior > 0) & (prior < 1)
    rows = counts / row_weight
    bin_rows, stratum_rows = rows.sum(axis=1, keepdims=True), rows.sum(axis=0)

    def shares(side: np.ndarray, side_total: np.ndarray, side_rows: np.ndarray) -> np.ndarray:
        # An empty side counts as half a row, but as no more than half of what chance would have put there:
        # else three rows without a rare event would look risky.
        half_row = np.minimum(1 / np.where(comparable, side_rows, 1.0), bin_rows / rows.sum()) / 2
        share = np.where(side > sizes * 1e-12, side / np.where(comparable, side_total, 1.0), half_row)
        return np.where(comparable, share, 1.0)

    events = shares(counts, totals, stratum_rows)
    others = shares(sizes - counts, totals.sum() - totals, rows.sum() - stratum_rows)
    woe = np.log(events / others)
    return woe, ((events - others) * woe) @ prior


def population_stability(reference: np.ndarray, new: np.ndarray, row_weight: float) -> float:
    """Return PSI, which is the IV of "which of the two samples is this row from"."""
    return float(weight_of_evidence(np.column_stack([reference, new])[reference + new > 0], row_weight)[1].sum())


def credibility(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of each level's WoE that is signal, and mark the levels whose WoE is safe to use.

    This is Buhlmann's credibility: the levels differ by as much as their chi-square exceeds chance. `counts` must be
    in effective rows.
    """
    counts = counts[:, counts.sum(axis=0) > 0]
    (levels, strata), sizes = counts.shape, counts.sum(axis=1)
    if levels < 2 or strata < 2:
        return np.zeros(levels), np.zeros(levels, bool)
    expected = np.outer(sizes, counts.sum(axis=0)) / counts.sum()
    pearson = ((counts - expected) ** 2 / expected).sum(axis=1)
    deviance = 2 * special.xlogy(counts, counts / expected).sum(axis=1)
    excess = max(pearson.sum() / (strata - 1) - (levels - 1), 0.0)
    signal = sizes * excess / (sizes.sum() - sizes @ sizes / sizes.sum())
    share = signal / (1 + signal)
    stands_out = special.chdtrc(strata - 1, np.clip(deviance, 0, pearson)) * levels <= CLEAR_ALPHA
    share[stands_out] = np.maximum(share, 1 - (strata - 1) / np.maximum(pearson, strata))[stands_out]
    differ = special.chdtrc((levels - 1) * (strata - 1), pearson.sum()) <= CLEAR_ALPHA
    return share, share >= min(RELIABLE_LEVEL, RELIABLE_BESIDE_BEST * share.max() if differ else 1.0)


def monotone_groups(counts: np.ndarray) -> np.ndarray:
    """Number the bins so that merging those with one number leaves a monotone event rate, with the higher IV."""
    from sklearn.isotonic import isotonic_regression

    sizes = counts.sum(axis=1)
    rates = counts @ np.arange(counts.shape[1]) / sizes
    fits = (isotonic_regression(rates, sample_weight=sizes, increasing=rising) for rising in (True, False))
    groupings = (np.r_[0, np.cumsum(np.abs(np.diff(fit)) > 1e-12)] for fit in fits)
    return max(groupings, key=lambda groups: weight_of_evidence(merge(counts, groups))[1].sum())


def merge(counts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add up the bins (the first axis) that share a group number."""
    merged = np.zeros((groups.max() + 1, *counts.shape[1:]))
    np.add.at(merged, groups, counts)
    return merged


def chance_p_value(counts: np.ndarray, ordered: np.ndarray, ordered_strata: bool) -> float:
    """Test for any difference between bins, and for a trend over the `ordered` ones; return one p-value for both.

    `counts` must be in effective rows. The tests use bins and not values, so that no outlier can decide them.
    """
    counts = counts[:, counts.sum(axis=0) > 0]
    bins, strata = counts.shape
    if bins < 2 or strata < 2:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # Pearson's statistic overstates sparse tables and the likelihood ratio overstates others: take the smaller.
    statistic = min(((counts - expected) ** 2 / expected).sum(), 2 * special.xlogy(counts, counts / expected).sum())
    any_difference = special.chdtrc((bins - 1) * (strata - 1), max(statistic, 0.0))
    if ordered.sum() < 3:
        return float(any_difference)
    trend, freedom = _trend_statistic(counts[ordered], ordered_strata)
    return float(min(1.0, 2 * min(any_difference, special.chdtrc(freedom, max(min(trend, statistic), 0.0)))))


def _trend_statistic(counts: np.ndarray, ordered_strata: bool) -> tuple[float, int]:
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    scores = mid_ranks(sizes)
    variance, by_stratum = sizes @ scores**2 / sizes.sum(), scores @ counts
    present = totals > 0
    if present.sum() < 2:
        return 0.0, 1
    if ordered_strata:
        stratum_scores = mid_ranks(totals)
        return (by_stratum @ stratum_scores) ** 2 / (variance * (totals @ stratum_scores**2)), 1
    return (by_stratum[present] ** 2 / totals[present]).sum() / variance, int(present.sum()) - 1
