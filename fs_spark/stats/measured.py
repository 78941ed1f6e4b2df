"""All that the selection needs to know of the table."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fs_spark.inputs.columns import Features, Ids, Target
from fs_spark.stats.association import variance_inflation
from fs_spark.stats.binning import NumberBins, ordinary
from fs_spark.stats.dependence import DesignEffect
from fs_spark.stats.drift import PeriodDrift, drift_by_period
from fs_spark.stats.many_levels import LevelEffects
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.rows import Rows
from fs_spark.stats.statistics import FeatureStatistics, conclude, row_weights
from fs_spark.stats.tally import Tally

_MOST_VIF_FEATURES = 1_000


@dataclass(frozen=True, eq=False)
class Measured:
    """Lists have a place for each feature id."""

    features: Features
    target: Target
    plan: ScanPlan
    tally: Tally
    sample: Rows  # of the training rows, with their own values
    statistics: list[FeatureStatistics]
    level_effects: dict[int, LevelEffects]
    drifts: list[list[PeriodDrift]]
    pairs: list[tuple[int, int, float, str]]  # two features, their association and its kind

    @property
    def training_rows(self) -> int:
        return int(self.tally.rows[0].sum())

    @cached_property
    def row_weight(self) -> np.ndarray:
        return row_weights(self.plan, self.tally)

    @property
    def held_periods(self) -> list[bool]:
        """Most of their rows are in the hold-out."""
        return (self.tally.period_rows[1] > self.tally.period_rows[0]).tolist()


def measure(
    features: Features, target: Target, plan: ScanPlan, tally: Tally, sample: Rows, monotonic: bool
) -> Measured:
    effects = plan.many_levels.conclude(tally.level_sums)
    statistics = conclude(plan, tally, sample, effects, monotonic)
    drifts = list(drifts_of(plan, tally, sample, statistics, range(len(statistics))).values())
    pairs = list(plan.pairs.conclude(tally.numeric_pairs, tally.other_pairs, "spearman" if plan.ranks else "pearson"))
    return Measured(features, target, plan, tally, sample, statistics, effects, drifts, pairs)


def drifts_of(
    plan: ScanPlan, tally: Tally, sample: Rows, statistics: list[FeatureStatistics], features: Iterable[int]
) -> dict[int, list[PeriodDrift]]:
    if not plan.periods:
        return {feature: [] for feature in features}
    row_weight = DesignEffect.of(sample, plan.outcome.stratum(sample.target)).most
    return {each: drift_by_period(statistics[each], tally.by_period[plan.span(each)], row_weight) for each in features}


def vifs(measured: Measured, features: Ids) -> dict[int, float]:
    """Work on the sample; a category stands in as its levels' mean target, as it would in a scorecard."""
    if not 0 < len(features) <= _MOST_VIF_FEATURES:
        return {}
    sample, plan, columns = measured.sample, measured.plan, []
    outcome = sample.target == plan.classes - 1 if plan.classes else sample.target
    for feature in features:
        values, bins = sample.column(feature), plan.bins[feature]
        if isinstance(bins, NumberBins):
            centred = (values - plan.centre[feature]) / plan.scale[feature]
            columns.append(np.where(ordinary(values, bins.specials), centred, np.nan))
        else:
            levels = bins.locate(values)
            columns.append(
                np.bincount(levels, sample.weight * outcome)[levels] / np.bincount(levels, sample.weight)[levels]
            )
    return dict(zip(features, variance_inflation(np.column_stack(columns), sample.weight).tolist(), strict=True))
