"""All that the selection needs to know of the table."""

from dataclasses import dataclass

import numpy as np

from fs_spark.inputs.columns import Features, Ids, Target
from fs_spark.stats.association import variance_inflation
from fs_spark.stats.binning import NumberBins, ordinary
from fs_spark.stats.dependence import DesignEffect
from fs_spark.stats.drift import PeriodDrift, drift_by_period
from fs_spark.stats.many_levels import LevelEffects
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.rows import Rows
from fs_spark.stats.statistics import FeatureStatistics, conclude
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

    @property
    def held_periods(self) -> list[bool]:
        """Most of their rows are in the hold-out."""
        return (self.tally.period_rows[1] > self.tally.period_rows[0]).tolist()


def measure(
    features: Features, target: Target, plan: ScanPlan, tally: Tally, sample: Rows, monotonic: bool
) -> Measured:
    effects = plan.many_levels.conclude(tally.level_sums)
    statistics = conclude(plan, tally, sample, effects, monotonic)
    row_weight = DesignEffect.of(sample, plan.outcome.stratum(sample.target)).most
    drifts = [
        drift_by_period(each, tally.by_period[plan.span(feature)], row_weight) if plan.periods else []
        for feature, each in enumerate(statistics)
    ]
    pairs = list(plan.pairs.conclude(tally.numeric_pairs, tally.other_pairs, "spearman" if plan.ranks else "pearson"))
    return Measured(features, target, plan, tally, sample, statistics, effects, drifts, pairs)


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
