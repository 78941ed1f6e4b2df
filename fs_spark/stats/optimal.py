"""Merge fine bins into those with the most IV that the rules allow. Dynamic programming finds the optimum.

A *boundary* lies between two fine bins, and a merged bin runs from one boundary to a later one.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from fs_spark.config.thresholds import NEIGHBOUR_ALPHA, ROUNDING_LOSS, TRIED_CUTS, TURN_CHI_SQUARE

Trend = Literal["auto", "rising", "falling", "peak", "valley", "none"]

# Each shape's step from one bin's rate to the next (0 is either way), and the shapes that it may continue.
_SHAPES = {
    "rising": (1, ("rising",)),
    "falling": (-1, ("falling",)),
    "peak": (-1, ("rising", "peak")),
    "valley": (1, ("falling", "valley")),
    "none": (0, ("none",)),
}
_LEAVES = 32
_DIGIT_PRICES = (0.005, 0.0015, 0.0005)  # of the IV, for each digit of a cut; tried in turn


@dataclass(frozen=True)
class BinRules:
    min_share: float = 0.05
    max_bins: int | None = None
    trend: Trend = "auto"
    cuts: tuple[float, ...] | tuple[tuple[str, ...], ...] | None = None


@dataclass(frozen=True, eq=False)
class _Bins:
    """Every merged bin. Arrays are (first boundary, last boundary)."""

    gain: np.ndarray  # its IV, or -inf if it is too small
    rate: np.ndarray
    variance: np.ndarray  # of one row
    rows: np.ndarray


def best_boundaries(
    counts: np.ndarray, totals: np.ndarray, independent_rows: np.ndarray, digits: np.ndarray, rules: BinRules
) -> list[int]:
    """Return where to cut ordered `counts`, which are (fine bins, strata).

    `totals` and `independent_rows` are by stratum, of the whole feature. `digits` is how long each inner cut is.
    """
    tried = _boundaries_to_try(counts, digits, rules.min_share * totals.sum())
    counts = np.add.reduceat(counts, np.r_[0, tried])
    bins = _all_bins(counts, totals, independent_rows, rules.min_share)
    events, others = independent_rows[-1], independent_rows[:-1].sum()
    if len(counts) < 2 or not (events and others) or not np.isfinite(bins.gain[0, -1]):
        return []
    turn_price = TURN_CHI_SQUARE * (1 / events + 1 / others)
    prices = {"rising": 0.0, "falling": 0.0, "peak": turn_price, "valley": turn_price}
    if rules.trend != "auto":
        prices = dict.fromkeys(_SHAPES[rules.trend][1], 0.0)

    def search(cut_prices: np.ndarray) -> tuple[list[int], float]:
        priced = replace(bins, gain=bins.gain - np.r_[0, cut_prices, 0][:, None])
        found = _optimise(priced, prices, None)
        if rules.max_bins and len(found) >= rules.max_bins:
            found = _optimise(priced, prices, rules.max_bins)
        return [int(tried[each - 1]) for each in found], bins.gain[[0, *found], [*found, -1]].sum()

    boundaries, most_iv = search(np.zeros(len(tried)))
    for digit_price in _DIGIT_PRICES if digits[[each - 1 for each in boundaries]].any() else ():
        rounder, iv = search(digit_price * most_iv * (digits[tried - 1] - np.median(digits[tried - 1])))
        if iv >= (1 - ROUNDING_LOSS) * most_iv:
            return rounder
    return boundaries


def _boundaries_to_try(counts: np.ndarray, digits: np.ndarray, least: float) -> np.ndarray:
    """Of many, take the roundest in each small share of the rows, the outermost allowed, and a decision tree's."""
    from sklearn.tree import DecisionTreeRegressor

    inner, sizes = np.arange(1, len(counts)), counts.sum(axis=1)
    if len(inner) <= TRIED_CUTS:
        return inner
    below = np.cumsum(sizes)[:-1]
    share = (below / sizes.sum() * TRIED_CUTS).astype(int)
    roundest_first = np.lexsort((digits, share))
    roundest = inner[roundest_first[np.unique(share[roundest_first], return_index=True)[1]]]
    allowed = inner[(below >= least) & (sizes.sum() - below >= least)]
    tree = DecisionTreeRegressor(max_leaf_nodes=_LEAVES, min_weight_fraction_leaf=min(least / sizes.sum(), 0.5))
    tree.fit(np.arange(len(counts))[:, None], counts[:, -1] / np.maximum(sizes, 1e-300), sizes)
    splits = tree.tree_.threshold[tree.tree_.feature == 0].astype(int) + 1
    return np.unique(np.r_[roundest, allowed[:1], allowed[-1:], splits])


