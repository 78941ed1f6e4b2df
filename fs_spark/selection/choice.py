"""What a voting rule returns, and the simplest rule."""

from dataclasses import dataclass, field

import numpy as np

from fs_spark.selection.ballot import Ballot
from fs_spark.selection.candidates import Candidates, Verdict, Verdicts
from fs_spark.stats.chance import agreement
from fs_spark.stats.logit import Terms
from fs_spark.stats.scores import Score

CUT = Verdict("cut", "Dropped at the first cut of a wide table: other features are stronger, alone or in pairs.")


@dataclass(frozen=True, eq=False)
class Scorecard:
    features: list[int]  # those of the terms, after the intercept
    terms: Terms
    breaches: dict[int, str]  # the rules that kept features break
    separating: list[int]  # nominees that no term can stand for, since they are sure of some rows


@dataclass(frozen=True, eq=False)
class Choice:
    """Arrays have a place for each feature id."""

    selected: np.ndarray
    relevant: np.ndarray
    support: np.ndarray
    order: list[int]  # every feature, best first
    verdicts: Verdicts
    stability: float | None
    twins: dict[int, int] = field(default_factory=dict)  # who gave way to whom
    importance: dict[int, float] = field(default_factory=dict)
    adds: dict[int, float] = field(default_factory=dict)
    expected_false_picks: float | None = None
    curve: list[tuple[int, Score]] = field(default_factory=list)
    scorecard: Scorecard | None = None


def choose_by_majority(ballot: Ballot, candidates: Candidates) -> Choice:
    merit, kept = (ballot.vote_share, ballot.frequency, ballot.percentile), candidates.mask(candidates.kept)
    selected = candidates.within_room(ballot.majority | kept, *merit)
    seen_by_all = set.intersection(*(set(own.seen) for own in ballot.methods))

    def verdict(feature: int) -> Verdict:
        votes = ballot.describe(feature)
        if selected[feature]:
            return (
                Verdict("kept", f"Kept on request; {votes}.")
                if kept[feature]
                else Verdict("selected", f"Selected: {votes}.")
            )
        if ballot.majority[feature]:
            return Verdict(
                "redundant", f"Dropped: {votes}, but max_features leaves room for only {candidates.max_features}."
            )
        if feature not in seen_by_all:
            return CUT
        return Verdict("outvoted", f"Dropped: {votes}, which is no majority.")

    by_replicate = np.array([candidates.within_room(each | kept, *merit) for each in ballot.majority_by_replicate()])
    return Choice(
        selected,
        ballot.majority | ballot.confirmed,
        ballot.support,
        candidates.best_first(selected, *merit),
        {feature: verdict(feature) for feature in candidates.ids},
        agreement(by_replicate[:, list(candidates.ids)]),
    )
