"""Logistic regression on WoE. Rows are held as their bins, and become numbers a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from fs_spark.config.thresholds import PLAIN_DESIGN_EFFECT
from fs_spark.stats.dependence import DesignEffect
from fs_spark.stats.rows import Rows, fair_share, place_in_stratum
from fs_spark.stats.statistics import FeatureStatistics

_CHUNK_CELLS = 2**20
_NEWTON_STEPS, _SETTLED = 50, 1e-10
_RIDGE = 1e-10  # of a term's curvature, so that exact copies can stand side by side


@dataclass(frozen=True, eq=False)
class WoeTable:
    """A unit's rows stand together."""

    bins: np.ndarray  # (rows, features): fine bins
    woes: list[np.ndarray]  # by feature and fine bin
    event: np.ndarray
    weight: np.ndarray  # scaled to hold as much evidence as the rows do, however it shifts the classes
    unit: np.ndarray
    independent: bool  # no weights, groups or copies to speak of

    @classmethod
    def of(cls, packed: Rows, statistics: Sequence[FeatureStatistics]) -> WoeTable:
        woes = [np.r_[each.woe[:, -1], 0.0][each.groups] for each in statistics]
        classes = packed.target.astype(np.intp)
        rows, weights = (np.bincount(classes, each) for each in (packed.copies * packed.inflation, packed.weight))
        weight = packed.weight * (1 / weights).sum() / (1 / rows).sum()
        even = np.ptp(packed.row_weight) == 0 and packed.inflation.max() == 1
        plain = replace(packed, row_weight=np.ones(len(packed)))
        independent = bool(even and DesignEffect.of(plain, packed.target).most <= PLAIN_DESIGN_EFFECT)
        table = cls(packed.numbers, woes, packed.target, weight, packed.unit, independent)
        return table.take(np.argsort(packed.unit, kind="stable"))

    def take(self, rows: np.ndarray) -> WoeTable:
        return replace(self, **{name: getattr(self, name)[rows] for name in ("bins", "event", "weight", "unit")})

    def thinned(self, rows: int) -> WoeTable:
        """Keep about so many rows, at even steps within each class, and with the class's whole weight."""
        strata = self.event.astype(np.intp)
        sizes = np.bincount(strata)
        steps = np.maximum(-(-sizes // fair_share(sizes, rows)), 1)[strata]
        kept = place_in_stratum(strata, np.arange(len(strata))) % steps == 0
        return replace(self, weight=self.weight * steps).take(kept)

    def chunks(self, features: Sequence[int]) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some rows with their (constant and features) values."""
        step = max(_CHUNK_CELLS // (len(features) + 1), 1_024)
        for start in range(0, len(self.event), step):
            rows = slice(start, start + step)
            yield rows, woe_matrix(self.bins[rows], self.woes, features)


def woe_matrix(bins: np.ndarray, woes: Sequence[np.ndarray], features: Sequence[int]) -> np.ndarray:
    return np.array([np.ones(len(bins)), *(woes[feature][bins[:, feature]] for feature in features)]).T


def fit_logit(table: WoeTable, features: Sequence[int]) -> np.ndarray:
    """Return the intercept and the coefficients of most likelihood, by Newton's method."""
    rate = np.clip(np.average(table.event, weights=table.weight), 1e-12, 1 - 1e-12)
    coefficients = np.r_[special.logit(rate), np.zeros(len(features))]
    step, least_loss = np.zeros(len(coefficients)), np.inf
    for _ in range(_NEWTON_STEPS):
        loss, gradient, curvature = 0.0, np.zeros(len(step)), np.zeros((len(step), len(step)))
        for rows, values in table.chunks(features):
            scores, weight, event = values @ (coefficients + step), table.weight[rows], table.event[rows]
            risk = special.expit(scores)
            loss += weight @ (np.logaddexp(0, scores) - event * scores)
            gradient += (weight * (event - risk)) @ values
            curvature += _gram(values, weight * risk * (1 - risk))
        if loss > least_loss:  # it overshot
            step /= 2
            continue
        coefficients, least_loss = coefficients + step, loss
        step = _inverse(curvature) @ gradient
        if step @ gradient < _SETTLED * max(loss, 1.0):
            return coefficients + step
    return coefficients


class Terms(NamedTuple):
    """One list's model. Arrays have the intercept first."""

    coefficients: np.ndarray
    errors: np.ndarray
    vifs: np.ndarray
    gains: np.ndarray  # each term's Wald statistic, as if rows were independent
    explained: float  # the same, of all the features together

    @property
    def p_values(self) -> np.ndarray:
        return 2 * special.ndtr(-np.abs(self.coefficients / self.errors))

    @property
    def shares(self) -> np.ndarray:
        return self.gains / (self.explained or np.inf)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The likelihood near one fitted list, as a quadratic in all features.

    It gives any other list's model without the rows (Lawless and Singhal, 1978), and that list's exactly.
    """

    place: dict[int, int]  # of each feature in the matrices, where the intercept is first
    curvature: np.ndarray
    pull: np.ndarray  # the curvature times the best coefficients
    spread: np.ndarray  # the variance of the gradient
    covariance: np.ndarray  # of the WoE

    @classmethod
    def of(cls, table: WoeTable, features: Sequence[int], listed: Sequence[int], fitted: np.ndarray) -> Expansion:
        place = {feature: at for at, feature in enumerate(features, 1)}
        coefficients, size = np.zeros(len(place) + 1), len(place) + 1
        coefficients[[0, *map(place.__getitem__, listed)]] = fitted
        gradient, open_unit = np.zeros((2, size))
        curvature, spread, products = np.zeros((3, size, size))
        unit_starts = np.r_[True, table.unit[1:] != table.unit[:-1]]
        for rows, values in table.chunks(features):
            risk, weight = special.expit(values @ coefficients), table.weight[rows]
            misses = weight * (table.event[rows] - risk)
            gradient += misses @ values
            curvature += _gram(values, weight * risk * (1 - risk))
            products += _gram(values, weight)
            if not table.independent:
                # The last unit may go on in the next chunk.
                by_row = np.vstack([open_unit, values * misses[:, None]])
                by_unit = np.add.reduceat(by_row, np.flatnonzero(np.r_[True, unit_starts[rows]]))
                spread, open_unit = spread + by_unit[:-1].T @ by_unit[:-1], by_unit[-1]
        spread = curvature if table.independent else spread + np.outer(open_unit, open_unit)
        covariance = (products - np.outer(products[0], products[0]) / products[0, 0]) / products[0, 0]
        return cls(place, curvature, curvature @ coefficients + gradient, spread, covariance)

    def terms(self, listed: Sequence[int]) -> Terms:
        """With weights or groups the errors are the sandwich's, unless so few units make those the smaller."""
        places = [0, *map(self.place.__getitem__, listed)]
        block = np.ix_(places, places)
        inverse, pull = _inverse(self.curvature[block]), self.pull[places]
        coefficients, plain = inverse @ pull, np.diag(inverse)
        variances = np.maximum(plain, ((inverse @ self.spread[block]) * inverse).sum(axis=1))
        covariance = self.covariance[block][1:, 1:]
        vifs = np.r_[np.nan, np.diag(_inverse(covariance)) * np.diag(covariance)]
        explained = coefficients @ pull - pull[0] ** 2 / self.curvature[0, 0]
        return Terms(coefficients, np.sqrt(variances), vifs, coefficients**2 / plain, max(float(explained), 0.0))

    def gains_of_adding(self, listed: Sequence[int], others: Sequence[int]) -> np.ndarray:
        """Return each other feature's z-score, were it added alone."""
        inside, outside = [0, *map(self.place.__getitem__, listed)], [self.place[each] for each in others]
        shared = self.curvature[np.ix_(outside, inside)]
        fitted = shared @ _inverse(self.curvature[np.ix_(inside, inside)])
        own = np.diag(self.curvature)[outside]
        unexplained = np.maximum(own - (fitted * shared).sum(axis=1), _RIDGE * own + 1e-300)
        return (self.pull[outside] - fitted @ self.pull[inside]) / np.sqrt(unexplained)

    def likest(self, feature: int, listed: Sequence[int]) -> int:
        places = [self.place[each] for each in listed]
        likeness = self.covariance[self.place[feature], places] ** 2 / np.diag(self.covariance)[places]
        return listed[int(likeness.argmax())]


def _gram(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    scaled = values * np.sqrt(weight)[:, None]
    return scaled.T @ scaled


def _inverse(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.inv(matrix + np.diag(_RIDGE * np.diag(matrix) + 1e-100))
