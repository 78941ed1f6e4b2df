"""Vote for features that are correlated with the target, by the measure that fits the two types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from fs_spark.config.params import Params
from fs_spark.config.thresholds import RARE_EVENT_SHARE
from fs_spark.methods.base import Filter, MethodParams, Selection, beyond_chance

if TYPE_CHECKING:
    from fs_spark.stats.statistics import FeatureStatistics


class Thresholds(Params):
    pearson: float = Field(0.05, ge=0, le=1, description="Least size for a number and a regression target.")
    point_biserial: float = Field(0.05, ge=0, le=1, description="Least size for a number and a binary target.")
    spearman: float = Field(0.05, ge=0, le=1, description="Least size in place of those two, with `spearman`.")
    cramers_v: float = Field(0.05, ge=0, le=1, description="Least size for a category and classes.")
    correlation_ratio: float = Field(0.05, ge=0, le=1, description="Least size for the two mixed cases left.")


class CorrelationParams(MethodParams):
    thresholds: Thresholds = Thresholds()
    spearman: bool = Field(False, description="Correlate the ranks of numbers, not their values.")
    alpha: float = Field(0.05, gt=0, le=1, description="Chance of any false vote, over all features.")
    pair_threshold: float = Field(0.7, ge=0, le=1, description="Least association of a pair in `correlations`.")


def select(statistics: Sequence[FeatureStatistics], params: CorrelationParams) -> Selection:
    size = np.nan_to_num(np.abs([each.correlation for each in statistics]))
    needed = np.array([getattr(params.thresholds, each.correlation_kind) * _reach(each) for each in statistics])
    return Selection((size >= needed) & (size > 0) & beyond_chance(statistics, params.alpha), size)


def _reach(statistics: FeatureStatistics) -> float:
    """The same difference between the classes gives a correlation in proportion to the target's standard deviation."""
    shares = statistics.counts.sum(axis=0) / statistics.counts.sum()
    return float(min(1.0, np.sqrt(shares @ (1 - shares) / (2 * RARE_EVENT_SHARE * (1 - RARE_EVENT_SHARE)))))


CORRELATION = Filter("correlation", "filter", CorrelationParams, select, "absolute correlation", tests_chance=True)
