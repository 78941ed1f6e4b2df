"""Vote for features with enough information value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from fs_spark.methods.base import Filter, MethodParams, Selection, beyond_chance

if TYPE_CHECKING:
    from fs_spark.stats.statistics import FeatureStatistics


class IvParams(MethodParams):
    bins: int = Field(10, ge=2, le=200, description="Quantile bins per number.")
    threshold: float = Field(0.02, ge=0, description="Least IV for a vote.")
    monotonic: bool = Field(False, description="Merge a number's bins until its WoE only rises or only falls.")
    alpha: float = Field(0.05, gt=0, le=1, description="Chance of any false vote, over all features.")


def select(statistics: Sequence[FeatureStatistics], params: IvParams) -> Selection:
    iv = np.array([each.iv for each in statistics])
    return Selection((iv >= params.threshold) & beyond_chance(statistics, params.alpha), iv)


IV = Filter("iv", "filter", IvParams, select, "information value", tests_chance=True)
