"""All that the selection needs to know of the table."""

from dataclasses import dataclass

import numpy as np

from fs_spark.inputs.columns import Features, Ids, Target
from fs_spark.stats.association import variance_inflation
from fs_spark.stats.binning import NumberBins, ordinary
from fs_spark.stats.drift import PeriodDrift, drift_by_period
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.rows import Rows
from fs_spark.stats.statistics import FeatureStatistics, conclude, design_effect
from fs_spark.stats.tally import Tally

_MOST_VIF_FEATURES = 1_000


@dataclass(frozen=True, eq=False)
class Measured:
    """Lists have a place for each feature id."""

    features: Features
    target: Target
    plan: ScanPlan
    pool: Rows
    training_rows: int
    statistics: list[FeatureStatistics]
    drifts: list[list[PeriodDrift]]
    held_periods: list[bool]  # most of their rows are in the hold-out
    pairs: list[tuple[int, int, float, str]]  # two features, their association and its kind


def measure(features: Features, target: Target, plan: ScanPlan, tally: Tally, pool: Rows, monotonic: bool) -> Measured:
    statistics = conclude(plan, tally, pool, monotonic)
    row_weight = design_effect(pool, plan.stratum(pool.target))
    drifts = [drift_by_period(each, row_weight) if plan.periods else [] for each in statistics]
    held_periods = (tally.period_rows[1] > tally.period_rows[0]).tolist()
    pairs = list(plan.pairs.conclude(tally.numeric_pairs, tally.other_pairs, "spearman" if plan.ranks else "pearson"))
    return Measured(features, target, plan, pool, int(tally.rows[0].sum()), statistics, drifts, held_periods, pairs)


def vifs(measured: Measured, features: Ids) -> dict[int, float]:
    """Work on the pool; a category stands in as its levels' mean target, as it would in a scorecard."""
    if not 0 < len(features) <= _MOST_VIF_FEATURES:
        return {}
    pool, plan, columns = measured.pool, measured.plan, []
    outcome = pool.target == plan.classes - 1 if plan.classes else pool.target
    for feature in features:
        values, bins = pool.column(feature), plan.bins[feature]
        if isinstance(bins, NumberBins):
            centred = (values - plan.centre[feature]) / plan.scale[feature]
            columns.append(np.where(ordinary(values, bins.specials), centred, np.nan))
        else:
            levels = bins.locate(values)
            columns.append(
                np.bincount(levels, pool.weight * outcome)[levels] / np.bincount(levels, pool.weight)[levels]
            )
    return dict(zip(features, variance_inflation(np.column_stack(columns), pool.weight).tolist(), strict=True))
