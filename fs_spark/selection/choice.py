"""What a voting rule returns, the words that the rules share, and the simplest rule."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from fs_spark.selection.ballot import Ballot
from fs_spark.selection.candidates import Candidates, Verdict, Verdicts, ids_of
from fs_spark.stats.scores import Score


@dataclass(frozen=True, eq=False)
class Choice:
    """Arrays have a place for each feature id."""

    selected: np.ndarray
    relevant: np.ndarray
    support: np.ndarray
    order: list[int]  # every feature, best first
    verdicts: Verdicts
    twins: dict[int, int] = field(default_factory=dict)  # who gave way to whom
    importance: dict[int, float] = field(default_factory=dict)
    curve: list[tuple[int, Score]] = field(default_factory=list)


def choose_by_majority(ballot: Ballot, candidates: Candidates) -> Choice:
    order = candidates.best_first(ballot.vote_share, ballot.frequency, ballot.percentile)
    within_room = candidates.mask(order[: candidates.room])
    selected = (ballot.majority & within_room) | candidates.mask(candidates.kept)
    verdicts = by_votes(ballot, candidates.ids, "outvoted", "Dropped: {}, which is no majority.")
    verdicts |= without_room(ballot, ids_of(ballot.majority & ~within_room), candidates)
    verdicts |= by_votes(ballot, ids_of(selected), "selected", "Selected: {}.")
    verdicts |= on_request(ballot, candidates)
    return Choice(selected, ballot.majority | ballot.confirmed, ballot.support, order, verdicts)


def by_votes(ballot: Ballot, features: Iterable[int], status: str, reason: str) -> Verdicts:
    """`reason` has a place for who voted."""
    return {feature: Verdict(status, reason.format(ballot.describe(feature))) for feature in features}


def without_room(ballot: Ballot, features: Iterable[int], candidates: Candidates) -> Verdicts:
    reason = f"Dropped: {{}}, but max_features leaves room for only {candidates.max_features}."
    return by_votes(ballot, features, "redundant", reason)


def on_request(ballot: Ballot, candidates: Candidates) -> Verdicts:
    return by_votes(ballot, candidates.kept, "kept", "Kept on request; {}.")
