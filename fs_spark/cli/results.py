"""Print a result, the reasons behind one feature, and what changed between two runs."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console

from fs_spark.cli.text import plain, table
from fs_spark.errors import FsSparkError, did_you_mean
from fs_spark.inputs.columns import as_spelled
from fs_spark.methods import METHODS
from fs_spark.outputs.comparison import Comparison, scores_in_words
from fs_spark.redaction import redact
from fs_spark.result import Result

_MOST_DROPPED = 40
_MOST_LINES = 3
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
    if scores := list(scores_in_words(result.tables)):
        console.print(plain("; ".join(scores)), soft_wrap=True)
    for label, place in {
        "Hold-out": run["holdout"],
        "Run": run["run_id"],
        "MLflow": run["mlflow_link"],
        **places,
    }.items():
        if place is not None:
            console.print(plain(f"{label + ':':<11}{redact(str(place))}"), soft_wrap=True)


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


def print_comparison(console: Console, comparison: Comparison) -> None:
    for line in comparison.summary:
        console.print(plain(line), soft_wrap=True)
    for part in comparison.parts:
        if isinstance(part, str):
            console.print("", part, sep="\n")
        else:
            headers = [name.replace("_", " ").capitalize() for name in part.columns]
            rows = part.astype(object).where(part.notna(), "-").to_numpy()
            console.print("", table(headers, rows, right=("Rank before", "Rank after")), sep="\n")
