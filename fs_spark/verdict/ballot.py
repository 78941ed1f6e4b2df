"""Count the votes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fs_spark.methods.base import Method, Selection


@dataclass(frozen=True)
class Voter:
    """One method's finished fits, spread over all features."""

    method: Method
    weight: float
    seen: np.ndarray  # (features,)
    picks: np.ndarray  # (fits, features)
    undecided: np.ndarray  # (fits, features)
    score: np.ndarray  # (features,), NaN where not seen

    @classmethod
    def of(cls, method: Method, weight: float, selections: Sequence[Selection], seen: np.ndarray) -> Voter:
        picks, undecided = np.zeros((2, len(selections), len(seen)), bool)
        score = np.full(len(seen), np.nan)
        for row, selection in enumerate(selections):
            picks[row, seen] = selection.picked
            undecided[row, seen] = False if selection.undecided is None else selection.undecided
        # Sums merged in another order differ in their last digits, which must not decide a tie.
        score[seen] = np.mean([selection.score for selection in selections], axis=0).round(10) if selections else []
        return cls(method, weight, seen, picks, undecided, score)

    @property
    def frequency(self) -> np.ndarray:
        return self.picks.sum(axis=0) / max(len(self.picks), 1)

    @property
    def votes(self) -> np.ndarray:
        return self.frequency > 0.5

    @property
    def tentative(self) -> np.ndarray:
        return ~self.votes & ((self.picks | self.undecided).sum(axis=0) > len(self.picks) / 2)

    @property
    def standing(self) -> np.ndarray:
        """Each feature's score as the share of features that score lower."""
        scores = np.nan_to_num(self.score, nan=-np.inf)
        return np.searchsorted(np.sort(scores), scores) / len(scores)

    def pooled(self, leader: np.ndarray) -> Voter:
        picks, undecided = self.picks.copy(), np.zeros(self.picks.shape, int)
        np.logical_or.at(picks.T, leader, self.picks.T)
        np.add.at(undecided.T, leader, self.undecided.T)
        # Twins share one importance. If two of the shares come near the bar, the whole is well above it.
        return replace(self, picks=picks | (undecided > 1))


@dataclass(frozen=True)
class Ballot:
    voters: list[Voter]

    @property
    def counted(self) -> list[Voter]:
        return [voter for voter in self.voters if voter.weight > 0]

    @property
    def votes(self) -> np.ndarray:
        return np.sum([voter.votes for voter in self.voters], axis=0)

    @property
    def vote_share(self) -> np.ndarray:
        return self._mean([voter.votes for voter in self.voters])

    @property
    def majority(self) -> np.ndarray:
        return self.vote_share > 0.5

    @property
    def confirmed(self) -> np.ndarray:
        """The features that won the vote of a method that tests against chance."""
        return np.any([voter.votes & voter.method.tests_chance for voter in self.counted], axis=0)

    @property
    def frequency(self) -> np.ndarray:
        return self._mean([voter.frequency for voter in self.voters])

    @property
    def standing(self) -> np.ndarray:
        return self._mean_of_families([voter.standing for voter in self.counted])

    @property
    def support(self) -> np.ndarray:
        """The share of the vote, with every replicate's picks counted."""
        return self._mean_of_families([voter.frequency for voter in self.counted])

    def pooled(self, leader: np.ndarray) -> Ballot:
        """Count for each feature's `leader` what its twins won."""
        return Ballot([voter.pooled(leader) for voter in self.voters])

    def stability(self) -> float | None:
        """Return the mean, over the methods, of the agreement between their replicates.

        Nogueira, Sechidis and Brown, "On the Stability of Feature Selection Algorithms", JMLR 18, 2018.
        """
        indices = []
        for voter in self.voters:
            picks = voter.picks[:, voter.seen]
            if len(picks) > 1 and picks.size:
                by_chance = picks.mean() * (1 - picks.mean())
                indices.append(1 - picks.var(axis=0, ddof=1).mean() / by_chance if by_chance else 1.0)
        return float(np.mean(indices)) if indices else None

    def _mean(self, values: list[np.ndarray]) -> np.ndarray:
        return np.average(values, axis=0, weights=[voter.weight for voter in self.voters]).round(10)

    def _mean_of_families(self, values: list[np.ndarray]) -> np.ndarray:
        """Average so that, at equal weights, a family counts the same however many methods it has."""
        families = [voter.method.family for voter in self.counted]
        weights = [voter.weight / families.count(voter.method.family) for voter in self.counted]
        return np.average(values, axis=0, weights=weights).round(10)
