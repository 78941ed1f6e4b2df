"""The evidence rule: let twins give way, nominate generously, trim by cross-validation, and refuse mere luck."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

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
from fs_spark.verdict.trim import Curve, trace_curve

_MOST_NOMINEES = 200
_FAMILIES = {"filter", "linear", "tree"}


@dataclass(frozen=True)
class Signs:
    """Each feature's p-value alone, and with its best partner."""

    alone: np.ndarray
    paired: np.ndarray
    partner: np.ndarray
    tested: np.ndarray  # marks the features that the search covered

    @cached_property
    def p_values(self) -> np.ndarray:
        """The better of the two, allowing for the many more pairs than features."""
        return np.minimum(self.alone, self.paired * self.tested.sum())

    @cached_property
    def level(self) -> float:
        return credible_level(self.alone[self.tested])

    @property
    def hidden(self) -> np.ndarray:
        """The features that show clearly in a pair, and not alone."""
        return (self.alone * self.tested.sum() > 0.01) & (self.paired * self.tested.sum() < 0.05)

    @property
    def clear(self) -> np.ndarray:
        return np.minimum(self.alone, self.paired) * self.tested.sum() < 0.05

    @property
    def beyond_chance(self) -> bool:
        return any_beyond_chance(self.alone[self.tested]) or any_beyond_chance(self.paired[self.tested])


@dataclass(frozen=True)
class _Slate:
    """Whom the vote puts forward, once twins have given way."""

    leader: np.ndarray  # the twin that each feature gave way to, or itself
    support: np.ndarray
    confirmed: np.ndarray
    by_vote: np.ndarray  # every feature, best first
    nominees: np.ndarray
    hidden: np.ndarray  # marks the nominated features that show only in a pair
    partners: dict[int, int]


def choose_by_evidence(
    ballot: Ballot, field: Field, signs: Signs, pool: Sample, config: Config, run_tasks: RunTasks
) -> Choice:
    """`pool` holds the modelled features."""
    sample = pool.subsample(derive_seed(config.seed, "trim"), config.vote.rows)
    twins = _find_twins(sample, field, field.best_first(ballot.support, ballot.standing), config)
    slate, signal = _nominate(ballot, field, signs, twins), signs.beyond_chance
    if not len(slate.nominees) or len(np.unique(sample.unit)) < 2:
        return Choice(field.kept, ballot.confirmed & signal, slate.by_vote, slate.support, signal=signal, twins=twins)

    room = None if field.room is None else field.room - int((field.kept & ~field.modelled).sum())
    curve = _cross_validate(sample, field, signs, slate, room, config, run_tasks)
    signal = signal or curve.beyond_chance()
    size = curve.cut(max(1, field.kept[slate.nominees].sum()), config.vote.tolerance) if signal else 0
    size = size if room is None else min(size, room)

    features, everyone = np.flatnonzero(field.modelled), np.arange(len(field.kept))
    standing = features[curve.order]
    selected = field.kept | np.isin(everyone, standing[:size])
    # Boruta confirms the luckiest noise now and then, and more often among those that a first cut picked for luck.
    plausible = signs.clear | (field.modelled == field.candidates).all()
    relevant = ((slate.confirmed & plausible) | (selected & ~field.kept) | slate.hidden) & signal
    position = np.full(len(everyone), len(everyone))
    position[standing] = np.arange(len(standing))
    return Choice(
        selected,
        relevant | relevant[slate.leader],
        np.lexsort((np.argsort(slate.by_vote), position, ~selected)),
        slate.support,
        frozenset(standing[size:].tolist()),
        signal,
        twins,
        slate.partners,
        {int(features[feature]): gain / curve.explained for feature, gain in curve.gains.items()} if signal else {},
        curve.scores,
    )


def _nominate(ballot: Ballot, field: Field, signs: Signs, twins: dict[int, tuple[int, float]]) -> _Slate:
    everyone = np.arange(len(field.kept))
    leader = np.array([twins[feature][0] if feature in twins else feature for feature in everyone.tolist()])
    pooled = ballot.pooled(leader)
    by_vote = field.best_first(pooled.support, ballot.standing)

    nominated = field.kept | (pooled.support > 0)
    if {voter.method.family for voter in ballot.counted} == _FAMILIES:
        # Every method has a threshold that weak features miss. A user who picks a few methods wants theirs to hold.
        nominated |= signs.p_values <= signs.level
    nominated &= field.modelled & (leader == everyone)
    hidden = nominated & signs.hidden
    partners = {feature: int(leader[signs.partner[feature]]) for feature in np.flatnonzero(hidden).tolist()}
    partners = {feature: other for feature, other in partners.items() if nominated[other] and other != feature}
    first = field.kept | np.isin(everyone, [*partners, *partners.values()])
    nominees = by_vote[nominated[by_vote] & (first[by_vote] | (np.cumsum(nominated[by_vote]) <= _MOST_NOMINEES))]
    return _Slate(leader, pooled.support, pooled.confirmed, by_vote, nominees, hidden, partners)


def _cross_validate(
    sample: Sample, field: Field, signs: Signs, slate: _Slate, room: int | None, config: Config, run_tasks: RunTasks
) -> Curve:
    """The curve numbers the features by their places in `sample`."""
    place, nominees, seed = np.cumsum(field.modelled) - 1, slate.nominees, derive_seed(config.seed, "folds")
    pairs = sorted({(int(place[min(pair)]), int(place[max(pair)])) for pair in slate.partners.items()})
    validation = CrossValidation(sample, sample.folds(config.vote.folds, seed), pairs, seed)
    kept, p_values = field.kept[nominees], signs.p_values[nominees]
    return trace_curve(validation, place[nominees], kept, p_values, signs.level, room, run_tasks)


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
