"""Say in plain words why each feature was kept or dropped."""

from __future__ import annotations

from collections.abc import Sequence

from fs_spark.maths.drift import PeriodDrift
from fs_spark.verdict.decide import Decision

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
        note += f" Its effect flips sign in {some(flipped)}."
    return note


def some(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")
