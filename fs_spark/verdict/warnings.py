"""What a reader of a run must know, the gravest first."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fs_spark.maths.drift import PeriodDrift
from fs_spark.target import FEW_EVENTS
from fs_spark.verdict.decide import Decision
from fs_spark.verdict.reasons import some

_DOUBTFUL_IV = 1.5  # the best application data stays near 1
_DOUBTFUL_SHOWN = 15
_DOUBTFUL_AUC = 0.98  # in a table that is known to hold leaks
_PREDICTIVE_IV, _CHANCE = 0.02, 0.01
_MANY_LEVELS, _MOSTLY = 50, 0.9
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def warnings_of(decision: Decision, drifts: Mapping[int, Sequence[PeriodDrift]]) -> list[str]:
    return [
        *_too_strong(decision),
        *_set_aside(decision),
        *_failed_fits(decision),
        *_too_little(decision),
        *_unstable(decision, drifts),
        *_guesses(decision),
    ]


def _too_strong(decision: Decision) -> Iterator[str]:
    """No screen can prove these to be leaks, and no list of set-aside leaks may suggest that the rest is sound."""
    names, measured = decision.names, decision.measured
    if not measured.target.classes or not decision.config.screens.leaks:
        return
    open_to_doubt = decision.candidates & ~decision.kept
    ivs = {
        feature: each.iv
        for feature, each in enumerate(measured.statistics)
        if open_to_doubt[feature] and each.iv >= _DOUBTFUL_IV and each.p_value * len(names) <= _CHANCE
    }
    doubts = {feature: f"IV {ivs[feature]:.2f}" for feature in sorted(ivs, key=lambda feature: -ivs[feature])}
    for pair in decision.telling_pairs:
        if open_to_doubt[pair.telling] and not {pair.first, pair.second} & ivs.keys():
            doubts[pair.telling] = pair.describe(names)
    if doubts:
        selected_first = sorted(doubts, key=lambda feature: not decision.choice.selected[feature])
        listed = some([f"{names[feature]} ({doubts[feature]})" for feature in selected_first], _DOUBTFUL_SHOWN)
        yield (
            f"Review these first, as they are too strong to believe: {listed}. "
            "Exclude those that are known only after the outcome, and name the sound ones in `keep`."
        )
    auc = next((score.value for subset, _, score in decision.validation if subset == "selected"), 0.0)
    if auc >= _DOUBTFUL_AUC and any(finding.status == "leak" for finding in decision.screened.values()):
        yield f"Do not trust the hold-out AUC of {auc:.3f}: beside the leaks, it suggests that there are more."


def _set_aside(decision: Decision) -> Iterator[str]:
    for feature, finding in decision.screened.items():
        name, statistics = decision.names[feature], decision.measured.statistics[feature]
        predicts = statistics.iv >= _PREDICTIVE_IV and statistics.p_value * len(decision.names) <= _CHANCE
        if finding.status == "leak":
            fate = "It was kept on request" if decision.kept[feature] else "It was set aside"
            yield f"Likely leak: {name}, as {finding.reason.partition(': ')[2]}. {fate}."
        elif finding.status == "identifier" and predicts and not decision.kept[feature]:
            yield (
                f"{name} was set aside as an identifier, but it predicts the target (IV {statistics.iv:.2f}). "
                "If it measures something, name it in `keep`; if not, the rows may be ordered by time or by outcome."
            )


def _failed_fits(decision: Decision) -> Iterator[str]:
    failures = Counter(fit.method for fit in decision.model_fits if fit.error)
    for method, count in failures.items():
        error = next(fit.error for fit in decision.model_fits if fit.method == method and fit.error)
        total = sum(fit.method == method for fit in decision.model_fits)
        yield f"{method} failed on {count} of {total} replicates ({error}); its vote counts the others."


def _too_little(decision: Decision) -> Iterator[str]:
    training, target = decision.measured.training, decision.measured.target
    if target.classes:
        rows = np.bincount(training.rows.target.astype(int), training.inflation, target.classes)
        if rows.min() < FEW_EVENTS:
            label = target.labels[rows.argmin()]
            yield f"Too few events: only {rows.min():.0f} training rows are {label!r}, so weak effects cannot show."
    elif len(training) < FEW_EVENTS:
        yield f"Too few rows: with {len(training)} for training, weak effects cannot show."
    if not decision.choice.selected.any():
        cause = "won a majority" if decision.config.vote.rule == "majority" else "predicts the target beyond chance"
        yield f"Nothing was selected: no feature {cause}."
    scored = any(not np.isnan(score.value) for _, _, score in decision.validation)
    if decision.config.holdout and decision.candidates.any() and not scored:
        yield "The hold-out has too few rows or events to be scored."


def _unstable(decision: Decision, drifts: Mapping[int, Sequence[PeriodDrift]]) -> Iterator[str]:
    for flag, verb in (("drifts", "drift between periods"), ("flips", "flip sign in some period")):
        flagged = [
            decision.names[feature]
            for feature, periods in drifts.items()
            if decision.choice.selected[feature] and any(getattr(period, flag) for period in periods)
        ]
        if flagged:
            yield f"Selected features that {verb}: {some(flagged)}."


def _guesses(decision: Decision) -> Iterator[str]:
    """Where the values allow two readings, say which was taken, and name the setting for the other."""
    measured = decision.measured
    if measured.target.doubt:
        yield measured.target.doubt
    coded = [
        f"{decision.names[feature]} ({', '.join(f'{code:.15g}' for code in codes)})"
        for feature, codes in measured.found_codes.items()
        if decision.candidates[feature]
    ]
    if coded:
        yield (
            f"Values that look like special codes got bins of their own, which `bins` lists: {some(coded)}. "
            "Declare them in `special_values`, where an empty list says that a feature has none."
        )
    numerals = [
        name
        for name, bins in zip(measured.layout.categories, measured.plan.level_bins, strict=True)
        if len(bins.levels) > _MANY_LEVELS
        and name not in decision.config.categorical
        and np.mean([bool(_NUMBER.fullmatch(level)) for level in bins.levels]) > _MOSTLY
    ]
    if numerals:
        yield (
            f"Digits that are text, or have leading zeros, were read as codes: {some(numerals)}. "
            "Name each in `categorical` or, if it is an amount, in `numeric`."
        )
