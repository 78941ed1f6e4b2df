"""What a method is, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from fs_spark.config.params import Params
from fs_spark.stats.sample import Sample

if TYPE_CHECKING:
    from fs_spark.stats.statistics import FeatureStatistics

Family = Literal["filter", "linear", "tree"]
Scoring = Literal["auto", "auc", "average_precision", "log_loss", "f1", "accuracy", "r2", "rmse", "mae"]
_REGRESSION_SCORING = ("r2", "rmse", "mae")


class MethodParams(Params):
    @property
    def libraries(self) -> tuple[str, ...]:
        """The modules that it imports only when it runs."""
        return ()

    def problems(self, classes: int, width: int) -> list[str]:
        """Say what would keep the method from running on such a table, each fault led by its key."""
        return []


@dataclass(frozen=True)
class Detail:
    """A figure behind a verdict, kept for the report: a coefficient, a point of a curve, an importance history."""

    kind: str
    feature: int | None = None
    term: str | None = None
    size: int | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    history: list[float] | None = None


@dataclass(frozen=True)
class Selection:
    """One fit's verdict on each feature that it was given."""

    picked: np.ndarray
    score: np.ndarray  # higher is more important
    undecided: np.ndarray | None = None
    details: list[Detail] = field(default_factory=list)


@dataclass(frozen=True)
class Voter:
    name: str
    family: Family  # each family weighs the same in the vote, however many methods it has
    params: type[MethodParams]
    select: Callable[..., Selection]
    score_name: str
    tests_chance: bool  # its vote alone shows that a feature is relevant
    by_default: bool = True  # it votes unless `methods` is set


@dataclass(frozen=True)
class Filter(Voter):
    """Judges the statistics of every training row, once, on the driver."""

    select: Callable[[Sequence[FeatureStatistics], Any], Selection]


class SelectOnSample(Protocol):
    def __call__(self, sample: Sample, params: Any, *, seed: int, threads: int) -> Selection: ...


@dataclass(frozen=True)
class Method(Voter):
    """Runs on a sample, once for each replicate, as a Spark task."""

    select: SelectOnSample
    cost: float = 0.0  # rough, beside the others: slow tasks start first


def beyond_chance(statistics: Sequence[FeatureStatistics], alpha: float) -> np.ndarray:
    """Mark the features whose bins differ by more than the luckiest of this many would."""
    return np.array([each.p_value for each in statistics]) * len(statistics) <= alpha


def scoring_problems(scoring: str, classes: int) -> list[str]:
    if scoring == "auto" or (scoring in _REGRESSION_SCORING) != bool(classes):
        return []
    return [f"scoring: {scoring!r} does not fit a {'class' if classes else 'regression'} target; try 'auto'"]


def mask_of(features: Any, width: int) -> np.ndarray:
    return np.isin(np.arange(width), features)
