"""Find two columns that give the target away together, as the principal repaid does beside the amount lent.

A pair is turned into one number in a few plain ways, and that number is judged as a single column would be.
A glance at a few rows sorts out the thousands of pairs, and only the best get the close look.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from fs_spark.config import thresholds
from fs_spark.config.thresholds import CLEAR_ALPHA, FEW_VALUES, FLAG_VALUES, LEAK_ERROR, PAIRS_TRIED, SCREEN_ROWS
from fs_spark.selection.leaks import ClassRule
from fs_spark.stats.binning import Bins, NumberBins, ordinary
from fs_spark.stats.measured import Measured
from fs_spark.stats.rows import Rows, fair_share, place_in_stratum, strata_of

_FEWEST_LEADERS = 3
_ROWS_PER_BIN, _RULE_BINS = 20, (16, 256)


@dataclass(frozen=True)
class _Way:
    words: str
    combine: Callable[[np.ndarray, np.ndarray], np.ndarray]
    compares: bool = False  # it sets an amount against a like one, so neither need show anything alone


def _within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Order the rows by a column of few values, and then by the other."""
    by_group = stats.rankdata(np.nan_to_num(groups, nan=-np.inf), "dense", axis=-1)
    return by_group + stats.rankdata(np.nan_to_num(values, nan=-np.inf), "min", axis=-1) / (values.shape[-1] + 1)


# Signs are left out of ratios and products, or every XOR would be a leak.
_ARITHMETIC = (
    _Way("{} / {}", lambda first, second: np.abs(first / second), compares=True),
    _Way("{} - {}", np.subtract, compares=True),
    _Way("{} + {}", np.add),
    _Way("{} * {}", lambda first, second: np.abs(first * second)),
)
_WITHIN = _Way("{1} within each value of {0}", _within)


@dataclass(frozen=True)
class TellingPair:
    first: int
    second: int
    telling: int  # the one of the two that says more alone
    way: str
    finding: str
    leaks: bool  # else it is only too strong to believe

    def describe(self, names: Sequence[str]) -> str:
        return f"{self.way.format(names[self.first], names[self.second])} {self.finding}"


def telling_pairs(features: Sequence[int], measured: Measured) -> list[TellingPair]:
    """Return at most one pair for each telling half."""
    bins, statistics, sample, classes = measured.plan.bins, measured.statistics, measured.sample, measured.plan.classes
    alike = [(first, second) for first, second, _, _ in measured.pairs]
    if len(features) < 2 or len(sample) < SCREEN_ROWS:
        return []
    by_strength = sorted(
        features, key=lambda feature: (statistics[feature].p_value > CLEAR_ALPHA, -round(statistics[feature].iv, 9))
    )
    strength = {feature: -place for place, feature in enumerate(by_strength)}
    rows = _first_of_each_class(sample, classes, thresholds.PAIR_CLOSE_ROWS)
    rule = ClassRule(sample.target[rows], sample.weight[rows], sample.unit[rows]) if classes else None

    associated = {(min(pair), max(pair)) for pair in alike}
    found: dict[int, TellingPair] = {}
    for first, second, way in _promising(_pairs_to_try(by_strength, alike), measured):
        telling = max(first, second, key=strength.__getitem__)
        if any(half in found and found[half].leaks for half in (first, second)):
            continue
        compared = way.compares and (min(first, second), max(first, second)) in associated
        if not compared and statistics[telling].p_value * len(features) > CLEAR_ALPHA:
            continue  # a pure interaction has no telling half
        combined = _combined(way, *(_as_numbers(sample, half, bins[half], rows) for half in (first, second)))
        verdict = _tells_classes(combined, rule) if rule else _equals_amount(combined, sample.target[rows])
        if verdict and (verdict[1] or telling not in found):
            found[telling] = TellingPair(first, second, telling, way.words, *verdict)
    leaking = {pair.telling for pair in found.values() if pair.leaks}
    return [pair for pair in found.values() if pair.leaks or not leaking & {pair.first, pair.second}]


