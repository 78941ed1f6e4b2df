"""What a reader of a run must know, the gravest first."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from fs_spark.config import thresholds
from fs_spark.config.settings import Config
from fs_spark.config.thresholds import FEW_EVENTS
from fs_spark.outputs.decision import Decision
from fs_spark.stats.association import show_vif
from fs_spark.stats.drift import PeriodDrift

_NAMES_SHOWN, _DOUBTFUL_SHOWN = 5, 15
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def warnings_of(decision: Decision, config: Config) -> list[str]:
    return [
        *(_too_strong(decision) if decision.census.target.classes and config.screens.leaks else ()),
        *_set_aside(decision),
        *_broken_rules(decision),
        *_proxies(decision, config.protected),
        *_shared_groups(decision),
        *_failed_fits(decision),
        *_too_little(decision, config.vote.rule),
        *_outliers(decision),
        *_unstable(decision),
        *_collinear(decision),
        *_guesses(decision, config.categorical),
    ]


def drift_note(drifts: Sequence[PeriodDrift], labels: Sequence[str]) -> str:
    note = ""
    if moving := [each for each in drifts if each.drifts]:
        worst = max(moving, key=lambda each: each.psi)
        note += f" Its distribution drifts (PSI {worst.psi:.2f} in {labels[worst.period]})."
    if flipped := [labels[each.period] for each in drifts if each.flips]:
        note += f" Its effect flips sign in {_some(flipped)}."
    return note


def _some(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def _sure_iv(decision: Decision, feature: int) -> float:
    """Return the feature's IV, or 0 if chance could explain it."""
    statistics = decision.measured.statistics[feature]
    return statistics.iv if statistics.p_value * len(decision.screened.offered) <= thresholds.CLEAR_ALPHA else 0.0


def _too_strong(decision: Decision) -> Iterator[str]:
    """No screen can prove these to be leaks, and no list of set-aside leaks may suggest that the rest is sound."""
    names, candidates = decision.screened.names, decision.candidates
    ivs = {feature: _sure_iv(decision, feature) for feature in candidates.ids if feature not in candidates.kept}
    strong = sorted((each for each, iv in ivs.items() if iv >= thresholds.DOUBTFUL_IV), key=lambda each: -ivs[each])
    doubts = {feature: f"IV {ivs[feature]:.2f}" for feature in strong}
    for pair in decision.screened.pairs:
        if pair.telling in ivs and not {pair.first, pair.second} & set(strong):
            doubts[pair.telling] = pair.describe(names)
    if doubts:
        selected_first = sorted(doubts, key=lambda feature: not decision.choice.selected[feature])
        listed = _some([f"{names[feature]} ({doubts[feature]})" for feature in selected_first], _DOUBTFUL_SHOWN)
        yield (
            f"Review these first, as they are too strong to believe: {listed}. "
            "Exclude those that are known only after the outcome, and name the sound ones in `keep`."
        )
    auc = next((each.score.value for each in decision.scores if each.subset == "selected"), 0.0)
    if auc >= thresholds.DOUBTFUL_AUC and any(each.status == "leak" for each in decision.screened.findings.values()):
        yield f"Do not trust the hold-out AUC of {auc:.3f}: beside the leaks, it suggests that there are more."


def _set_aside(decision: Decision) -> Iterator[str]:
    for feature, (status, evidence) in decision.screened.findings.items():
        name, kept, iv = (
            decision.screened.names[feature],
            feature in decision.candidates.kept,
            _sure_iv(decision, feature),
        )
        if status == "leak":
            yield f"Likely leak: {name}, as {evidence}. It was {'kept on request' if kept else 'set aside'}."
        elif status == "identifier" and iv >= thresholds.PREDICTIVE_IV and not kept:
            yield (
                f"{name} was set aside as an identifier, but it predicts the target (IV {iv:.2f}). "
                "If it measures something, name it in `keep`; if not, the rows may be ordered by time or by outcome."
            )


def _broken_rules(decision: Decision) -> Iterator[str]:
    names, scorecard = decision.screened.names, decision.choice.scorecard
    if scorecard is None:
        return
    for feature, faults in scorecard.breaches.items():
        yield f"{names[feature]} is kept on request, and breaks a rule of the scorecard: {faults}."
    if sure := [names[each] for each in scorecard.separating if _sure_iv(decision, each) >= thresholds.PREDICTIVE_IV]:
        yield (
            f"Left out of the scorecard, since a bin holds a single class: {_some(sure)}. "
            "Each is a leak, or a rule to apply before the score."
        )


def _proxies(decision: Decision, protected: Sequence[str]) -> Iterator[str]:
    names = decision.screened.names
    for name in protected if decision.choice.selected.any() else ():
        own = [each for each in decision.proxies if names[each.protected] == name and not np.isnan(each.score.value)]
        if not own:
            why = decision.measured.features.others.get(name, "too few rows have a value, or all have the same")
            yield f"The proxies of {name} were not measured, as {why}."
            continue
        is_amount = own[0].score.metric == "r2"
        limit, metric = (thresholds.PROXY_R2, "R²") if is_amount else (thresholds.PROXY_AUC, "AUC")
        strong = [
            f"{'the whole list' if each.feature is None else names[each.feature]} ({metric} {each.score.value:.2f})"
            for each in sorted(own, key=lambda each: -each.score.value)
            if each.score.value >= limit
        ]
        if strong:
            yield f"The protected column {name} has proxies: it is predicted by {_some(strong)}."


