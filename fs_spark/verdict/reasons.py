"""Say in plain words why each feature was kept or dropped, and what a reader of the run must know."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow.compute as pc

from fs_spark.maths.drift import PeriodDrift
from fs_spark.verdict.decide import Decision

FEW_EVENTS = 30
_NAMES_SHOWN = 5


class Reasons:
    def __init__(self, decision: Decision) -> None:
        self.decision, self.choice = decision, decision.choice
        self.votes = {voter.method.name: voter.votes for voter in decision.ballot.voters}

    def of(self, feature: int) -> tuple[str, str]:
        """Return the feature's status and its reason."""
        decision, choice, votes = self.decision, self.choice, self._votes(feature)
        finding = decision.screened.get(feature)
        if decision.kept[feature]:
            return "kept", "Kept on request" + (f", although {finding.reason}." if finding else f"; {votes}.")
        if finding:
            advice = "" if finding.status == "constant" else " Name it in `keep` if it is sound."
            return finding.status, f"Set aside: {finding.reason}.{advice}"
        if choice.selected[feature]:
            return "selected", f"Selected: {votes}{self._worth(feature)}."
        if not choice.signal:
            return "no_signal", "Dropped: no feature of this table predicts the target beyond chance."
        if feature in choice.twins:
            partner, similarity = choice.twins[feature]
            fate = "which stays" if choice.selected[partner] else "which ranks higher but was not needed either"
            return "duplicate", f"Dropped as a near-duplicate of {decision.names[partner]} ({similarity:.3f}), {fate}."
        if feature in choice.trimmed:
            most = decision.config.max_features
            if most and choice.selected.sum() + len(set(decision.config.keep) - set(decision.names)) >= most:
                return "redundant", f"Dropped: {votes}, but max_features leaves room for only {most}."
            voted = any(picked[feature] for picked in self.votes.values())
            status, joint = ("redundant", "but") if voted else ("weak", "and")
            return status, f"Dropped: {votes}, {joint} in cross-validation the selected features do as well without it."
        if decision.config.vote.rule == "majority":
            return "outvoted", f"Dropped: {votes}, which is no majority."
        if not decision.modelled[feature]:
            return "cut", "Dropped at the first cut of a wide table: other features are stronger, alone or in pairs."
        if choice.relevant[feature]:
            return "redundant", f"Dropped: {votes}, but it adds nothing out of fold to the selected features."
        luck = ", and out of fold it gains no more than luck would" if choice.support[feature] > 0 else ""
        return "weak", f"Dropped: {votes}{luck}."

    def _votes(self, feature: int) -> str:
        voters = [name for name, votes in self.votes.items() if votes[feature]]
        if not voters:
            return "no method voted for it"
        if len(voters) == len(self.votes):
            return f"all {len(voters)} methods voted for it" if len(voters) > 1 else f"{voters[0]} voted for it"
        return f"{len(voters)} of {len(self.votes)} methods voted for it ({', '.join(voters)})"

    def _worth(self, feature: int) -> str:
        importance = self.choice.importance.get(feature)
        if importance is None:
            return ""
        joint = ", and" if any(votes[feature] for votes in self.votes.values()) else ", but"
        if feature in self.choice.partners:
            return f"{joint} it predicts together with {self.decision.names[self.choice.partners[feature]]}"
        if importance < 0.005:
            return f"{joint} cross-validation could not show the list to be as good without it"
        return f"{joint} shuffling it costs {min(importance, 1):.0%}{' or more' * (importance > 1)} of the model's gain"


def drift_note(drifts: Sequence[PeriodDrift], labels: Sequence[str]) -> str:
    note = ""
    if moving := [each for each in drifts if each.drifts]:
        worst = max(moving, key=lambda each: each.psi)
        note += f" Its distribution drifts (PSI {worst.psi:.2f} in {labels[worst.period]})."
    if flipped := [labels[each.period] for each in drifts if each.flips]:
        note += f" Its effect flips sign in {_some(flipped)}."
    return note


def warnings_of(decision: Decision, drifts: Mapping[int, Sequence[PeriodDrift]]) -> list[str]:
    names, measured, choice, found = decision.names, decision.measured, decision.choice, []
    for feature, finding in decision.screened.items():
        if finding.status == "leak":
            fate = "It was kept on request" if decision.kept[feature] else "It was set aside"
            found.append(f"Likely leak: {names[feature]}, as {finding.reason.partition(': ')[2]}. {fate}.")

    failures = Counter(fit.method for fit in decision.model_fits if fit.error)
    for method, count in failures.items():
        error = next(fit.error for fit in decision.model_fits if fit.method == method and fit.error)
        total = sum(fit.method == method for fit in decision.model_fits)
        found.append(f"{method} failed on {count} of {total} replicates ({error}); its vote counts the others.")

    training = measured.training
    if measured.target.classes:
        rows = np.bincount(training.rows.target.astype(int), training.inflation, measured.target.classes)
        if rows.min() < FEW_EVENTS:
            label = measured.target.labels[rows.argmin()]
            found.append(
                f"Too few events: only {rows.min():.0f} training rows are {label!r}, so weak effects cannot show."
            )
    elif len(training) < FEW_EVENTS:
        found.append(f"Too few rows: with {len(training)} for training, weak effects cannot show.")
    if not choice.selected.any():
        cause = "won a majority" if decision.config.vote.rule == "majority" else "predicts the target beyond chance"
        found.append(f"Nothing was selected: no feature {cause}.")
    scored = any(not np.isnan(score.value) for _, _, score in decision.validation)
    if decision.config.holdout and decision.candidates.any() and not scored:
        found.append("The hold-out has too few rows or events to be scored.")

    for flag, verb in (("drifts", "drift between periods"), ("flips", "flip sign in some period")):
        flagged = [
            names[f] for f, periods in drifts.items() if choice.selected[f] and any(getattr(p, flag) for p in periods)
        ]
        if flagged:
            found.append(f"Selected features that {verb}: {_some(flagged)}.")
    if as_text := _numbers_as_text(decision):
        found.append(
            f"Numbers stored as text were read as categories; cast them if they are amounts: {_some(as_text)}."
        )
    return found


def _numbers_as_text(decision: Decision) -> list[str]:
    measured, found = decision.measured, []
    for name, bins in zip(measured.layout.categories, measured.plan.level_bins, strict=True):
        if len(bins.levels) > 50 and name not in decision.config.categorical:
            numeric = pc.match_substring_regex(bins.levels, r"^-?(0|[1-9]\d*)(\.\d+)?$")
            found += [name] * (pc.mean(numeric).as_py() > 0.9)
    return found


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
