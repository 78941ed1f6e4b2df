"""Test each candidate and each decoy against chance, alone and in pairs, and make the first cut of a wide table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from fs_spark.config.thresholds import CLEAR_ALPHA, INTERACTION_ALPHA, PAIR_PENALTY, PAIR_TEST_CELLS, PAIR_TEST_PRODUCTS
from fs_spark.inputs.columns import Ids
from fs_spark.stats.chance import any_beyond_chance, local_fdr_bar
from fs_spark.stats.codebook import Codebook
from fs_spark.stats.decoys import Decoys, measure_decoys
from fs_spark.stats.interactions import best_interactions
from fs_spark.stats.measured import Measured
from fs_spark.stats.sample import Sample
from fs_spark.stats.seeds import derive_seed
from fs_spark.stats.statistics import FeatureStatistics


@dataclass(frozen=True, eq=False)
class Significance:
    """Arrays and `statistics` have a place for each feature id."""

    tested: list[int]
    statistics: list[FeatureStatistics]
    paired: np.ndarray  # the p-value with its best partner, which allows for the search
    partner: np.ndarray

    @cached_property
    def alone(self) -> np.ndarray:
        return np.array([each.p_value for each in self.statistics])

    @cached_property
    def iv(self) -> np.ndarray:
        # Sums merged in another order differ in their last digits, which must not decide a tie.
        return np.array([each.iv for each in self.statistics]).round(10)

    @cached_property
    def p_values(self) -> np.ndarray:
        return np.minimum(self.alone, PAIR_PENALTY * self.paired)

    @property
    def clear_bar(self) -> float:
        """A p-value below this is plainly real, however many features were tried."""
        return CLEAR_ALPHA / max(len(self.tested), 1)

    def bar(self, odds: float) -> float:
        return local_fdr_bar(self.p_values[self.tested], odds)

    @property
    def only_in_pairs(self) -> np.ndarray:
        return (self.alone > self.clear_bar) & (self.paired * len(self.tested) < INTERACTION_ALPHA)

    @property
    def any_signal(self) -> bool:
        return any_beyond_chance(self.alone[self.tested]) or any_beyond_chance(self.paired[self.tested])


def find_significance(measured: Measured, pool: Sample, features: Ids, seed: int) -> Significance:
    if not features:
        return Significance([], measured.statistics, *_without_partners(len(measured.statistics)))
    return _with_pairs(measured.statistics, _rows_to_test(pool, seed).select(features), measured)


def find_significance_of_decoys(measured: Measured, codebook: Codebook, decoys: Decoys, features: Ids) -> Significance:
    sample = decoys.instead_of(_rows_to_test(decoys.pool, decoys.seed), features)
    return _with_pairs(measure_decoys(sample, measured, codebook), sample, measured)


def first_cut(significance: Significance, most: int, kept: Ids = ()) -> Ids:
    """Return the features that the models see: the best alone and the best in pairs, in turn."""
    tested = significance.tested
    log_p = np.log(significance.alone[tested] + 1e-300).round(6)
    place_alone = np.lexsort((-significance.iv[tested], log_p)).argsort()
    place_paired = rankdata(significance.paired[tested], "ordinal") - 1
    interacts = significance.paired[tested] < INTERACTION_ALPHA
    place = np.where(interacts, np.minimum(place_alone, place_paired), place_alone)
    beyond = {tested[at] for at in np.lexsort((place_alone, place))[most:]} - set(kept)
    return tuple(feature for feature in tested if feature not in beyond)


def _rows_to_test(pool: Sample, seed: int) -> Sample:
    rows = min(PAIR_TEST_CELLS // pool.width, PAIR_TEST_PRODUCTS // pool.width**2)
    return pool.subsample(derive_seed(seed, "pairs"), rows)


def _without_partners(features: int) -> tuple[np.ndarray, np.ndarray]:
    return np.ones(features), np.arange(features)


def _with_pairs(statistics: list[FeatureStatistics], sample: Sample, measured: Measured) -> Significance:
    """A category of many levels has no partner: the size of its out-of-fold effect tells the time, if blocks do."""
    paired, partner = _without_partners(len(statistics))
    pairable = [feature for feature in sample.features if feature not in measured.level_effects]
    if pairable:
        best, paired[pairable] = best_interactions(sample.select(pairable))
        partner[pairable] = np.take(pairable, best)
    return Significance(list(sample.features), statistics, paired, partner)
