"""The verdict in order: screen, cut, fit, vote, trim and validate."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fs_spark.columns import Layout, Target
from fs_spark.config import Config
from fs_spark.maths.interactions import interaction_p_values
from fs_spark.maths.metrics import Score
from fs_spark.maths.periods import Periods
from fs_spark.maths.rows import Pool
from fs_spark.maths.sample import Sample, encode
from fs_spark.maths.seeds import derive_seed
from fs_spark.maths.statistics import FeatureStatistics
from fs_spark.maths.tally import ScanPlan
from fs_spark.maths.twins import similarities
from fs_spark.progress import Progress
from fs_spark.verdict import evidence, screens
from fs_spark.verdict.ballot import Ballot, Voter
from fs_spark.verdict.fits import Fit, fit_replicates
from fs_spark.verdict.judge import CrossValidation, score_on_holdout
from fs_spark.verdict.tasks import RunTasks

_HOLDOUT_CURVE_POINTS = 7


@dataclass(frozen=True)
class Measured:
    """All that the verdict needs to know of the table."""

    layout: Layout
    target: Target
    plan: ScanPlan
    statistics: list[FeatureStatistics]
    pairs: list[tuple[int, int, float, str]]  # two features, their association and its kind
    training_rows: int
    row_weight: float  # the weight that is worth one independent row
    periods: Periods | None
    training: Pool
    holdout: Pool


@dataclass(frozen=True)
class Choice:
    """What a rule makes of the ballot. Arrays have a place for every feature."""

    selected: np.ndarray
    relevant: np.ndarray
    order: np.ndarray  # every feature, best first
    support: np.ndarray
    signal: bool = True
    twins: dict[int, tuple[int, float]] = field(default_factory=dict)  # who gave way to whom, at what similarity
    trimmed: frozenset[int] = frozenset()
    importance: dict[int, float] = field(default_factory=dict)
    curve: list[tuple[int, Score]] = field(default_factory=list)


class Decision:
    """Each property is one step, and is worked out only if a later one needs it."""

    def __init__(self, measured: Measured, config: Config, run_tasks: RunTasks) -> None:
        self.measured, self.config, self.run_tasks = measured, config, run_tasks
        self.names = measured.layout.names
        self.kept = np.array([name in config.keep for name in self.names])
        self.p_values = np.array([each.p_value for each in measured.statistics])

    def work_out(self, progress: Progress) -> None:
        with progress.stage("screen", "Screening for constants, identifiers and leaks"):
            _ = self.screened
        if any(method.family != "filter" for method in self.config.voters):
            with progress.stage("fit", "Fitting the methods"):
                _ = self.model_fits
        with progress.stage("vote", "Voting" if self.config.vote.rule == "majority" else "Voting and trimming"):
            _ = self.choice
        if len(self.measured.holdout):
            with progress.stage("validate", "Scoring the hold-out"):
                _ = self.validation

    @cached_property
    def screened(self) -> dict[int, screens.Screened]:
        """What each screen found, in kept features too."""
        measured, wanted, found = self.measured, self.config.screens, {}
        for feature, (name, statistics) in enumerate(zip(self.names, measured.statistics, strict=True)):
            finding = screens.constant(statistics)
            if not finding and wanted.identifiers:
                finding = screens.identifier(name, measured.training.rows.column(feature), measured.training_rows)
            if not finding and wanted.leaks:
                bins = measured.plan.bins[feature]
                finding = screens.leak(feature, bins, statistics, measured.training, measured.target)
            if finding:
                found[feature] = finding
        return found

    @cached_property
    def candidates(self) -> np.ndarray:
        def passes(feature: int) -> bool:
            finding = self.screened.get(feature)
            return finding is None or (self.kept[feature] and finding.status != "constant")

        return np.array([passes(feature) for feature in range(len(self.names))])

    @cached_property
    def _samples(self) -> list[Sample]:
        """The candidates, in the training pool and in the hold-out."""
        measured, features = self.measured, np.flatnonzero(self.candidates).tolist()
        return encode([measured.training, measured.holdout], features, measured.plan.bins, measured.target.classes)

    @cached_property
    def _interaction_p_values(self) -> np.ndarray:
        p_values = np.ones(len(self.names))
        sample = self._samples[0].subsample(derive_seed(self.config.seed, "pairs"), self.config.vote.rows)
        p_values[self.candidates] = interaction_p_values(sample)
        return p_values

    @cached_property
    def modelled(self) -> np.ndarray:
        """The candidates that pass the first cut: the best alone and the best in pairs, in turn."""
        most = self.config.sampling.max_columns
        if self.candidates.sum() <= most:
            return self.candidates
        iv = np.array([each.iv for each in self.measured.statistics]).round(10)
        alone = np.argsort(np.lexsort((-iv, np.log(self.p_values + 1e-300).round(6), ~self.candidates)))
        paired = np.argsort(np.argsort(self._interaction_p_values, kind="stable"))
        place = np.where(self._interaction_p_values < 0.05, np.minimum(alone, paired), alone)
        return self.candidates & (self.kept | (np.argsort(np.lexsort((alone, place))) < most))

    @cached_property
    def _model_sample(self) -> Sample:
        return self._samples[0].select(np.flatnonzero(self.modelled[self.candidates]))

    @cached_property
    def model_fits(self) -> list[Fit]:
        needed = self.candidates.any() and any(method.family != "filter" for method in self.config.voters)
        return fit_replicates(self._model_sample, self.config, self.run_tasks) if needed else []

    @cached_property
    def ballot(self) -> Ballot:
        statistics = [self.measured.statistics[feature] for feature in np.flatnonzero(self.candidates)]
        voters = []
        for method in self.config.voters:
            if method.family == "filter":
                seen = self.candidates
                selections = [method.select(statistics, self.config.section(method.name))] if statistics else []
            else:
                seen = self.modelled
                selections = [fit.selection for fit in self.model_fits if fit.method == method.name and fit.selection]
            voters.append(Voter.of(method, self.config.method_weight(method.name), selections, seen))
        return Ballot(voters)

    @cached_property
    def choice(self) -> Choice:
        if self.config.vote.rule == "evidence" and self.candidates.any():
            return self._choose_by_evidence()
        ballot = self.ballot
        order = np.lexsort((-ballot.standing, -ballot.frequency, -ballot.vote_share, ~self.kept, ~self._eligible))
        selected = (ballot.majority | self.kept) & (np.argsort(order) < (self._room or len(order)))
        trimmed = frozenset(np.flatnonzero(ballot.majority & ~selected).tolist())
        return Choice(selected, ballot.majority | self._confirmed, order, ballot.support(), trimmed=trimmed)

    @property
    def _eligible(self) -> np.ndarray:
        return self.candidates | self.kept

    @property
    def _room(self) -> int | None:
        """`max_features`, less the kept columns that are no candidates."""
        most = self.config.max_features
        return most and most - len(set(self.config.keep) - set(self.names))

    @property
    def _confirmed(self) -> np.ndarray:
        votes = [voter.votes for voter in self.ballot.counted if voter.method.tests_chance]
        return np.any([np.zeros_like(self.kept), *votes], axis=0)

    def _choose_by_evidence(self) -> Choice:
        ballot, config, features = self.ballot, self.config, np.flatnonzero(self.modelled)
        sample = self._model_sample.subsample(derive_seed(config.seed, "trim"), config.vote.rows)
        alone, paired = self.p_values[self.candidates], self._interaction_p_values[self.candidates]
        real_share, p_values = evidence.share_of_real(alone), np.minimum(self.p_values, self._interaction_p_values)

        by_vote = np.lexsort((-ballot.standing, -ballot.support(), ~self.kept, ~self._eligible))
        twins = self._find_twins(sample, by_vote)
        leader = np.arange(len(self.names))
        for twin, (partner, _) in twins.items():
            leader[twin] = partner
        support = ballot.support(leader)
        nominated = self.kept | (support > 0)
        if {voter.method.family for voter in ballot.counted} == {"filter", "linear", "tree"}:
            nominated |= evidence.credible(p_values, real_share)
        by_vote = np.lexsort((-ballot.standing, -support, ~self.kept, ~self._eligible))
        nominated &= self.modelled & (leader == np.arange(len(leader)))
        nominees = by_vote[nominated[by_vote]][: max(evidence.MOST_NOMINEES, self.kept.sum())]

        signal = evidence.beyond_chance_alone(alone) or evidence.beyond_chance_alone(paired)
        trim = evidence.Trim(False, np.empty(0, int), 0)
        if len(nominees):
            seed = derive_seed(config.seed, "folds")
            validation = CrossValidation(sample, sample.folds(config.vote.folds, seed), seed, self.run_tasks)
            room = self._room and self._room - int((self.kept & ~self.modelled).sum())
            nominees = np.searchsorted(features, nominees)
            trim = evidence.trim(
                validation, nominees, self.kept[features], p_values[features], real_share, signal, config.vote, room
            )

        standing = features[trim.order]
        selected = self.kept.copy()
        selected[standing[: trim.size]] = True
        relevant = (self._confirmed | (selected & ~self.kept)) & trim.signal
        relevant |= relevant[leader]
        place = np.full(len(leader), len(leader))
        place[standing] = np.arange(len(standing))
        return Choice(
            selected,
            relevant,
            np.lexsort((np.argsort(by_vote), place, ~selected)),
            support,
            trim.signal,
            twins,
            frozenset(standing[trim.size :].tolist()),
            {int(features[feature]): value for feature, value in trim.importance.items()},
            trim.curve,
        )

    def _find_twins(self, sample: Sample, order: np.ndarray) -> dict[int, tuple[int, float]]:
        """Let each feature give way to the likest of the better ones that have not given way themselves."""
        features, similarity = np.flatnonzero(self.modelled), similarities(sample)
        leaders: list[int] = []
        twins = {}
        for position in np.searchsorted(features, order[self.modelled[order]]):
            alike = similarity[position, leaders]
            if alike.max(initial=0) >= self.config.vote.duplicate_threshold and not self.kept[features[position]]:
                twins[int(features[position])] = int(features[leaders[alike.argmax()]]), float(alike.max())
            else:
                leaders.append(position)
        return twins

    @cached_property
    def validation(self) -> list[tuple[str, int, Score]]:
        """The hold-out's scores. They report, and nothing that chooses may read them."""
        if not len(self.measured.holdout) or not self.candidates.any():
            return []
        choice, place = self.choice, np.cumsum(self.candidates) - 1
        ranked = [int(place[f]) for f in choice.order if self.candidates[f] and f not in choice.twins]
        chosen = place[choice.selected & self.candidates].tolist()
        longest = min(len(ranked), max(3 * len(chosen), 20))
        sizes = {*evidence.spaced_sizes(longest, _HOLDOUT_CURVE_POINTS).tolist(), len(chosen)} - {0}
        lists = [
            ("selected", chosen),
            ("majority", place[self.ballot.majority].tolist()),
            ("all", place[self.candidates].tolist()),
            *(("curve", ranked[:size]) for size in sorted(sizes)),
        ]
        seed = derive_seed(self.config.seed, "holdout")
        scores = score_on_holdout(*self._samples, [features for _, features in lists], seed, self.run_tasks)
        return [(subset, len(features), score) for (subset, features), score in zip(lists, scores, strict=True)]
