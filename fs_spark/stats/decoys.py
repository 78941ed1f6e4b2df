"""A shuffled copy of each feature. Whatever a decoy achieves is luck."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fs_spark.inputs.columns import Ids
from fs_spark.stats.association import contingency, cramers_v
from fs_spark.stats.binning import NumberBins
from fs_spark.stats.codebook import Codebook
from fs_spark.stats.design import coarse_bins
from fs_spark.stats.measured import Measured
from fs_spark.stats.sample import Sample, decoy_id
from fs_spark.stats.seeds import derive_seed
from fs_spark.stats.statistics import FeatureStatistics
from fs_spark.stats.woe import chance_p_value, weight_of_evidence

_EFFECT_BINS = 10


@dataclass(frozen=True)
class Decoys:
    """A row has the same decoys in every sample, so a lucky decoy is lucky throughout, as a lucky feature is."""

    pool: Sample
    seed: int
    donors: np.ndarray  # for each row of the pool, the row whose features are its decoys

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decoys) and (self.pool, self.seed) == (other.pool, other.seed)

    @classmethod
    def of(cls, pool: Sample, seed: int) -> Decoys:
        return cls(pool, seed, pool.shuffled_rows(np.random.default_rng(derive_seed(seed, "decoys"))))

    def instead_of(self, sample: Sample, features: Ids) -> Sample:
        """Return the same rows with these features' decoys, under the features' own ids."""
        donated = self.pool.take(self.donors[sample.row]).select(features)
        return replace(sample, codes=donated.codes, codings=donated.codings, features=features)

    def beside(self, sample: Sample, features: Ids) -> Sample:
        """Add these features' decoys as the last columns."""
        decoys = self.instead_of(sample, features)
        codes, codings = np.hstack([sample.codes, decoys.codes]), sample.codings + decoys.codings
        return replace(sample, codes=codes, codings=codings, features=(*sample.features, *map(decoy_id, features)))


def measure_decoys(decoys: Sample, measured: Measured, codebook: Codebook) -> list[FeatureStatistics]:
    """Give each decoy what the filters judge: its table of bins, and the IV, association and p-value of that."""
    outcome, weight, statistics = measured.plan.outcome, decoys.population_weight, list(measured.statistics)
    strata = (
        decoys.strata if outcome.classes else np.searchsorted(outcome.for_models(np.array(outcome.cuts)), decoys.target)
    )
    totals = np.maximum(np.bincount(strata, weight, outcome.strata), 1e-300)
    rows_here = totals**2 / np.maximum(np.bincount(strata, weight**2, outcome.strata), 1e-300)
    for feature, coding, codes in zip(decoys.features, decoys.codings, decoys.by_column(), strict=True):
        bins, original = measured.plan.bins[feature], measured.statistics[feature]
        by_code = contingency(codes, strata, weight, (coding.size, outcome.strata))
        if feature in measured.level_effects:
            within, first_ordered = coarse_bins(coding, by_code.sum(axis=1), _EFFECT_BINS), 0
        else:
            within = codebook.codes[feature].within(bins)
            first_ordered = bins.first_interval if isinstance(bins, NumberBins) else bins.size
        occupied = np.unique(within[by_code.any(axis=1)])
        counts = (within == occupied[:, None]) @ by_code
        independent = counts / totals * np.minimum(rows_here, original.independent_rows)
        statistics[feature] = replace(
            original,
            counts=counts,
            bin_iv=weight_of_evidence(counts, totals / np.maximum(rows_here, 1))[1],
            correlation=cramers_v(counts),
            p_value=chance_p_value(independent, occupied >= first_ordered, not outcome.classes),
        )
    return statistics
