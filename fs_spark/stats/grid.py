"""The fine bins that optimal ones are merged from. Their edges are round numbers, and every row is counted in them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Decimal

import numpy as np

from fs_spark.config.thresholds import FINE_BINS, FINE_BINS_IN_ALL
from fs_spark.inputs.columns import Features, Ids, at_precision
from fs_spark.stats.binning import Distribution, NumberBins
from fs_spark.stats.many_levels import ManyLevels
from fs_spark.stats.optimal import BinRules
from fs_spark.stats.pairs import Pairs
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.rows import Rows

Edges = dict[int, tuple[float, ...]]  # by feature


@dataclass(frozen=True, eq=False)
class Grid:
    plan: ScanPlan  # with nothing to sum but the bins

    @classmethod
    def of(cls, plan: ScanPlan, edges: Edges) -> Grid:
        numbers = [
            NumberBins(np.array(edges[feature], float), bins.specials) if feature in edges else bins
            for feature, bins in enumerate(plan.number_bins)
        ]
        sizes = [each.size for each in numbers] + [each.size for each in plan.level_bins]
        no_pairs = Pairs.of(np.empty((0, 2), np.intp), len(numbers), sizes)
        no_effects = ManyLevels({}, frozenset(), plan.many_levels.blocks)
        return cls(replace(plan, number_bins=numbers, pairs=no_pairs, ranks=None, many_levels=no_effects))

    @property
    def row_bytes(self) -> int:
        return 2 * len(self.plan.bins)

    def pack(self, rows: Rows) -> Rows:
        """Put each value's fine bin in its place."""
        located = [bins.locate(rows.column(feature)).astype(np.uint16) for feature, bins in enumerate(self.plan.bins)]
        return replace(rows, numbers=np.column_stack(located), texts=rows.texts[:0])


def place_edges(probe: Rows, features: Features, plan: ScanPlan, wanted: Ids) -> Edges:
    edges, bins = {}, min(FINE_BINS, FINE_BINS_IN_ALL // max(len(features.numbers), 1))
    for feature in (each for each in wanted if each < len(features.numbers)):
        distribution = Distribution.of(probe.column(feature), probe.weight, plan.number_bins[feature].specials)
        edges[feature] = round_edges(distribution, bins, features.is_float32(feature))
    return edges


def with_cuts(edges: Edges, features: Features, rules: Mapping[int, BinRules]) -> Edges:
    """A cut that is an edge already changes nothing, so that the table need not be counted again."""
    return {
        feature: tuple(sorted({*own, *edges_by_hand(rules[feature], features.is_float32(feature))}))
        for feature, own in edges.items()
    }


def edges_by_hand(rules: BinRules, float32: bool) -> list[float]:
    return [at_precision(cut, float32) for cut in rules.cuts or () if isinstance(cut, float)]


def round_edges(distribution: Distribution, bins: int, float32: bool) -> tuple[float, ...]:
    """Cut each small share of the rows at its roundest number. A common value can be cut off on both sides."""
    values = distribution.values
    if len(values) > bins:
        marks = np.searchsorted(values, distribution.quantiles(np.arange(bins + 1) / bins))
        common = np.flatnonzero(distribution.mass >= 2 * distribution.mass.sum() / bins)
        values = values[np.unique(np.r_[marks, np.maximum(common - 1, 0), len(values) - 1])]
    printed = [as_printed(value, float32) for value in values.tolist()]
    return tuple(sorted({at_precision(cut, float32) for cut in map(_roundest, printed, printed[1:])}))


def as_printed(value: float, float32: bool) -> Decimal:
    return Decimal(str(np.float32(value)) if float32 else repr(value))


def digits_of(edge: float, float32: bool) -> float:
    """Count the significant digits after the first. A closing 5 counts half, and those after the third fivefold."""
    digits = as_printed(edge, float32).normalize().as_tuple().digits
    return max(len(digits) - 1 - (digits[-1] == 5) / 2, 0.0) + 4 * max(len(digits) - 3, 0)


def _roundest(low: Decimal, high: Decimal) -> float:
    """Return the number with the fewest digits from `low` up to, but not at, `high`."""
    if low <= 0 < high:
        return 0.0
    for power in range(max(abs(low), abs(high)).adjusted(), -400, -1):
        for step in (Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1)):
            cut = (low / step).to_integral_value(ROUND_CEILING) * step
            if cut < high:
                return float(cut)
    return float(low)
