"""Print a result, the reasons behind one feature, and what changed between two runs."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from rich.console import Console

from fs_spark.cli.text import plain, table
from fs_spark.errors import FsSparkError, did_you_mean
from fs_spark.inputs.columns import as_spelled
from fs_spark.methods import METHODS
from fs_spark.redaction import redact
from fs_spark.result import Result

_MOST_DROPPED = 40
_MOST_LINES = 3
_SCORED = {"selected": "selected", "majority": "majority vote", "all": "all features"}
Row = dict[str, Any]


def print_result(console: Console, result: Result, places: Mapping[str, object]) -> None:
    run, rows, methods = result.run, result.tables["selection"].to_pylist(), len(result.config["methods"])
    shown = rows[: run["selected"] + _MOST_DROPPED]

    def cells(row: Row) -> list[object]:
        style = "bold" if row["selected"] else "dim"
        name = plain(("✓ " if row["selected"] else "  ") + row["feature"], style)
        return [row["rank"], name, f"{row['votes']}/{methods}", plain(row["reason"], "" if row["selected"] else "dim")]

    console.print()
    console.print(table(("Rank", "Feature", "Votes", "Reason"), map(cells, shown), right=("Rank", "Votes")))
    if len(rows) > len(shown):
        console.print(f"... and {len(rows) - len(shown):,} more dropped; the report and the tables have them all.")
    console.print()
    for warning in run["warnings"]:
        console.print(plain("Warning: ", "bold yellow") + plain(warning), soft_wrap=True)
    headline = f"Selected {run['selected']} of {run['features']} features"
    console.print(
        plain(headline, "bold") + plain(": " * bool(result.selected) + ", ".join(result.selected)), soft_wrap=True
    )
    if run["expected_false_picks"] is not None:
        console.print(f"Expected false picks: {run['expected_false_picks']:.1f}, counted by shuffled decoys")
    if scores := list(_scores(result)):
        console.print(plain("; ".join(scores)), soft_wrap=True)
    for label, place in {"Hold-out": run["holdout"], "Run": run["run_id"], **places}.items():
        if place is not None:
            console.print(plain(f"{label + ':':<11}{redact(str(place))}"), soft_wrap=True)


def _scores(result: Result) -> Iterator[str]:
    by_subset = {row["subset"]: row for row in result.tables["validation"].to_pylist() if row["value"] is not None}
    for subset, label in _SCORED.items():
        if row := by_subset.get(subset):
            if subset == "selected":
                metric = row["metric"].replace("_", " ").replace("auc", "AUC").replace("r2", "R²")
                yield f"Hold-out {metric} {row['value']:.3f} (95% interval {row['low']:.3f} to {row['high']:.3f})"
            else:
                yield f"{label} ({row['size']}) {row['value']:.3f}"


def print_explanation(console: Console, result: Result, feature: str, newest: Mapping[tuple[str, str], str]) -> None:
    """`newest` holds the last run of each name and target in the output."""
    run, names = result.run, result.tables["selection"]["feature"].to_pylist()
    feature = as_spelled(feature, names)

    def rows_of(name: str, column: str = "feature") -> list[Row]:
        return [row for row in result.tables[name].to_pylist() if row[column] == feature]

    if not rows_of("selection"):
        raise FsSparkError(
            f"run {result.run_id}, of {run['name']}, has no feature {feature!r}{did_you_mean(feature, names)}"
        )
    verdict = rows_of("selection")[0]
    fate = "selected" if verdict["selected"] else "not selected"
    console.print(plain(feature, "bold") + plain(f" is {fate}, rank {verdict['rank']}, in run {result.run_id}"))
    line = f"The run is of {run['name']}, for {run['target']}, and finished {run['finished_at']:%Y-%m-%d %H:%M} UTC."
    if others := [key for key in newest if key != (run["name"], run["target"])]:
        listed = "; ".join(f"{newest[name, target]} ({name}, for {target})" for name, target in others[-_MOST_LINES:])
        line += f" For another line of runs, give --name or --run-id: {listed}."
    console.print(plain(line, "dim"), soft_wrap=True)
    console.print(plain(verdict["reason"]), soft_wrap=True)
    for row in rows_of("statistics"):
        facts = [row["kind"], f"{row['missing_rate']:.1%} missing", f"IV {row['iv']:.4f}"]
        facts += [f"{row['correlation_kind']} {row['correlation']:.3f}"] if row["correlation"] is not None else []
        facts += [f"p-value {row['p_value']:.2g}"] + ([f"VIF {verdict['vif']:.2f}"] if verdict["vif"] else [])
        console.print(plain(", ".join(facts)))

    def vote_cells(row: Row) -> list[object]:
        if row["vote"] is None:
            return [row["method"], row["status"], "", "", ""]
        measure = METHODS[row["method"]].score_name if row["method"] in METHODS else ""
        status = plain(row["status"], "bold" if row["vote"] else "")
        return [row["method"], status, f"{row['frequency']:.0%}", f"{row['score']:.4f}", measure]

    if votes := rows_of("votes"):
        headers: tuple[str, ...] = ("Method", "Verdict", "Picked", "Score", "The score is the")
        console.print("", table(headers, map(vote_cells, votes), right=("Picked", "Score")), sep="\n")
    if bins := sorted(rows_of("bins"), key=lambda row: row["bin"]):
        headers = ("Bin", "Rows", "Mean target" if result.run["task"] == "regression" else "Event rate", "WoE")
        cells = [
            [row["label"], f"{row['count']:,.0f}", f"{row['target_mean']:.4g}", f"{row['woe']:+.3f}"] for row in bins
        ]
        console.print("", table(headers, cells[:_MOST_DROPPED], right=headers[1:]), sep="\n")
    partners = [(row["feature_b"], row) for row in rows_of("correlations", "feature_a")]
    partners += [(row["feature_a"], row) for row in rows_of("correlations", "feature_b")]
    if partners:
        partners.sort(key=lambda partner: -abs(partner[1]["value"]))
        listed = ", ".join(f"{name} ({row['value']:.2f})" for name, row in partners[:8])
        console.print("", plain(f"Strongly associated with {listed}"), sep="\n")


def print_comparison(console: Console, before: Result, after: Result) -> None:
    old, new = ({row["feature"]: row for row in result.tables["selection"].to_pylist()} for result in (before, after))
    was, now = set(before.selected), set(after.selected)

    def cells(change: str, name: str) -> list[object]:
        ranks = [side[name]["rank"] if name in side else "-" for side in (old, new)]
        return [change, name, *ranks, new[name]["reason"] if name in new else "It is not in the input."]

    changes = [cells("entered", name) for name in after.selected if name not in was]
    changes += [cells("left", name) for name in before.selected if name not in now]
    changes += [
        cells("moved", name) for name in after.selected if name in was and old[name]["rank"] != new[name]["rank"]
    ]
    for result in (before, after):
        console.print(plain("; ".join([f"{result.run_id}: {len(result.selected)} selected", *_scores(result)])))
    console.print(plain(_compare_holdouts(before.run, after.run, old.keys() == new.keys())), soft_wrap=True)
    headers = ("Change", "Feature", "Rank before", "Rank after", "Reason after")
    console.print(
        "", table(headers, changes, right=headers[2:4]) if changes else "The two lists are the same.", sep="\n"
    )

    first, second = _settings(before), _settings(after)
    if None not in (before.run["thresholds"], after.run["thresholds"]):
        first, second = first | _flat(before.run, "thresholds"), second | _flat(after.run, "thresholds")
    differing = [[key, first.get(key), second.get(key)] for key in first | second if first.get(key) != second.get(key)]
    console.print(
        "", table(("Setting", "Before", "After"), differing) if differing else "No setting differs.", sep="\n"
    )


def _compare_holdouts(before: Row, after: Row, same_columns: bool) -> str:
    if None in (before["holdout"], after["holdout"]):
        return "An older version did not store its hold-out, so the two may differ."
    if before["holdout_fingerprint"] == after["holdout_fingerprint"]:
        return f"The hold-out is the same: {after['holdout']}."
    both = "".join(f" {run['run_id']}: {run['holdout']}." for run in (before, after))
    # Rows without a group or a time are known only by their values.
    if before["holdout"] == after["holdout"] and not same_columns:
        return f"The inputs have other columns, so the hold-outs may differ.{both}"
    return f"The hold-outs differ, so the scores are not on the same rows.{both}"


def _settings(result: Result) -> dict[str, str]:
    run = result.run
    read = {"input_version": json.dumps(run["input_version"]), "rows read": str(run["rows"])}
    return _flat(run, "config") | {"run_id": ""} | read | _flat(run, "package_versions", "version of ")


def _flat(run: Row, column: str, prefix: str = "") -> dict[str, str]:
    [settings] = pd.json_normalize(json.loads(run[column])).to_dict("records")
    return {prefix + key: json.dumps(value, ensure_ascii=False) for key, value in settings.items()}
