"""Lay a decision out as the rows of the result tables."""

import json
import platform
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from importlib import metadata
from typing import Any

import numpy as np
import pyarrow as pa

from fs_spark.config.settings import Config
from fs_spark.config.thresholds import all_thresholds
from fs_spark.inputs.columns import in_name_order
from fs_spark.methods import METHODS
from fs_spark.methods.base import Filter
from fs_spark.outputs.decision import Decision
from fs_spark.outputs.schemas import FORMAT_VERSION, SCHEMAS
from fs_spark.outputs.warnings import drift_note, warnings_of

Row = dict[str, Any]
_PACKAGES = (
    "fs-spark delta-spark numpy pandas pyarrow scipy scikit-learn lightgbm xgboost xgboost-cpu catboost boruta shap"
)


def tabulate(decision: Decision, run_id: str, origin: Mapping[str, Any]) -> dict[str, pa.Table]:
    """`origin` holds the columns of `runs` that tell where and when it ran."""
    config = decision.config
    rows = {name: list(table(decision, config)) for name, table in _TABLES.items()}
    selected = sum(row["selected"] for row in rows["selection"])
    rows["runs"] = [{**_run(decision, config), **origin, "selected": selected}]
    return {name: SCHEMAS[name].table(run_id, rows[name]) for name in SCHEMAS}


def package_versions(spark_version: str) -> str:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES.split()}
    installed = {name: package.version for name, package in found.items() if package}
    return json.dumps({"python": platform.python_version(), "spark": spark_version, **installed})


def _run(decision: Decision, config: Config) -> Row:
    census, holdout, target = decision.census, decision.holdout, decision.census.target
    return {
        "target": target.name,
        "task": target.task,
        "positive_label": target.event,
        "classes": list(target.labels),
        "rows": census.rows,
        "rows_without_target": census.rows_without_target,
        "training_rows": decision.measured.training_rows,
        "sampled_rows": decision.pooled_rows,
        "holdout_rows": int(holdout.sample.copies.sum()),
        "features": len(decision.screened.offered),
        "stability": decision.choice.stability,
        "warnings": warnings_of(decision, config),
        "config": json.dumps(config.public(), ensure_ascii=False),
        "format_version": FORMAT_VERSION,
        "holdout": holdout.description,
        "holdout_from": holdout.first_time,
        "holdout_to": holdout.last_time,
        "rows_held_out": holdout.rows,
        "rows_left_out": holdout.rows_left_out,
        "holdout_fingerprint": holdout.fingerprint,
        "thresholds": json.dumps(all_thresholds()),
        "expected_false_picks": decision.choice.expected_false_picks,
        "holdout_event_rate": _holdout_event_rate(decision),
    }


def _holdout_event_rate(decision: Decision) -> float | None:
    """Every row was counted, and the sample tells what one of each class weighs."""
    sample, rows = decision.holdout.sample, decision.measured.tally.rows[1]
    if not decision.census.target.classes or not len(sample):
        return None
    classes = sample.target.astype(int)
    drawn = np.bincount(classes, sample.copies * sample.inflation, len(rows))
    weights = rows * np.divide(
        np.bincount(classes, sample.weight, len(rows)), drawn, out=np.ones(len(rows)), where=drawn > 0
    )
    return float(weights[-1] / weights.sum())


def _offered(decision: Decision) -> dict[int, str]:
    return {feature: decision.screened.names[feature] for feature in decision.screened.offered}


def _selection(decision: Decision, config: Config) -> Iterator[Row]:
    rows, others = list(_feature_rows(decision)), decision.measured.features.others
    named = dict.fromkeys(config.exclude, "excluded") | dict.fromkeys(config.protected, "protected")
    others = config.withheld | others | {name: why for name, why in config.withheld.items() if name in named}
    for name in in_name_order(others.keys() - {config.target}):
        kept = name in config.keep
        status = "kept" if kept else named.get(name, "set_aside")
        reason = f"Kept on request, although {others[name]}." if kept else f"Not a candidate: {others[name]}."
        row = {"feature": name, "selected": kept, "relevant": False, "majority": False, "votes": 0}
        rows.append({**row, "status": status, "reason": reason})
    rows.sort(key=lambda row: not row["selected"])
    return ({**row, "rank": rank} for rank, row in enumerate(rows, 1))


def _feature_rows(decision: Decision) -> Iterator[Row]:
    choice, ballot, measured, names = decision.choice, decision.ballot, decision.measured, _offered(decision)
    periods = measured.plan.periods
    for feature in filter(names.__contains__, choice.order):
        (status, reason), drifts = decision.verdicts[feature], measured.drifts[feature]
        yield {
            "feature": names[feature],
            "selected": bool(choice.selected[feature]),
            "relevant": bool(choice.relevant[feature]),
            "majority": bool(ballot.majority[feature]),
            "votes": int(ballot.votes[feature]),
            "reason": reason + (drift_note(drifts, periods.labels) if periods else ""),
            "status": status,
            "support": choice.support[feature],
            "frequency": ballot.frequency[feature],
            "duplicate_of": names[choice.twins[feature]] if status == "duplicate" else None,
            "importance": choice.importance.get(feature),
            "adds": choice.adds.get(feature),
            "vif": decision.vifs.get(feature),
            "drifts": any(each.drifts for each in drifts) if periods else None,
            "flips": any(each.flips for each in drifts) if periods else None,
        }


