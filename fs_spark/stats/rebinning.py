"""Give features the bins that the `binning` rules ask for, from every row's counts in the fine ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fs_spark.config.thresholds import FEW_EVENTS
from fs_spark.errors import ConfigError, did_you_mean, list_problems
from fs_spark.inputs.columns import Features
from fs_spark.stats.binning import LevelBins, NumberBins
from fs_spark.stats.grid import as_printed, digits_of, edges_by_hand
from fs_spark.stats.measured import Measured, drifts_of
from fs_spark.stats.optimal import BinRules, best_boundaries
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.statistics import Bin, FeatureStatistics, merge_kept, reserved_bins, target_means
from fs_spark.stats.tally import Tally
from fs_spark.stats.woe import credibility, merge, weight_of_evidence

_LEVELS_IN_LABEL = 12


class Grouping(NamedTuple):
    bins: list[Bin]
    groups: np.ndarray  # the bin that each fine one goes to; -1 for none
    trust: np.ndarray | float = 1.0  # the share of each bin's WoE that is signal


def check_rules(rules: Mapping[int, BinRules], features: Features, plan: ScanPlan) -> None:
    problems = []
    for feature, own in rules.items():
        bins, name = plan.bins[feature], features.names[feature]
        groups = [each for each in own.cuts or () if isinstance(each, tuple)]
        if isinstance(bins, NumberBins):
            problems += [f"{name!r} is a number, so it takes edges; or list it under `categorical`"] * bool(groups)
        elif own.cuts and not groups:
            problems.append(f"{name!r} is a category, so it takes groups of levels, such as [[a, b], [c]]")
        else:
            levels = [level for group in groups for level in group]
            places = bins.locate(pa.array(levels, pa.string())).tolist()
            for at, (level, place) in enumerate(zip(levels, places, strict=True)):
                if place in (0, bins.size - 1):
                    problems.append(f"{name!r} has no level {level!r} in training{did_you_mean(level, bins.levels)}")
                elif place in places[:at]:
                    problems.append(f"{name!r} has the level {level!r} twice")
    if problems:
        raise ConfigError(list_problems([f"binning.cuts: {problem}" for problem in problems]))


def cut_searches(
    measured: Measured, fine: ScanPlan, tally: Tally, rules: Mapping[int, BinRules]
) -> dict[int, Callable[[], list[float]]]:
    """Return a search for each number that is not cut by hand. They hold only counts, and can run anywhere."""
    searches: dict[int, Callable[[], list[float]]] = {}
    for feature, own in rules.items():
        if isinstance(bins := fine.bins[feature], NumberBins) and own.cuts is None:
            counts, rows = tally.counts[fine.span(feature)], measured.statistics[feature].independent_rows
            searches[feature] = partial(_best_cuts, bins, counts, rows, own, measured.features.is_float32(feature))
    return searches


def _best_cuts(bins: NumberBins, counts: np.ndarray, rows: np.ndarray, rules: BinRules, float32: bool) -> list[float]:
    ordinary, digits = (
        counts[bins.first_interval :],
        np.array([digits_of(edge, float32) for edge in bins.edges.tolist()]),
    )
    return [float(bins.edges[each - 1]) for each in best_boundaries(ordinary, counts.sum(axis=0), rows, digits, rules)]


def rebin(
    measured: Measured, fine: ScanPlan, tally: Tally, rules: Mapping[int, BinRules], found: Mapping[int, list[float]]
) -> Measured:
    """The p-values stay those of the plain bins, which no search has chosen."""
    statistics = list(measured.statistics)
    for feature, own in rules.items():
        bins, plain, span = fine.bins[feature], statistics[feature], fine.span(feature)
        counts = tally.counts[span]
        if isinstance(bins, NumberBins):
            cuts = found[feature] if own.cuts is None else edges_by_hand(own, measured.features.is_float32(feature))
            grouping = _group_intervals(bins, counts, cuts, measured.features, feature)
        elif own.cuts is not None:
            grouping = _group_by_hand(bins, counts, own)
        else:
            grouping = _group_levels(bins, plain, own, measured, feature)
        merged = merge_kept(counts, grouping.groups)
        woe, bin_iv = weight_of_evidence(merged, measured.row_weight)
        thin = _trust_in_thin_bins(grouping.bins, merged, measured.row_weight, own.min_share)
        is_pure = (merged > 0).sum(axis=1) == 1  # its plain IV would rest on the half row that smoothing adds
        statistics[feature] = replace(
            plain,
            bins=grouping.bins,
            groups=grouping.groups,
            counts=merged,
            target_mean=target_means(fine, merged, grouping.groups, tally.target_sums[..., span]),
            woe=woe * (grouping.trust * thin)[:, None] + 0.0,
            bin_iv=bin_iv * grouping.trust * np.where(is_pure, thin, 1.0),
        )
    drifts = dict(enumerate(measured.drifts)) | drifts_of(fine, tally, measured.sample, statistics, rules)
    return replace(measured, statistics=statistics, drifts=list(drifts.values()))


def _trust_in_thin_bins(bins: list[Bin], counts: np.ndarray, row_weight: np.ndarray, min_share: float) -> np.ndarray:
    """A bin that `min_share` does not protect earns its full WoE once it has, or should have, enough rare rows."""
    rows = counts / row_weight
    sides = np.column_stack([rows[:, :-1].sum(axis=1), rows[:, -1]])
    rare = sides[:, sides.sum(axis=0).argmin()]
    expected = sides.sum(axis=1) * rare.sum() / sides.sum()
    exposed = np.array([not each.is_ordinary for each in bins]) | (counts.sum(axis=1) < min_share * counts.sum())
    return np.where(exposed, np.minimum(1, np.maximum(rare, expected) / FEW_EVENTS), 1.0)


def _group_intervals(
    bins: NumberBins, counts: np.ndarray, cuts: list[float], features: Features, feature: int
) -> Grouping:
    first, float32 = bins.first_interval, features.is_float32(feature)
    occupied = counts[:first].sum(axis=1) > 0
    labels = [each for each, has_rows in zip(reserved_bins(bins), occupied, strict=True) if has_rows]
    groups = np.r_[np.where(occupied, np.cumsum(occupied) - 1, -1), np.full(len(counts) - first, -1)]
    if not counts[first:].any():
        return Grouping(labels, groups)
    within = np.searchsorted(np.array(cuts), np.append(bins.edges, np.inf))
    intervals = [_interval(*ends, float32) for ends in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True)]
    for interval, rows in zip(intervals, merge(counts[first:], within), strict=True):
        if not rows.any():
            raise ConfigError(f"binning.cuts: no training row has {features.names[feature]!r} in {interval.label}")
    groups[first:] = within + len(labels)
    return Grouping([*labels, *intervals], groups)


def _interval(lower: float, upper: float, float32: bool) -> Bin:
    left, right = (f"{float(as_printed(edge, float32)):.15g}" for edge in (lower, upper))
    return Bin("interval", f"({left}, {right}{']' if upper < np.inf else ')'}", lower, upper)


def _group_by_hand(bins: LevelBins, counts: np.ndarray, rules: BinRules) -> Grouping:
    """The levels that no group names share a bin."""
    members = [bins.locate(pa.array(group, pa.string())).tolist() for group in rules.cuts or ()]
    unnamed = set(range(1, bins.size)) - {place for group in members for place in group}
    has_others = bool(counts[sorted(unnamed)].any())
    return _as_grouping(bins, bool(counts[0].any()), members + [[]] * has_others, len(members) if has_others else -1)


def _group_levels(
    bins: LevelBins, plain: FeatureStatistics, rules: BinRules, measured: Measured, feature: int
) -> Grouping:
    """Order the levels by their rate, and cut that order. Those whose rate is mostly luck stand as one."""
    trust, own_place = np.ones(len(plain.bins)), np.array([each.kind == "level" for each in plain.bins])
    ordinary = np.array([each.is_ordinary for each in plain.bins])
    if feature in measured.plan.repetition:
        share, safe = credibility(plain.counts / (measured.row_weight * measured.plan.repetition[feature]))
        own_place &= safe
        trust[own_place] = share[own_place]
    pooled = np.flatnonzero(ordinary & ~own_place)
    items = [[each] for each in np.flatnonzero(own_place)] + [list(pooled)] * bool(len(pooled))
    if not items:
        return Grouping(plain.bins, plain.groups)

    counts = np.array([plain.counts[item].sum(axis=0) for item in items])
    order = np.argsort((counts[:, -1] / counts.sum(axis=1)).round(12), kind="stable")
    totals, rising = plain.counts.sum(axis=0), replace(rules, trend="rising")
    boundaries = best_boundaries(counts[order], totals, plain.independent_rows, np.zeros(len(order) - 1), rising)
    group_of = np.searchsorted(boundaries, np.arange(len(order)), side="right")

    # As the plain bins of each group.
    grouped = [[each for at in order[group_of == group] for each in items[at]] for group in range(group_of[-1] + 1)]
    place_of = dict(zip(plain.groups.tolist(), range(bins.size), strict=True))
    members = [sorted(place_of[each] for each in group if own_place[each]) for group in grouped]
    others = next((at for at, group in enumerate(grouped) if not own_place[group].all()), -1)
    has_missing, sizes = not ordinary[0], plain.counts.sum(axis=1)
    trusts = [1.0] * has_missing + [float(np.average(trust[group], weights=sizes[group])) for group in grouped]
    return _as_grouping(bins, has_missing, members, others)._replace(trust=np.array(trusts))


def _as_grouping(bins: LevelBins, has_missing: bool, members: Sequence[list[int]], others: int) -> Grouping:
    """`members` has each group's places in `bins`. The group `others`, if any, takes all remaining levels too."""
    labels = [Bin("missing", "missing")] * has_missing
    groups = np.full(bins.size, others + has_missing if others >= 0 else -1)
    groups[0] = 0 if has_missing else -1
    for number, places in enumerate(members):
        groups[places] = len(labels)
        levels = [bins.spellings[place - 1][0] for place in places]
        spellings = [each for place in places for each in bins.spellings[place - 1]]
        words = levels[:_LEVELS_IN_LABEL]
        if number == others:
            words.append("other levels")
        elif len(levels) > len(words):
            words.append(f"{len(levels) - len(words)} more")
        level = levels[0] if len(levels) == 1 and number != others else None
        kind = "other" if number == others else "level"
        labels.append(Bin(kind, ", ".join(words), None, None, level, spellings or None, levels or None))
    return Grouping(labels, groups)
