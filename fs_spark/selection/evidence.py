"""The evidence rule: let twins give way, nominate generously, trim by cross-validation, and refuse mere luck."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fs_spark.config.settings import Vote
from fs_spark.config.thresholds import MOST_NOMINEES, NOTABLE_IMPORTANCE
from fs_spark.inputs.columns import Ids
from fs_spark.selection.ballot import Ballot
from fs_spark.selection.candidates import Candidates, Verdict, Verdicts, ids_of
from fs_spark.selection.choice import Choice, by_votes, choose_by_majority, on_request, without_room
from fs_spark.selection.fits import RunTasks
from fs_spark.selection.judge import CrossValidation
from fs_spark.selection.significance import Significance
from fs_spark.selection.trim import trace_curve
from fs_spark.stats.sample import Sample
from fs_spark.stats.seeds import derive_seed
from fs_spark.stats.twins import similarities

_FAMILIES = {"filter", "linear", "tree"}
_NO_SIGNAL = Verdict("no_signal", "Dropped: no feature of this table predicts the target beyond chance.")
Twins = dict[int, tuple[int, float]]  # who gave way to whom, at what similarity


@dataclass(frozen=True)
class _Nomination:
    """Whom the vote puts forward, once twins have given way."""

    leader: np.ndarray  # the twin that each feature gave way to, or itself
    pooled: Ballot  # with each twin's picks counted for its leader
    by_vote: list[int]  # every feature, best first
    nominees: list[int]
    only_in_pairs: np.ndarray
    partners: dict[int, int]  # who predicts only together with whom


def choose(
    ballot: Ballot,
    candidates: Candidates,
    significance: Significance,
    pool: Sample,
    modelled: Ids,
    settings: Vote,
    seed: int,
    run_tasks: RunTasks,
) -> Choice:
    if settings.rule == "majority" or not candidates.ids:
        return choose_by_majority(ballot, candidates)
    sample = pool.select(modelled).subsample(derive_seed(seed, "trim"), settings.rows)
    twins = _find_twins(sample, ballot, candidates, settings.duplicate_threshold)
    nomination = _nominate(ballot, candidates, significance, modelled, twins)
    kept, signal, support = candidates.mask(candidates.kept), significance.any_signal, nomination.pooled.support

    folds_seed = derive_seed(seed, "folds")
    pairs = sorted({(min(pair), max(pair)) for pair in nomination.partners.items()})
    validation = CrossValidation(sample, sample.folds(settings.folds, folds_seed), pairs, folds_seed)
    ranked, size, importance, scores, relevant = [], 0, {}, [], ballot.confirmed
    if nomination.nominees and validation.folds:
        room = candidates.room and candidates.room - len(set(candidates.kept) - set(modelled))
        curve = trace_curve(validation, nomination.nominees, kept, significance, room, run_tasks)
        ranked, scores, signal = curve.order, curve.scores, signal or curve.beyond_chance()
        if signal:
            size = len(ranked[: curve.cut(max(1, kept[nomination.nominees].sum()), settings.tolerance)][:room])
            importance = {feature: gain / curve.explained for feature, gain in curve.gains.items()}
        # Boruta confirms the luckiest noise now and then, and more often among those that a first cut picked for luck.
        confirmed = nomination.pooled.confirmed & (significance.significant | (modelled == candidates.ids))
        relevant = confirmed | (candidates.mask(ranked[:size]) & ~kept) | nomination.only_in_pairs
        relevant |= relevant[nomination.leader]

    selected = kept | candidates.mask(ranked[:size])
    order = sorted(dict.fromkeys([*ranked, *nomination.by_vote]), key=lambda feature: not selected[feature])
    if signal:
        verdicts = _passed_over(ballot, modelled, relevant, support)
        verdicts |= _trimmed(ballot, ranked[size:], selected, candidates)
        verdicts |= _given_way(twins, selected, candidates.names)
        verdicts |= _selected(ballot, importance, ranked[:size], nomination.partners, candidates.names)
    else:
        verdicts = dict.fromkeys(candidates.ids, _NO_SIGNAL)
    verdicts |= on_request(ballot, candidates)
    leaders = {feature: leader for feature, (leader, _) in twins.items()}
    return Choice(selected, relevant & signal, support, order, verdicts, leaders, importance, scores)


def _find_twins(sample: Sample, ballot: Ballot, candidates: Candidates, threshold: float) -> Twins:
    """Let each feature give way to the likest of the better ones that have not given way themselves."""
    similarity, twins = similarities(sample), {}
    leading_columns: list[int] = []
    for feature in candidates.best_first(ballot.support, ballot.percentile):
        if (column := sample.column_of.get(feature)) is None:
            continue
        alike = similarity[column, leading_columns]
        if alike.max(initial=0) >= threshold and feature not in candidates.kept:
            twins[feature] = sample.features[leading_columns[alike.argmax()]], float(alike.max())
        else:
            leading_columns.append(column)
    return twins


def _nominate(
    ballot: Ballot, candidates: Candidates, significance: Significance, modelled: Ids, twins: Twins
) -> _Nomination:
    leader = np.arange(len(candidates.names))
    leader[list(twins)] = [other for other, _ in twins.values()]
    pooled = ballot.pooled(leader)
    by_vote = candidates.best_first(pooled.support, ballot.percentile)

    nominated = candidates.mask(candidates.kept) | (pooled.support > 0)
    if {votes.method.family for votes in ballot.counted} == _FAMILIES:
        # Every method has a threshold that weak features miss. A user who picks a few methods wants theirs to hold.
        nominated |= significance.p_values <= significance.cutoff
    nominated &= candidates.mask(set(modelled) - set(twins))
    only_in_pairs = nominated & significance.only_in_pairs
    partners = {feature: int(leader[significance.partner[feature]]) for feature in ids_of(only_in_pairs)}
    partners = {feature: other for feature, other in partners.items() if nominated[other] and other != feature}

    in_order = [feature for feature in by_vote if nominated[feature]]
    assured = {*in_order[:MOST_NOMINEES], *candidates.kept, *partners, *partners.values()}
    nominees = [feature for feature in in_order if feature in assured]
    return _Nomination(leader, pooled, by_vote, nominees, only_in_pairs, partners)


def _passed_over(ballot: Ballot, features: Ids, relevant: np.ndarray, support: np.ndarray) -> Verdicts:
    picked, real = ([feature for feature in features if mask[feature]] for mask in (support > 0, relevant))
    verdicts = by_votes(ballot, features, "weak", "Dropped: {}.")
    verdicts |= by_votes(ballot, picked, "weak", "Dropped: {}, and out of fold it gains no more than luck would.")
    reason = "Dropped: {}, but it adds nothing out of fold to the selected features."
    return verdicts | by_votes(ballot, real, "redundant", reason)


def _trimmed(ballot: Ballot, features: list[int], selected: np.ndarray, candidates: Candidates) -> Verdicts:
    if candidates.room is not None and selected.sum() >= candidates.room:
        return without_room(ballot, features, candidates)
    finding = "in cross-validation the selected features do as well without it."
    voted = [feature for feature in features if ballot.votes[feature]]
    verdicts = by_votes(ballot, features, "weak", "Dropped: {}, and " + finding)
    return verdicts | by_votes(ballot, voted, "redundant", "Dropped: {}, but " + finding)


def _given_way(twins: Twins, selected: np.ndarray, names: Sequence[str]) -> Verdicts:
    verdicts = {}
    for feature, (leader, similarity) in twins.items():
        fate = "which stays" if selected[leader] else "which ranks higher but was not needed either"
        reason = f"Dropped as a near-duplicate of {names[leader]} ({similarity:.3f}), {fate}."
        verdicts[feature] = Verdict("duplicate", reason)
    return verdicts


def _selected(
    ballot: Ballot, importance: dict[int, float], features: list[int], partners: dict[int, int], names: Sequence[str]
) -> Verdicts:
    def worth(feature: int) -> str:
        share = importance[feature]
        if feature in partners:
            return f"it predicts together with {names[partners[feature]]}"
        if share < NOTABLE_IMPORTANCE:
            return "cross-validation could not show the list to be as good without it"
        return f"shuffling it costs {min(share, 1):.0%}{' or more' * (share > 1)} of the model's gain"

    joints = {feature: "and" if ballot.votes[feature] else "but" for feature in features}
    return {
        feature: Verdict("selected", f"Selected: {ballot.describe(feature)}, {joint} {worth(feature)}.")
        for feature, joint in joints.items()
    }