def _votes(decision: Decision, _: Config) -> Iterator[Row]:
    for own in decision.ballot.methods:
        statuses = np.where(own.votes, "accepted", np.where(own.tentative, "tentative", "rejected"))
        columns = {"vote": own.votes, "frequency": own.frequency, "score": own.score, "status": statuses}
        seen, candidates = set(own.seen), set(decision.candidates.ids)
        for feature, name in _offered(decision).items():
            verdict = {column: values[feature].item() for column, values in columns.items()}
            unseen = {"status": "cut" if feature in candidates else "screened"}
            yield {"feature": name, "method": own.method.name, **(verdict if feature in seen else unseen)}


def _statistics(decision: Decision, _: Config) -> Iterator[Row]:
    features = decision.measured.features
    for feature, name in _offered(decision).items():
        each = decision.measured.statistics[feature]
        yield {
            "feature": name,
            "kind": "numeric" if feature < len(features.numbers) else "categorical",
            **{key: getattr(each, key) for key in ("missing_rate", "iv", "correlation", "correlation_kind", "p_value")},
            "data_type": features.data_types[name],
            "number_format": features.number_formats.get(name),
        }


def _bins(decision: Decision, _: Config) -> Iterator[Row]:
    for feature, name in _offered(decision).items():
        each = decision.measured.statistics[feature]
        figures = (values.tolist() for values in (each.counts, each.woe[:, -1], each.bin_iv, each.target_mean))
        for number, (label, counts, woe, iv, mean) in enumerate(zip(each.bins, *figures, strict=True)):
            totals = {"count": sum(counts), "events": counts[-1], "class_counts": counts}
            yield {"feature": name, "bin": number, **vars(label), **totals, "woe": woe, "iv": iv, "target_mean": mean}


def _correlations(decision: Decision, config: Config) -> Iterator[Row]:
    names, threshold = _offered(decision), config.scanning.pair_threshold
    for first, second, value, kind in decision.measured.pairs:
        if abs(value) >= threshold and first in names and second in names:
            feature_a, feature_b = sorted((names[first], names[second]))
            yield {"feature_a": feature_a, "feature_b": feature_b, "value": value, "kind": kind}


def _validation(decision: Decision, _: Config) -> Iterator[Row]:
    curve = [("cv_curve", size, score, None) for size, score in decision.choice.curve]
    for subset, size, score, ks in (*decision.scores, *curve):
        gini = 2 * score.value - 1 if score.metric == "auc" else None
        yield {"subset": subset, "size": size, **asdict(score), "gini": gini, "ks": ks}


def _coefficients(decision: Decision, _: Config) -> Iterator[Row]:
    if scorecard := decision.choice.scorecard:
        terms, names = scorecard.terms, decision.screened.names
        places = {feature: place for place, feature in enumerate(scorecard.features, 1)}
        ranked = [(names[feature], places[feature]) for feature in decision.choice.order if feature in places]
        for name, at in [(None, 0), *ranked]:
            figures = {"standard_error": terms.errors[at], "p_value": terms.p_values[at], "vif": terms.vifs[at]}
            yield {"feature": name, "coefficient": terms.coefficients[at], **figures}


def _proxies(decision: Decision, _: Config) -> Iterator[Row]:
    names = decision.screened.names
    for protected, feature, score in decision.proxies:
        yield {"protected": names[protected], "feature": None if feature is None else names[feature], **asdict(score)}


def _drift(decision: Decision, _: Config) -> Iterator[Row]:
    measured = decision.measured
    if periods := measured.plan.periods:
        for feature, name in _offered(decision).items():
            for each in measured.drifts[feature]:
                when = {"label": periods.labels[each.period], "holdout": measured.held_periods[each.period]}
                yield {"feature": name, **when, **vars(each)}


def _fits(decision: Decision, _: Config) -> Iterator[Row]:
    for own in decision.ballot.methods:
        if isinstance(own.method, Filter):
            figures = {"rows": decision.measured.training_rows, "picked": int(own.votes.sum())}
            yield {"method": own.method.name, "family": own.method.family, "status": "ok", **figures}
    for fit in decision.voting_fits:
        outcome = {"status": "ok", "picked": int(fit.selection.picked.sum())} if fit.selection else {"status": "failed"}
        yield {**vars(fit), "family": METHODS[fit.method].family, **outcome}


def _details(decision: Decision, _: Config) -> Iterator[Row]:
    for fit in decision.voting_fits:
        for detail in fit.selection.details if fit.selection else ():
            name = None if detail.feature is None else decision.screened.names[fit.features[detail.feature]]
            yield {**vars(detail), "method": fit.method, "replicate": fit.replicate, "feature": name}


_TABLES: dict[str, Callable[[Decision, Config], Iterator[Row]]] = {
    table.__name__.lstrip("_"): table
    for table in (
        _selection,
        _votes,
        _statistics,
        _bins,
        _correlations,
        _validation,
        _drift,
        _fits,
        _details,
        _coefficients,
        _proxies,
    )
}
