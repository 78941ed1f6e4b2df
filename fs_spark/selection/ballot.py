"""Count the votes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fs_spark.config.thresholds import MAJORITY
from fs_spark.inputs.columns import Ids
from fs_spark.methods import METHODS
from fs_spark.methods.base import Filter, MethodParams, Selection, Voter
from fs_spark.selection.fits import Fit
from fs_spark.stats.statistics import FeatureStatistics


@dataclass(frozen=True, eq=False)
class MethodVotes:
    """One method's finished fits. Arrays have a place for each feature id."""

    method: Voter
    weight: float
    seen: list[int]
    picks: np.ndarray  # (fits, features)
    undecided: np.ndarray  # (fits, features)
    score: np.ndarray  # NaN where not seen

    @classmethod
    def of(cls, method: Voter, weight: float, selections: Sequence[Selection], seen: Ids, features: int) -> MethodVotes:
        picks, undecided = np.zeros((2, len(selections), features), bool)
        score, ids = np.full(features, np.nan), list(seen)
        for row, selection in enumerate(selections):
            picks[row, ids] = selection.picked
            undecided[row, ids] = False if selection.undecided is None else selection.undecided
        # Sums merged in another order differ in their last digits, which must not decide a tie.
        score[ids] = np.mean([selection.score for selection in selections], axis=0).round(10) if selections else []
        return cls(method, weight, ids, picks, undecided, score)

    @cached_property
    def frequency(self) -> np.ndarray:
        return self.picks.sum(axis=0) / max(len(self.picks), 1)

    @cached_property
    def votes(self) -> np.ndarray:
        return self.frequency > MAJORITY

    @property
    def tentative(self) -> np.ndarray:
        return ~self.votes & ((self.picks | self.undecided).sum(axis=0) > MAJORITY * len(self.picks))

    @property
    def percentile(self) -> np.ndarray:
        """Each feature's score as the share of features that score lower."""
        scores = np.nan_to_num(self.score, nan=-np.inf)
        return np.searchsorted(np.sort(scores), scores) / len(scores)

    def pooled(self, leader: np.ndarray) -> MethodVotes:
        picks, undecided = self.picks.copy(), np.zeros(self.picks.shape, int)
        np.logical_or.at(picks.T, leader, self.picks.T)
        np.add.at(undecided.T, leader, self.undecided.T)
        # Twins share one importance. If two of the shares come near the bar, the whole is well above it.
        return replace(self, picks=picks | (undecided > 1))


@dataclass(frozen=True, eq=False)
class Ballot:
    methods: list[MethodVotes]

    @property
    def counted(self) -> list[MethodVotes]:
        return [own for own in self.methods if own.weight > 0]

    @cached_property
    def votes(self) -> np.ndarray:
        return np.sum([own.votes for own in self.methods], axis=0)

    @property
    def vote_share(self) -> np.ndarray:
        return self._mean([own.votes for own in self.methods])

    @cached_property
    def majority(self) -> np.ndarray:
        return self.vote_share > MAJORITY

    @property
    def confirmed(self) -> np.ndarray:
        """The features that won the vote of a method that tests against chance."""
        return np.any([own.votes & own.method.tests_chance for own in self.counted], axis=0)

    @cached_property
    def frequency(self) -> np.ndarray:
        return self._mean([own.frequency for own in self.methods])

    @property
    def percentile(self) -> np.ndarray:
        return self._mean_of_families([own.percentile for own in self.counted])

    @cached_property
    def support(self) -> np.ndarray:
        """The share of the vote, with every replicate's picks counted."""
        return self._mean_of_families([own.frequency for own in self.counted])

    def describe(self, feature: int) -> str:
        names = [own.method.name for own in self.methods if own.votes[feature]]
        if not names:
            return "no method voted for it"
        if len(names) == len(self.methods):
            return f"all {len(names)} methods voted for it" if len(names) > 1 else f"{names[0]} voted for it"
        return f"{len(names)} of {len(self.methods)} methods voted for it ({', '.join(names)})"

    def pooled(self, leader: np.ndarray) -> Ballot:
        """Count for each feature's `leader` what its twins won."""
        return Ballot([own.pooled(leader) for own in self.methods])

    def majority_by_replicate(self) -> np.ndarray:
        """Mark what a majority would pick if each method had just its first fit, or its second, and so on."""
        fitted = [len(own.picks) for own in self.methods]
        picks = [own.picks if len(own.picks) else own.votes[None] for own in self.methods]
        shares = [self._mean([each[number % len(each)] for each in picks]) for number in range(max(*fitted, 1))]
        return np.array(shares) > MAJORITY

    def _mean(self, values: list[np.ndarray]) -> np.ndarray:
        return np.average(values, axis=0, weights=[own.weight for own in self.methods]).round(10)

    def _mean_of_families(self, values: list[np.ndarray]) -> np.ndarray:
        """Average so that, at equal weights, a family counts the same however many methods it has."""
        families = [own.method.family for own in self.counted]
        weights = [own.weight / families.count(own.method.family) for own in self.counted]
        return np.average(values, axis=0, weights=weights).round(10)


def count_votes(
    voters: Mapping[str, MethodParams],
    weights: Mapping[str, float],
    statistics: Sequence[FeatureStatistics],
    candidates: Ids,
    fits: list[Fit],
) -> Ballot:
    """The filters judge the statistics here; the other methods have been fitted."""
    judged, methods = [statistics[feature] for feature in candidates], []
    for name, params in voters.items():
        if isinstance(method := METHODS[name], Filter):
            selections, seen = [method.select(judged, params)] if judged else [], candidates
        else:
            selections = [fit.selection for fit in fits if fit.method == name and fit.selection]
            seen = fits[0].features if fits else ()
        methods.append(MethodVotes.of(method, weights.get(name, 1.0), selections, seen, len(statistics)))
    return Ballot(methods)