def _all_bins(counts: np.ndarray, totals: np.ndarray, independent_rows: np.ndarray, min_share: float) -> _Bins:
    cumulative = np.vstack([np.zeros(len(totals)), np.cumsum(counts, axis=0)])
    merged = np.maximum(cumulative[None] - cumulative[:, None], 0)
    sizes, total, gain = merged.sum(axis=2), totals.sum(), np.zeros(merged.shape[:2])
    for stratum in np.flatnonzero((totals > 0) & (totals < total)):
        own_rows, own_total = independent_rows[stratum], totals[stratum]
        own = _share(merged[..., stratum], own_total, own_rows, sizes / total)
        rest = _share(sizes - merged[..., stratum], total - own_total, independent_rows.sum() - own_rows, sizes / total)
        gain += totals[stratum] / total * (own - rest) * np.log(own / rest)
    gain[(sizes < min_share * total * (1 - 1e-12)) | (sizes <= 0)] = -np.inf

    independent = merged * np.divide(independent_rows, totals, out=np.zeros(len(totals)), where=totals > 0)
    rows = np.maximum(independent.sum(axis=2), 1e-300)
    rate = independent[..., -1] / rows
    return _Bins(gain, rate, np.maximum(rate * (1 - rate), 1e-300), rows)


def _share(side: np.ndarray, total: float, rows: float, by_chance: np.ndarray) -> np.ndarray:
    """An empty side counts as two rows, or the best cut would always stop just short of the first event."""
    return np.where(side > 1e-12 * total, side / total, np.minimum(2 / max(rows, 1.0), by_chance) + 1e-300)


def _optimise(bins: _Bins, prices: dict[str, float], max_bins: int | None) -> list[int]:
    """`best[shape][layer, i, j]` is the most gain of bins up to j, whose last starts at i. A layer counts the bins."""
    size, layers, step = len(bins.gain), max_bins or 1, int(max_bins is not None)
    best = {shape: np.full((layers, size, size), -np.inf) for shape in prices}
    earlier_start = {shape: np.zeros((layers, size, size), np.int16) for shape in prices}
    for table in best.values():
        table[0, 0] = bins.gain[0]
    allowed, critical = np.isfinite(bins.gain), special.ndtri(1 - NEIGHBOUR_ALPHA / 2)

    for cut in range(1, size - 1):
        # A bin that is large enough stays so as it grows, so both are runs.
        starts, ends = slice(allowed[:, cut].sum()), slice(size - allowed[cut].sum(), size)
        if not allowed[0, cut] or not allowed[cut, -1]:
            continue
        spread = bins.variance[starts, ends] * (1 / bins.rows[starts, cut, None] + 1 / bins.rows[cut, ends])
        z_scores = (bins.rate[cut, ends] - bins.rate[starts, cut, None]) / np.sqrt(spread)
        differ = {1: z_scores >= critical, -1: z_scores <= -critical}
        for shape in prices:
            direction, continued = _SHAPES[shape]
            before = np.max([best[each][: layers - step, starts, cut] for each in continued], axis=0)
            options = np.where(differ[direction] if direction else differ[1] | differ[-1], before[..., None], -np.inf)
            earlier_start[shape][step:, cut, ends] = options.argmax(axis=1)
            best[shape][step:, cut, ends] = options.max(axis=1) + bins.gain[cut, ends]

    shape = max(prices, key=lambda each: best[each][..., -1].max() - prices[each])
    layer, start = divmod(int(best[shape][..., -1].argmax()), size)
    boundaries, end = [], size - 1
    while start:
        boundaries.append(start)
        layer, start, end = layer - step, int(earlier_start[shape][layer, start, end]), start
        gains = {each: best[each][layer, start, end] for each in _SHAPES[shape][1]}
        shape = max(gains, key=gains.__getitem__)
    return boundaries[::-1]
