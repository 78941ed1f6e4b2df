"""The verdict in order: screen, cut, fit, vote, trim and validate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fs_spark.columns import Layout, Target
from fs_spark.config import Config
from fs_spark.maths.interactions import best_interactions
from fs_spark.maths.metrics import Score
from fs_spark.maths.periods import Periods
from fs_spark.maths.rows import Pool
from fs_spark.maths.sample import Sample, encode
from fs_spark.maths.seeds import derive_seed
from fs_spark.maths.statistics import FeatureStatistics
from fs_spark.maths.tally import ScanPlan
from fs_spark.progress import Progress
from fs_spark.verdict import leaks, screens
from fs_spark.verdict.ballot import Ballot, Voter
from fs_spark.verdict.choice import Choice, Field, choose_by_majority
from fs_spark.verdict.evidence import Signs, choose_by_evidence
from fs_spark.verdict.fits import Fit, fit_replicates
from fs_spark.verdict.judge import score_on_holdout
from fs_spark.verdict.pair_leaks import TellingPair, telling_pairs
from fs_spark.verdict.tasks import RunTasks
from fs_spark.verdict.trim import spaced_sizes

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
    found_codes: dict[int, tuple[float, ...]]  # the special codes that nobody declared
    data_types: dict[str, str]
    number_formats: dict[str, str]


class Decision:
    """Each property is one step, and is worked out only if a later one needs it."""

    def __init__(self, measured: Measured, config: Config, run_tasks: RunTasks) -> None:
        self.measured, self.config, self.run_tasks = measured, config, run_tasks
        self.names = measured.layout.names
        self.kept = np.array([name in config.keep for name in self.names])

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
        found = dict(self._screened_alone)
        for pair in self.telling_pairs:
            if pair.leaks:
                found[pair.telling] = screens.Screened("leak", f"it is a likely leak: {pair.describe(self.names)}")
        return found

    @cached_property
    def telling_pairs(self) -> list[TellingPair]:
        if not self.config.screens.leaks:
            return []
        measured = self.measured
        features = [feature for feature in range(len(self.names)) if feature not in self._screened_alone]
        alike = [(first, second) for first, second, _, _ in measured.pairs]
        return telling_pairs(
            features, alike, measured.plan.bins, measured.statistics, measured.training, measured.target.classes
        )

    @cached_property
    def _screened_alone(self) -> dict[int, screens.Screened]:
        measured, wanted, found = self.measured, self.config.screens, {}
        for feature, (name, statistics) in enumerate(zip(self.names, measured.statistics, strict=True)):
            finding = screens.constant(statistics)
            if not finding and wanted.identifiers:
                finding = screens.identifier(name, measured.training.rows.column(feature), measured.training_rows)
            if not finding and wanted.leaks:
                bins = measured.plan.bins[feature]
                finding = leaks.leak(feature, bins, statistics, measured.training, measured.target)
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
    def _signs(self) -> Signs:
        paired, partner, features = (
            np.ones(len(self.names)),
            np.arange(len(self.names)),
            np.flatnonzero(self.candidates),
        )
        sample = self._samples[0].subsample(derive_seed(self.config.seed, "pairs"), self.config.vote.rows)
        partners, paired[features] = best_interactions(sample)
        partner[features] = features[partners]
        return Signs(np.array([each.p_value for each in self.measured.statistics]), paired, partner, self.candidates)

    @cached_property
    def modelled(self) -> np.ndarray:
        """The candidates that pass the first cut: the best alone and the best in pairs, in turn."""
        most = self.config.sampling.max_columns
        if self.candidates.sum() <= most:
            return self.candidates
        signs, iv = self._signs, np.array([each.iv for each in self.measured.statistics]).round(10)
        alone = np.argsort(np.lexsort((-iv, np.log(signs.alone + 1e-300).round(6), ~self.candidates)))
        paired = np.argsort(np.argsort(signs.paired, kind="stable"))
        place = np.where(signs.paired < 0.05, np.minimum(alone, paired), alone)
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
        most = self.config.max_features
        room = most and most - len(set(self.config.keep) - set(self.names))
        if self.config.vote.rule == "majority" or not self.candidates.any():
            return choose_by_majority(self.ballot, Field(self.candidates, self.candidates, self.kept, room))
        field = Field(self.candidates, self.modelled, self.kept, room)
        return choose_by_evidence(self.ballot, field, self._signs, self._model_sample, self.config, self.run_tasks)

    @cached_property
    def validation(self) -> list[tuple[str, int, Score]]:
        """The hold-out's scores. They report, and nothing that chooses may read them."""
        if not len(self.measured.holdout) or not self.candidates.any():
            return []
        choice, place = self.choice, np.cumsum(self.candidates) - 1
        ranked = [int(place[f]) for f in choice.order if self.candidates[f] and f not in choice.twins]
        chosen = place[choice.selected & self.candidates].tolist()
        longest = min(len(ranked), max(3 * len(chosen), 20))
        sizes = {*spaced_sizes(longest, _HOLDOUT_CURVE_POINTS).tolist(), len(chosen)} - {0}
        lists = [
            ("selected", chosen),
            ("majority", place[self.ballot.majority].tolist()),
            ("all", place[self.candidates].tolist()),
            *(("curve", ranked[:size]) for size in sorted(sizes)),
        ]
        seed = derive_seed(self.config.seed, "holdout")
        training, holdout = self._samples
        scores = score_on_holdout(training, holdout, [features for _, features in lists], seed, self.run_tasks)
        return [(subset, len(features), score) for (subset, features), score in zip(lists, scores, strict=True)]
