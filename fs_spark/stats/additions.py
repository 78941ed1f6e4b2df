"""What features add to each other: least squares on the products of every row, with nothing refitted.

A *gain* is a share of the target's variance, less what the feature's bins would gain by chance.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from fs_spark.stats.effects import Effects, Products
from fs_spark.stats.measured import Measured

_RIDGE = 1e-5  # of a term's variance, so that exact copies can stand side by side


class Gains(NamedTuple):
    """Arrays have a place for each feature id."""

    explained: float  # by the list
    gain: np.ndarray  # of a listed feature beside the rest of the list, and of any other beside all of it
    p_value: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        """The gains over what the list explains; NaN if that is nothing."""
        # Sums merged in another order differ in their last digits, which must not show.
        return (self.gain / (self.explained or np.nan)).round(7)


@dataclass(frozen=True, eq=False)
class Additions:
    """Correlations of terms, with a first axis for the feature id. The target's variance is 1."""

    basis: dict[int, int]  # the place of each feature that could be on a list
    with_basis: np.ndarray  # (features, terms, basis, terms)
    own: np.ndarray  # (features, terms, terms)
    with_target: np.ndarray  # (features, terms, responses)
    freedom: np.ndarray
    luck: np.ndarray  # the gain that chance gives each degree of freedom

    @classmethod
    def of(cls, effects: Effects, products: Products, measured: Measured) -> Additions:
        count, _, each = effects.terms.shape
        weight, in_basis = products.with_target[-1, -1], effects.basis * each
        means, target_means = products.with_target[:-1, -1] / weight, products.with_target[-1, :-1] / weight
        by_feature = means.reshape(count, each)
        own = products.own / weight - by_feature[:, :, None] * by_feature[:, None, :]
        variance, size = np.einsum("fii->fi", own), np.einsum("fii->fi", products.own) / weight
        scale = 1 / np.sqrt(np.where(variance > 1e-10 * size, variance, np.inf)).ravel()
        spread = np.sqrt(max(products.target_squares / weight - target_means @ target_means, 1e-300))

        with_basis = (products.with_basis / weight - np.outer(means, means[:in_basis])) * np.outer(
            scale, scale[:in_basis]
        )
        with_target = (
            (products.with_target[:-1, :-1] / weight - np.outer(means, target_means)) * scale[:, None] / spread
        )
        own *= scale.reshape(count, each, 1) * scale.reshape(count, 1, each)
        by_id = np.argsort(effects.features)
        return cls(
            {feature: place for place, feature in enumerate(effects.features[: effects.basis])},
            with_basis.reshape(count, each, effects.basis, each)[by_id],
            own[by_id],
            with_target.reshape(count, each, -1)[by_id],
            *_chance(measured),
        )

    @property
    def balanced_rows(self) -> float:
        """How many independent rows of balanced classes would measure a gain as surely."""
        return float(1 / self.luck.min())

    def beside(self, listed: Sequence[int]) -> Gains:
        """Say what every feature adds to a list of the basis."""
        listed, (count, each, responses) = list(listed), self.with_target.shape
        inverse, slopes = self._fit(listed)
        shared = self.with_basis[:, :, [self.basis[feature] for feature in listed]].reshape(count, each, len(inverse))
        own = self.own - (shared @ inverse) @ shared.swapaxes(1, 2) + _RIDGE * np.eye(each)
        raw = _quadratic(own, self.with_target - shared @ slopes)
        raw[listed] = _cost_of_leaving(inverse, slopes, each)
        fitted = float((self.with_target[listed].reshape(-1, responses) * slopes).sum())
        explained = max(fitted - float(self.freedom[listed] @ self.luck[listed]) * (1 - fitted), 0.0)
        return Gains(explained, *self._beyond_chance(raw, slice(None), explained))

    def needed(self, listed: Sequence[int], others: Collection[int], tolerance: float, alpha: float) -> list[int]:
        """Backward elimination: drop `others`, the cheapest first, while their clear gains stay within `tolerance`."""
        members, each = [*listed, *sorted(others)], self.own.shape[1]
        explained = self.beside(members).explained
        allowance, (inverse, slopes) = tolerance * explained, self._fit(members)
        while len(members) > len(listed):
            raw = _cost_of_leaving(inverse, slopes, each)
            gain, p_value = self._beyond_chance(raw, members, explained)
            cost = np.where(p_value <= alpha, gain, 0.0)
            cheapest = len(listed) + np.lexsort((raw.round(9)[len(listed) :], cost.round(9)[len(listed) :]))[0]
            allowance -= cost[cheapest]
            if allowance < 0:
                break
            goes = np.arange(len(inverse)) // each == cheapest
            pivot = np.linalg.solve(inverse[np.ix_(goes, goes)], inverse[np.ix_(goes, ~goes)]).T
            slopes = slopes[~goes] - pivot @ slopes[goes]
            inverse = inverse[np.ix_(~goes, ~goes)] - pivot @ inverse[np.ix_(goes, ~goes)]
            del members[cheapest]
        return members[len(listed) :]

    def _fit(self, listed: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the inverse of the terms' correlations, and the regression's slopes."""
        size = len(listed) * self.own.shape[1]
        matrix = self.with_basis[listed][:, :, [self.basis[feature] for feature in listed]].reshape(size, size)
        inverse = np.linalg.inv(matrix + _RIDGE * np.eye(size))
        return inverse, inverse @ self.with_target[listed].reshape(size, self.with_target.shape[2])

    def _beyond_chance(
        self, raw: np.ndarray, features: list[int] | slice, explained: float
    ) -> tuple[np.ndarray, np.ndarray]:
        freedom, luck = self.freedom[features], self.luck[features] * max(1 - explained, _RIDGE)
        return np.maximum(raw - freedom * luck, 0.0), special.chdtrc(freedom, np.maximum(raw, 0) / luck)


def _quadratic(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors * np.linalg.solve(matrices, vectors)).sum(axis=(1, 2))


def _cost_of_leaving(inverse: np.ndarray, slopes: np.ndarray, each: int) -> np.ndarray:
    count = len(inverse) // each
    own = np.einsum("fifj->fij", inverse.reshape(count, each, count, each))
    return _quadratic(own, slopes.reshape(count, each, slopes.shape[1]))


def _chance(measured: Measured) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's degrees of freedom, and what one of them gains on noise."""
    bins = np.array([each.distinct_bins for each in measured.statistics])
    bins[list(measured.level_effects)] = 3  # an effect and its rank, however many the levels
    rows = np.array([each.independent_rows for each in measured.statistics])
    if not measured.plan.classes:
        return np.maximum(bins - 1, 1), 1 / rows.sum(axis=1)
    rows = rows[:, rows[0] > 0]
    classes = rows.shape[1]
    return np.maximum(bins - 1, 1) * (classes - 1), (1 / rows).sum(axis=1) / classes**2 / (classes - 1)