def _collinear(decision: Decision) -> Iterator[str]:
    high = sorted(
        (each for each, vif in decision.vifs.items() if vif > thresholds.MOST_VIF), key=decision.vifs.__getitem__
    )
    if high and not decision.choice.scorecard:
        listed = _some([f"{decision.screened.names[each]} ({show_vif(decision.vifs[each])})" for each in high[::-1]])
        yield (
            f"Selected features with a VIF over {thresholds.MOST_VIF:g}: {listed}. "
            "Trees do not mind, but a linear model would; `model=scorecard` chooses a list for one."
        )


def _shared_groups(decision: Decision) -> Iterator[str]:
    census = decision.census
    if census.rule.by == "split" and census.straddlers:
        shared = f"{census.straddlers:,} values of {census.group}"
        yield f"{shared} are on both sides of `split`, which flatters the scores."


def _failed_fits(decision: Decision) -> Iterator[str]:
    for method in dict.fromkeys(fit.method for fit in decision.voting_fits if fit.error):
        outcomes = [fit.error for fit in decision.voting_fits if fit.method == method]
        errors = list(filter(None, outcomes))
        failures = f"{len(errors)} of {len(outcomes)} replicates ({errors[0]})"
        yield f"{method} failed on {failures}; its vote counts the others."
    for fit in decision.fits:
        if fit.of_decoys and fit.error:
            yield f"{fit.method} failed on the decoys ({fit.error}), so all count as picked, and the list may be short."


def _too_little(decision: Decision, rule: str) -> Iterator[str]:
    sample, target = decision.measured.sample, decision.measured.target
    if target.classes:
        rows = np.bincount(sample.target.astype(int), sample.inflation, target.classes)
        if rows.min() < FEW_EVENTS:
            label = target.labels[rows.argmin()]
            yield f"Too few events: only {rows.min():.0f} training rows are {label!r}, so weak effects cannot show."
    elif len(sample) < FEW_EVENTS:
        yield f"Too few rows: with {len(sample)} for training, weak effects cannot show."
    if not decision.choice.selected.any():
        yield f"Nothing was selected: {_why_empty(decision, rule)}."
    scored = any(not np.isnan(each.score.value) for each in decision.scores)
    if decision.census.rule.by != "nothing" and decision.candidates.ids and not scored:
        yield "The hold-out has too few rows or events to be scored."


def _why_empty(decision: Decision, rule: str) -> str:
    statuses = {decision.verdicts[feature].status for feature in decision.candidates.ids}
    if not statuses:
        return "every feature was set aside"
    if rule == "majority" and not decision.ballot.majority.any():
        return "no feature won a majority"
    if "no_signal" in statuses:
        return "no feature predicts the target beyond chance"
    if decision.choice.scorecard and decision.choice.support.any():
        return "no feature keeps the rules of a scorecard"
    if not decision.choice.support.any():
        return "no method picked any feature, although some are related to the target"
    return "what the methods picked could be luck, or explains nothing on rows that the trees did not see"


def _outliers(decision: Decision) -> Iterator[str]:
    outcome, rows = decision.measured.plan.outcome, decision.measured.tally.outliers
    if rows:
        yield (
            f"The target has outliers, in {rows:,} of the training rows. The models and the scores clip it to between "
            f"{outcome.clip[0]:.10g} and {outcome.clip[1]:.10g}, and the correlations do not. "
            "If they are codes, `filter` them out."
        )


def _unstable(decision: Decision) -> Iterator[str]:
    selected = np.flatnonzero(decision.choice.selected)
    for flag, verb in (("drifts", "drift between periods"), ("flips", "flip sign in some period")):
        flagged = [each for each in selected if any(getattr(period, flag) for period in decision.measured.drifts[each])]
        if flagged:
            yield f"Selected features that {verb}: {_some([decision.screened.names[each] for each in flagged])}."


def _guesses(decision: Decision, declared: Sequence[str]) -> Iterator[str]:
    """Where the values allow two readings, say which was taken, and name the setting for the other."""
    plan, names = decision.measured.plan, decision.screened.names
    if doubt := decision.measured.target.doubt:
        yield doubt
    if grouped := decision.census.grouped_rows:
        yield (
            f"The weights were read as counts, so the {grouped:,} rows stand for {decision.census.rows:,}: "
            "they are whole numbers, and no two rows are equal. If they are not, divide them by their mean."
        )
    coded = [
        f"{names[feature]} ({', '.join(f'{code:.15g}' for code in codes)})"
        for feature, codes in plan.found_codes.items()
        if feature in decision.candidates.ids
    ]
    if coded:
        yield (
            f"Values that look like special codes got bins of their own, which `bins` lists: {_some(coded)}. "
            "Declare them in `special_values`, where an empty list says that a feature has none."
        )
    numerals = [
        names[feature]
        for feature, bins in enumerate(plan.level_bins, len(plan.number_bins))
        if len(bins.levels) > thresholds.NUMERAL_LEVELS
        and feature in decision.screened.offered
        and names[feature] not in declared
        and np.mean([bool(_NUMBER.fullmatch(level)) for level in bins.levels]) > thresholds.NUMERAL_SHARE
    ]
    if numerals:
        yield (
            f"Digits that are text, or have leading zeros, were read as codes: {_some(numerals)}. "
            "Name each in `categorical` or, if it is an amount, in `numeric`."
        )
