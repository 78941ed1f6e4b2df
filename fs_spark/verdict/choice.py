"""What a voting rule is given and what it returns, and the simplest rule. Arrays have a place for every feature."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from fs_spark.maths.metrics import Score
from fs_spark.verdict.ballot import Ballot


@dataclass(frozen=True)
class Field:
    """Who stands in the vote."""

    candidates: np.ndarray  # passed the screens
    modelled: np.ndarray  # passed the first cut too
    kept: np.ndarray  # must be selected
    room: int | None  # the most that may be selected

    def best_first(self, *scores: np.ndarray) -> np.ndarray:
        """Order by the scores, each breaking the ties of the one before; kept features lead, screened ones trail."""
        return np.lexsort((*(-score for score in reversed(scores)), ~self.candidates, ~self.kept))


@dataclass(frozen=True)
class Choice:
    selected: np.ndarray
    relevant: np.ndarray
    order: np.ndarray  # every feature, best first
    support: np.ndarray
    trimmed: frozenset[int] = frozenset()
    signal: bool = True  # the table as a whole is beyond chance
    twins: dict[int, tuple[int, float]] = field(default_factory=dict)  # who gave way to whom, at what similarity
    partners: dict[int, int] = field(default_factory=dict)  # who predicts only together with whom
    importance: dict[int, float] = field(default_factory=dict)
    curve: list[tuple[int, Score]] = field(default_factory=list)


def choose_by_majority(ballot: Ballot, standing: Field) -> Choice:
    order = standing.best_first(ballot.vote_share, ballot.frequency, ballot.standing)
    fits = np.argsort(order) < (len(order) if standing.room is None else standing.room)
    trimmed = frozenset(np.flatnonzero(ballot.majority & ~fits).tolist())
    selected = (ballot.majority & fits) | standing.kept
    return Choice(selected, ballot.majority | ballot.confirmed, order, ballot.support, trimmed)