def _pairs_to_try(by_strength: Sequence[int], alike: Sequence[tuple[int, int]]) -> np.ndarray:
    """Up to 64 features that is every pair. The stronger half comes first."""
    place = {feature: at for at, feature in enumerate(by_strength)}
    leaders = min(len(place), max(_FEWEST_LEADERS, PAIRS_TRIED // len(place) + 2))
    pairs = {(first, second) for first in range(leaders) for second in range(first + 1, len(place))}
    usable = [sorted((place[first], place[second])) for first, second in alike if first in place and second in place]
    pairs.update((first, second) for first, second in usable[:PAIRS_TRIED])
    return np.array(by_strength)[np.array(sorted(pairs))]


def _promising(pairs: np.ndarray, measured: Measured) -> Iterator[tuple[int, int, _Way]]:
    """Yield the pairs and ways that sort a few rows nearly by their target, best first."""
    bins, sample, classes = measured.plan.bins, measured.sample, measured.plan.classes
    rows = _first_of_each_class(sample, classes, thresholds.PAIR_GLANCE_ROWS)
    values = np.zeros((len(bins), len(rows)))
    for feature in np.unique(pairs).tolist():
        values[feature] = _as_numbers(sample, feature, bins[feature], rows)
    is_number = np.array([isinstance(each, NumberBins) for each in bins])
    has_few_values = np.array([each.distinct_bins for each in measured.statistics]) <= np.where(
        is_number, FLAG_VALUES, FEW_VALUES
    )
    either_way = np.vstack([pairs, pairs[:, ::-1]])
    tried = [(way, pairs[is_number[pairs].all(axis=1)]) for way in _ARITHMETIC]
    tried.append((_WITHIN, either_way[has_few_values[either_way[:, 0]]] if classes else pairs[:0]))

    glances: list[tuple[float, int, int, _Way]] = []
    for way, members in tried:
        if len(members):
            first, second = members.T
            disorder = _disorder(_combined(way, values[first], values[second]), sample.target[rows], classes)
            orderly = np.flatnonzero(disorder <= thresholds.PAIR_GLANCE_DISORDER)
            glances += [(disorder[at], int(first[at]), int(second[at]), way) for at in orderly]
    glances.sort(key=lambda glance: glance[0])
    return (glance[1:] for glance in glances[: thresholds.PAIRS_CLOSELY_TRIED])


def _disorder(combined: np.ndarray, target: np.ndarray, classes: int) -> np.ndarray:
    """Sort the rows by each (pairs, rows) number, and compare the steps between neighbours' targets with chance."""
    ranks = target if classes else stats.rankdata(target)
    in_order = ranks[np.argsort(combined, axis=1, kind="stable")]
    steps, by_chance = np.diff(in_order, axis=1), np.subtract.outer(ranks, ranks)
    if classes:
        steps, by_chance = steps != 0, by_chance != 0
    return np.abs(steps).mean(axis=1) / (np.abs(by_chance).mean() or 1.0)


def _tells_classes(combined: np.ndarray, rule: ClassRule) -> tuple[str, bool] | None:
    error = rule.error(rule.cut(combined, int(np.clip(rule.rows / _ROWS_PER_BIN, *_RULE_BINS))))
    if not rule.surely_within(error, thresholds.DOUBTFUL_PAIR_ERROR):
        return None
    return f"tells the target in {1 - error:.1%} of rows", rule.surely_within(error, LEAK_ERROR)


def _equals_amount(combined: np.ndarray, target: np.ndarray) -> tuple[str, bool] | None:
    known = ~np.isnan(combined)
    if known.sum() < max(SCREEN_ROWS, len(known) / 2) or not np.ptp(combined[known]) or not np.ptp(target[known]):
        return None
    correlation = abs(stats.spearmanr(combined[known], target[known])[0])
    if correlation < thresholds.PAIR_IDENTITY_CORRELATION:
        return None
    return f"has a rank correlation of {correlation:.4f} with the target", True


def _combined(way: _Way, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # 0 / 0 is missing, and x / 0 is large
        return np.clip(way.combine(first, second), -1e300, 1e300)


def _as_numbers(sample: Rows, feature: int, bins: Bins, rows: np.ndarray) -> np.ndarray:
    """A level stands as the number of its bin, and a special code as missing."""
    if not isinstance(bins, NumberBins):
        return bins.locate(sample.column(feature).take(rows)).astype(float)
    values = sample.numbers[rows, feature]
    return np.where(ordinary(values, bins.specials), values, np.nan)


def _first_of_each_class(sample: Rows, classes: int, most: int) -> np.ndarray:
    """The sample is in the order of a hash, so these are a random sample, with rare classes whole."""
    strata = strata_of(sample.target, classes)
    return np.flatnonzero(place_in_stratum(strata, np.arange(len(sample))) < fair_share(np.bincount(strata), most))
