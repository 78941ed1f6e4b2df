"""Stepwise logistic regression, in which every term must keep the rules of a scorecard."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from fs_spark.config.thresholds import MOST_VIF, TERM_ALPHA
from fs_spark.stats.logit import Expansion, Terms, WoeTable, fit_logit

_CRITICAL = float(special.ndtri(1 - TERM_ALPHA / 2))
_REMOVALS = 2  # by the exact fit, after which a feature that only seems to keep the rules may not enter again


class Breach(NamedTuple):
    feature: int
    rule: str  # vif, significance, sign or size
    value: float


@dataclass(frozen=True)
class TermRules:
    kept: tuple[int, ...]  # these stay, whatever they break
    room: int | None
    least_share: float  # of what the list explains

    def breaches(self, listed: Sequence[int], terms: Terms) -> list[Breach]:
        """Return every rule that a term breaks, the weakest term first and its gravest rule first."""
        found, p_values, shares = [], terms.p_values, terms.shares
        for at in sorted(range(1, len(listed) + 1), key=lambda at: round(terms.coefficients[at] / terms.errors[at], 6)):
            broken = {
                "vif": (terms.vifs[at] > MOST_VIF, terms.vifs[at]),
                "significance": (p_values[at] > TERM_ALPHA, p_values[at]),
                "sign": (terms.coefficients[at] <= 0, terms.coefficients[at]),
                "size": (shares[at] < self.least_share, shares[at]),
            }
            found += [Breach(listed[at - 1], rule, float(value)) for rule, (breaks, value) in broken.items() if breaks]
        return found


@dataclass(frozen=True, eq=False)
class Fitted:
    listed: list[int]
    coefficients: np.ndarray
    expansion: Expansion  # around them


def fit_list(table: WoeTable, features: Sequence[int], listed: list[int]) -> Fitted:
    coefficients = fit_logit(table, listed)
    return Fitted(listed, coefficients, Expansion.of(table, features, listed, coefficients))


def search(table: WoeTable, features: Sequence[int], barred: Collection[int], rules: TermRules) -> Fitted:
    """Search near the last exact fit, and fit again, until the list stays as it is."""
    listed, removals = sorted(rules.kept), Counter[int]()
    while True:
        fitted = fit_list(table, features, listed)
        eligible = [each for each in features if each not in barred and removals[each] < _REMOVALS]
        better = improve(fitted.expansion, listed, eligible, rules)
        if better == listed:
            return fitted
        removals.update(set(listed) - set(better))
        listed = better


def improve(expansion: Expansion, listed: list[int], eligible: Sequence[int], rules: TermRules) -> list[int]:
    """Add the feature that gains most, even in place of others, for as long as one leaves a better list."""
    listed, worth = _prune(expansion, listed, rules)
    while True:
        others = [each for each in eligible if each not in listed]
        z_scores = expansion.gains_of_adding(listed, others).round(6)
        for at in np.argsort(-z_scores, kind="stable")[: np.count_nonzero(z_scores > _CRITICAL)]:
            trial, its_worth = _prune(expansion, sorted([*listed, others[at]]), rules)
            if others[at] in trial and its_worth > worth + 1e-6:
                listed, worth = trial, its_worth
                break
        else:
            return listed


def _prune(expansion: Expansion, listed: list[int], rules: TermRules) -> tuple[list[int], float]:
    """Drop terms until the rules hold. Return the list with its worth: what it explains, less a price for each term."""
    while True:
        terms = expansion.terms(listed)
        leaving = [each.feature for each in rules.breaches(listed, terms)]
        if rules.room is not None and len(listed) > rules.room:
            leaving += [listed[at] for at in np.argsort(terms.gains[1:].round(6), kind="stable")]
        leaving = [each for each in leaving if each not in rules.kept]
        if not leaving:
            return listed, terms.explained - _CRITICAL**2 * len(listed)
        listed = [each for each in listed if each != leaving[0]]
