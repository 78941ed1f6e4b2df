"""Put the evidence rule's verdicts in words. A reason leads with the step that decided."""

from dataclasses import dataclass

import numpy as np

from fs_spark.config.thresholds import CLEAR_ALPHA
from fs_spark.selection.candidates import Candidates, Verdict
from fs_spark.selection.choice import CUT, Choice
from fs_spark.selection.evidence import Evidence
from fs_spark.selection.nomination import Field, Nomination

NO_SIGNAL = Verdict("no_signal", "Dropped: no feature of this table predicts the target beyond chance.")


def explain(field: Field, nomination: Nomination, evidence: Evidence, candidates: Candidates, rows: int) -> Choice:
    reasons = _Reasons(field, nomination, evidence, candidates, rows)
    verdicts = {feature: reasons.verdict(feature) for feature in candidates.ids}
    weighed = candidates.mask(nomination.nominees) | evidence.came_back
    adds = evidence.gains.shares
    # The votes vary with the samples, and every row's p-value does not.
    strength = -np.log(field.significance.p_values + 1e-300).round(6)
    order = candidates.best_first(evidence.selected, weighed, evidence.importance, strength, field.significance.iv)
    return Choice(
        evidence.selected,
        evidence.relevant,
        nomination.ballot.support,
        order,
        verdicts,
        evidence.stability,
        {feature: nomination.twins[feature][0] for feature, (status, _) in verdicts.items() if status == "duplicate"},
        {
            feature: float(evidence.importance[feature])
            for feature in np.flatnonzero(weighed & evidence.signal).tolist()
        },
        {feature: float(adds[feature]) for feature in candidates.ids},
        evidence.expected_false_picks,
        evidence.curve,
    )


@dataclass(frozen=True, eq=False)
class _Reasons:
    field: Field
    nomination: Nomination
    evidence: Evidence
    candidates: Candidates
    rows: int

    def verdict(self, feature: int) -> Verdict:
        if feature in self.candidates.kept:
            return Verdict("kept", f"Kept on request; {self._votes(feature)}.")
        if self.evidence.selected[feature]:
            return Verdict("selected", f"Selected: {self._why_selected(feature)}.")
        if not self.evidence.signal:
            return NO_SIGNAL
        status, reason = self._why_dropped(feature)
        return Verdict(status, f"{reason} {self._would_add(feature)}")

    def _why_selected(self, feature: int) -> str:
        evidence, partner = self.evidence, self.nomination.partners.get(feature)
        p_value = self.field.significance.p_values[feature]
        worth = f"holds {percent(evidence.importance[feature])} of what the trees explain"
        if evidence.came_back[feature]:
            share, p_value = percent(np.fmin(evidence.gains.shares[feature], 1)), evidence.gains.p_value[feature]
            worth = f"alone accounts for {share} of what the list explains on all {self.rows:,} training rows"
        elif partner is not None and evidence.selected[partner]:
            worth = f"predicts together with {self.candidates.names[partner]}, and {worth}"
        if self.nomination.ballot.support[feature] > 0:
            return f"it {worth}; {self._votes(feature)}"
        return f"it {worth}; by itself it is below the methods' thresholds, but it is no luck ({p_in_words(p_value)})"

    def _why_dropped(self, feature: int) -> Verdict:
        evidence, votes, share = self.evidence, self._votes(feature), self.evidence.importance[feature]
        if evidence.without_room[feature]:
            room = self.candidates.max_features
            return Verdict("redundant", f"Dropped: max_features leaves room for only {room}; {votes}.")
        if feature in self.nomination.twins:
            leader, similarity = self.nomination.twins[feature]
            fate = "which stays" if evidence.selected[leader] else "which was dropped too"
            name = self.candidates.names[leader]
            return Verdict("duplicate", f"Dropped as a near-duplicate of {name} ({similarity:.3f}), {fate}.")
        if evidence.unproven[feature]:
            return Verdict("weak", f"Dropped: with it, too many picks could be luck, by the decoys' count; {votes}.")
        if feature in self.nomination.nominees:
            held = percent(share) if share > 0 else "nothing"
            status = "redundant" if evidence.relevant[feature] else "weak"
            return Verdict(status, f"Dropped: it holds {held} of what the trees explain, too little to stay; {votes}.")
        return why_not_nominated(self.field, self.nomination, feature)

    def _would_add(self, feature: int) -> str:
        gains, everywhere = self.evidence.gains, f"On all {self.rows:,} training rows it would"
        if not gains.gain[feature] > 0 or gains.p_value[feature] > CLEAR_ALPHA:
            return f"{everywhere} add nothing to the list beyond chance."
        if not gains.explained:
            return f"{everywhere} explain {percent(gains.gain[feature])} of the target's variance."
        return f"{everywhere} add {percent(gains.shares[feature])} to what the list explains."

    def _votes(self, feature: int) -> str:
        return describe_votes(self.field, self.nomination, feature)


def why_not_nominated(field: Field, nomination: Nomination, feature: int) -> Verdict:
    significance, p_value = field.significance, p_in_words(field.significance.p_values[feature])
    if feature not in field.modelled:
        return CUT
    if nomination.proposed[feature]:
        tried, votes = len(significance.tested), describe_votes(field, nomination, feature)
        return Verdict("weak", f"Dropped: among {tried:,} features it could be luck ({p_value}); {votes}.")
    if significance.p_values[feature] <= significance.clear_bar:
        return Verdict("outvoted", f"Dropped: no method picked it, although it predicts the target ({p_value}).")
    return Verdict("weak", f"Dropped: no method voted for it ({p_value}).")


def describe_votes(field: Field, nomination: Nomination, feature: int) -> str:
    own, pooled = field.ballot, nomination.ballot
    if own.votes[feature] or not pooled.support[feature]:
        return own.describe(feature)
    names = ", ".join(each.method.name for each in pooled.counted if each.frequency[feature])
    with_twins = pooled.support[feature] > own.support[feature]
    return f"{names} picked it {'or a twin of it' if with_twins else 'in some replicates'}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def p_in_words(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value >= 1e-99 else "p < 1e-99"
