"""The evidence rule: let twins give way, nominate generously, trim by cross-validation, and refuse mere luck."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fs_spark.config import Config
from fs_spark.maths.chance import any_beyond_chance, credible_level
from fs_spark.maths.sample import Sample
from fs_spark.maths.seeds import derive_seed
from fs_spark.maths.twins import similarities
from fs_spark.verdict.ballot import Ballot
from fs_spark.verdict.choice import Choice, Field
from fs_spark.verdict.judge import CrossValidation
from fs_spark.verdict.tasks import RunTasks
from fs_spark.verdict.trim import trace_curve

_MOST_NOMINEES = 200
_FAMILIES = {"filter", "linear", "tree"}


@dataclass(frozen=True)
class Signs:
    """Each feature's p-value alone, and with its best partner."""

    alone: np.ndarray
    paired: np.ndarray
    partner: np.ndarray


def choose_by_evidence(
    ballot: Ballot, field: Field, signs: Signs, pool: Sample, config: Config, run_tasks: RunTasks
) -> Choice:
    """`pool` holds the modelled features."""
    sample = pool.subsample(derive_seed(config.seed, "trim"), config.vote.rows)
    features = np.flatnonzero(field.modelled)
    place, everyone = np.cumsum(field.modelled) - 1, np.arange(len(field.kept))
    alone, paired = signs.alone[field.candidates], signs.paired[field.candidates]
    level, p_values = credible_level(alone), np.minimum(signs.alone, signs.paired * len(alone))

    twins = _find_twins(sample, field, field.best_first(ballot.support(), ballot.standing), config)
    leader = np.array([twins[feature][0] if feature in twins else feature for feature in everyone.tolist()])
    support = ballot.support(leader)
    by_vote = field.best_first(support, ballot.standing)

    nominated = field.kept | (support > 0)
    if {voter.method.family for voter in ballot.counted} == _FAMILIES:
        # Every method has a threshold that weak features miss. A user who picks a few methods wants theirs to hold.
        nominated |= p_values <= level
    nominated &= field.modelled & (leader == everyone)
    hidden = nominated & (signs.alone * len(alone) > 0.01) & (signs.paired * len(alone) < 0.05)
    partners = {feature: int(leader[signs.partner[feature]]) for feature in np.flatnonzero(hidden).tolist()}
    partners = {feature: other for feature, other in partners.items() if nominated[other] and other != feature}
    first = field.kept | np.isin(everyone, [*partners, *partners.values()])
    nominees = by_vote[nominated[by_vote] & (first[by_vote] | (np.cumsum(nominated[by_vote]) <= _MOST_NOMINEES))]

    signal = any_beyond_chance(alone) or any_beyond_chance(paired)
    if not len(nominees) or len(np.unique(sample.unit)) < 2:
        return Choice(field.kept, ballot.confirmed & signal, by_vote, support, signal=signal, twins=twins)

    seed = derive_seed(config.seed, "folds")
    pairs = sorted({(int(place[min(pair)]), int(place[max(pair)])) for pair in partners.items()})
    validation = CrossValidation(sample, sample.folds(config.vote.folds, seed), pairs, seed)
    room = None if field.room is None else field.room - int((field.kept & ~field.modelled).sum())
    kept = field.kept[nominees]
    curve = trace_curve(validation, place[nominees], kept, p_values[nominees], level, room, run_tasks)
    signal = signal or curve.beyond_chance()
    size = curve.cut(max(1, kept.sum()), config.vote.tolerance) if signal else 0
    size = size if room is None else min(size, room)

    standing, explained = features[curve.order], curve.explained
    selected = field.kept | np.isin(everyone, standing[:size])
    # Boruta confirms the luckiest noise now and then, and more often among those that a first cut picked for luck.
    plausible = (np.minimum(signs.alone, signs.paired) < 0.05 / len(alone)) | (field.modelled == field.candidates).all()
    relevant = ((ballot.confirmed & plausible) | (selected & ~field.kept) | hidden) & signal
    position = np.full(len(everyone), len(everyone))
    position[standing] = np.arange(len(standing))
    return Choice(
        selected,
        relevant | relevant[leader],
        np.lexsort((np.argsort(by_vote), position, ~selected)),
        support,
        frozenset(standing[size:].tolist()),
        signal,
        twins,
        partners,
        {int(features[feature]): gain / explained for feature, gain in curve.gains.items()} if signal else {},
        curve.scores,
    )


def _find_twins(sample: Sample, field: Field, order: np.ndarray, config: Config) -> dict[int, tuple[int, float]]:
    """Let each feature give way to the likest of the better ones that have not given way themselves."""
    features, similarity = np.flatnonzero(field.modelled).tolist(), similarities(sample)
    leaders: list[int] = []
    twins = {}
    for position in np.searchsorted(features, order[field.modelled[order]]):
        alike = similarity[position, leaders]
        if alike.max(initial=0) >= config.vote.duplicate_threshold and not field.kept[features[position]]:
            twins[features[position]] = features[leaders[alike.argmax()]], float(alike.max())
        else:
            leaders.append(position)
    return twins
