"""Test each candidate against chance, alone and with its best partner, and make the first cut of a wide table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from fs_spark.config.thresholds import CLEAR_ALPHA, INTERACTION_ALPHA
from fs_spark.inputs.columns import Ids
from fs_spark.selection.candidates import Candidates, Verdict, Verdicts
from fs_spark.stats.chance import any_beyond_chance, local_fdr_cutoff
from fs_spark.stats.interactions import best_interactions
from fs_spark.stats.measured import Measured
from fs_spark.stats.sample import Sample
from fs_spark.stats.seeds import derive_seed

_CUT = Verdict("cut", "Dropped at the first cut of a wide table: other features are stronger, alone or in pairs.")


@dataclass(frozen=True, eq=False)
class Significance:
    """Arrays have a place for each feature id."""

    tested: list[int]
    alone: np.ndarray  # p-values
    paired: np.ndarray
    partner: np.ndarray
    iv: np.ndarray

    @cached_property
    def p_values(self) -> np.ndarray:
        """The better of the two, allowing for the many more pairs than features."""
        return np.minimum(self.alone, self.paired * len(self.tested))

    @cached_property
    def cutoff(self) -> float:
        """Below this p-value a feature is likelier real than lucky."""
        return local_fdr_cutoff(self.alone[self.tested])

    @property
    def only_in_pairs(self) -> np.ndarray:
        return (self.alone * len(self.tested) > CLEAR_ALPHA) & (self.paired * len(self.tested) < INTERACTION_ALPHA)

    @property
    def significant(self) -> np.ndarray:
        return np.minimum(self.alone, self.paired) * len(self.tested) < INTERACTION_ALPHA

    @property
    def any_signal(self) -> bool:
        return any_beyond_chance(self.alone[self.tested]) or any_beyond_chance(self.paired[self.tested])


def find_significance(measured: Measured, sample: Sample, most_rows: int, seed: int) -> Significance:
    alone, iv = np.array([(each.p_value, each.iv) for each in measured.statistics]).T
    tested, paired, partner = list(sample.features), np.ones(len(alone)), np.arange(len(alone))
    best, paired[tested] = best_interactions(sample.subsample(derive_seed(seed, "pairs"), most_rows))
    partner[tested] = np.take(tested, best)
    return Significance(tested, alone, paired, partner, iv)


def first_cut(candidates: Candidates, significance: Significance, most: int) -> tuple[Ids, Verdicts]:
    """Return the features that the models see: the best alone and the best in pairs, in turn."""
    tested = significance.tested
    # Sums merged in another order differ in their last digits, which must not decide a tie.
    log_p, iv = np.log(significance.alone[tested] + 1e-300).round(6), significance.iv[tested].round(10)
    place_alone = np.lexsort((-iv, log_p)).argsort()
    place_paired = rankdata(significance.paired[tested], "ordinal") - 1
    interacts = significance.paired[tested] < INTERACTION_ALPHA
    place = np.where(interacts, np.minimum(place_alone, place_paired), place_alone)
    beyond = [tested[at] for at in np.lexsort((place_alone, place))[most:]]
    verdicts = {feature: _CUT for feature in beyond if feature not in candidates.kept}
    return tuple(feature for feature in tested if feature not in verdicts), verdicts
