"""Every result table, defined once: for Delta, for the catalog's comments and for the docs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

# A new format may only add tables, and columns at the end of one. In an older output they read as empty, or as null.
FORMAT_VERSION = 2
FORMAT_KEY = "fs_spark_format"  # in each column's metadata
# The comment on `run_id` is also how a table is recognised as ours, so it must never change.
OWNER_MARK = "The fs-spark run that wrote this row"

_ARROW_TYPES = {
    "string": pa.string(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "timestamp": pa.timestamp("us", "UTC"),
    "array<double>": pa.list_(pa.float64()),
    "array<string>": pa.list_(pa.string()),
}


@dataclass(frozen=True)
class Schema:
    description: str
    own_columns: dict[str, tuple[str, str]]
    since: int = 1  # the format that added it

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        """The SQL type and the comment of each column."""
        return {"run_id": ("string", OWNER_MARK), **self.own_columns}

    @property
    def arrow(self) -> pa.Schema:
        return pa.schema((name, _ARROW_TYPES[kind]) for name, (kind, _) in self.columns.items())

    def table(self, run_id: str, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
        """Build the table. A column that a row leaves out is null, and so is NaN."""
        records = [{**row, "run_id": run_id} for row in rows]
        columns = [
            pa.array([row.get(each.name) for row in records], each.type, from_pandas=True) for each in self.arrow
        ]
        return pa.Table.from_arrays(columns, schema=self.arrow)


_FEATURE = ("string", "The column, spelled as in the input")
_METHOD = ("string", "The method")
_REPLICATE = ("int", "The replicate, from 0; null for a filter")

SCHEMAS = {
    "selection": Schema(
        "A row per input column other than the target",
        {
            "feature": _FEATURE,
            "selected": ("boolean", "It is on the final list"),
            "relevant": ("boolean", "It has real signal, redundant or not"),
            "majority": ("boolean", "More than half of the methods, by weight, voted for it"),
            "rank": ("int", "1 is the best; selected features come first"),
            "votes": ("int", "How many methods voted for it"),
            "reason": ("string", "Why it was kept or dropped"),
            "status": ("string", "The reason as one word, such as selected, duplicate, redundant, leak or excluded"),
            "support": ("double", "The share of the vote, with each family of methods weighing the same"),
            "frequency": ("double", "Its selection frequency, averaged over the methods"),
            "duplicate_of": ("string", "The near-duplicate that it gave way to"),
            "importance": (
                "double",
                "Its share of what the trees explain, or else what it adds to the list",
            ),
            "vif": ("double", "Its variance inflation factor among the selected features; in a scorecard, on WoE"),
            "drifts": ("boolean", "Its distribution moves between periods; null without a time column"),
            "flips": ("boolean", "Its link with the target reverses in some period; null without a time column"),
            "adds": ("double", "What it adds to the other selected features on every row, over what the list explains"),
        },
    ),
    "votes": Schema(
        "A row per candidate feature and method",
        {
            "feature": _FEATURE,
            "method": _METHOD,
            "vote": ("boolean", "Most replicates picked it; null if the method did not see it"),
            "frequency": ("double", "The share of the finished replicates that picked it"),
            "score": ("double", "The method's own measure, averaged over replicates"),
            "status": ("string", "accepted, tentative, rejected, screened or cut"),
        },
    ),
    "statistics": Schema(
        "A row per candidate feature, from every training row",
        {
            "feature": _FEATURE,
            "kind": ("string", "numeric or categorical"),
            "missing_rate": ("double", "The share of rows without a value"),
            "iv": ("double", "Information value: the sum over its bins"),
            "correlation": ("double", "Its association with the target"),
            "correlation_kind": ("string", "pearson, point_biserial, spearman, cramers_v or correlation_ratio"),
            "p_value": ("double", "The chance of bins this different by luck, for this feature alone"),
            "data_type": ("string", "The Spark type that it was read as"),
            "number_format": (
                "string",
                "How its numbers were written as text, such as 1.234,5 or 007; null if plainly",
            ),
        },
    ),
    "bins": Schema(
        "A row per feature and bin, from every training row",
        {
            "feature": _FEATURE,
            "bin": ("int", "The position of the bin, from 0"),
            "label": ("string", "The bin in words"),
            "kind": ("string", "missing, special, interval, level or other"),
            "lower": ("double", "An interval holds lower < x <= upper; for a special code, the code"),
            "upper": ("double", "See lower"),
            "level": ("string", "The level of a category; null for a group of several"),
            "count": ("double", "Rows, weighted"),
            "events": ("double", "Rows of the event class or, for regression, of the top quartile"),
            "woe": ("double", "ln(event share / non-event share)"),
            "iv": ("double", "The bin's part of the information value"),
            "target_mean": ("double", "The event rate or, for regression, the mean target"),
            "class_counts": ("array<double>", "Rows by class in the order of runs.classes, or by quartile"),
            "spellings": ("array<string>", "The ways in which the probe spelled its levels"),
            "levels": ("array<string>", "The levels that the bin holds by name"),
        },
    ),
    "correlations": Schema(
        "A row per pair of strongly associated features, from every training row",
        {
            "feature_a": _FEATURE,
            "feature_b": _FEATURE,
            "value": ("double", "The association, over the rows that have both"),
            "kind": ("string", "pearson, spearman, cramers_v or correlation_ratio"),
        },
    ),
    "validation": Schema(
        "A row per feature set that was scored",
        {
            "subset": ("string", "selected, majority, all or curve on the hold-out; cv_curve in cross-validation"),
            "size": ("int", "How many features"),
            "metric": ("string", "auc, macro_auc or r2"),
            "value": ("double", "The score"),
            "low": ("double", "The lower end of its 95% interval"),
            "high": ("double", "The upper end of its 95% interval"),
            "gini": ("double", "2 x AUC - 1, for a binary target"),
            "ks": ("double", "The Kolmogorov-Smirnov statistic on the hold-out, for a binary target"),
        },
    ),
    "drift": Schema(
        "A row per feature and period; empty without a time column",
        {
            "feature": _FEATURE,
            "period": ("int", "The position of the period, from 0"),
            "label": ("string", "The period in words"),
            "holdout": ("boolean", "Most of the period's rows are in the hold-out"),
            "count": ("double", "Rows, weighted"),
            "psi": ("double", "Population stability index against all training rows"),
            "iv": ("double", "Information value within the period"),
            "drifts": ("boolean", "PSI is above 0.25, and beyond chance"),
            "flips": ("boolean", "Risk runs against that of the other periods, beyond chance"),
        },
    ),
    "fits": Schema(
        "A row per method and replicate",
        {
            "method": _METHOD,
            "family": ("string", "filter, linear or tree"),
            "replicate": _REPLICATE,
            "status": ("string", "ok or failed"),
            "error": ("string", "Why it failed"),
            "rows": ("bigint", "Rows that it saw"),
            "picked": ("int", "Features that it picked"),
            "seconds": ("double", "How long the task took"),
        },
    ),
    "details": Schema(
        "A row per figure behind a fit: coefficients, curves and Boruta's histories",
        {
            "method": _METHOD,
            "replicate": _REPLICATE,
            "kind": ("string", "coefficient, curve, importance or shadow"),
            "feature": _FEATURE,
            "term": ("string", "Which coefficient of the feature, the curve's scoring, or Boruta's verdict"),
            "size": ("int", "How many features, on a curve"),
            "value": ("double", "The coefficient, the score or the median importance"),
            "low": ("double", "The lower end of a coefficient's 95% interval, or a score less its standard error"),
            "high": ("double", "The upper end of the same"),
            "history": ("array<double>", "The importance in each trial; for the shadows, the bar that they set"),
        },
    ),
    "coefficients": Schema(
        "A row per term of the logistic regression on WoE; empty unless the model is a scorecard",
        {
            "feature": ("string", "The column; null for the intercept"),
            "coefficient": ("double", "In log-odds of the event; above 0 is the right sign"),
            "standard_error": ("double", "The usual one or, with weights, groups or repeated rows, the sandwich's"),
            "p_value": ("double", "Of the two-sided Wald test"),
            "vif": ("double", "The variance inflation factor of its WoE"),
        },
        since=2,
    ),
    "proxies": Schema(
        "A row per protected column and selected feature, and one for the whole list",
        {
            "protected": ("string", "The protected column"),
            "feature": ("string", "The feature that predicts it; null for the whole list"),
            "metric": ("string", "auc, macro_auc or r2"),
            "value": ("double", "The score, on rows that the model did not see"),
            "low": ("double", "The lower end of its 95% interval"),
            "high": ("double", "The upper end of its 95% interval"),
        },
        since=2,
    ),
    "runs": Schema(
        "A row per finished run, written last as the commit marker",
        {
            "finished_at": ("timestamp", "When the selection was finished"),
            "input": ("string", "The path or table that was read; null for a DataFrame"),
            "input_version": ("bigint", "The version of a Delta input"),
            "target": ("string", "The column to predict"),
            "task": ("string", "binary, multiclass or regression"),
            "positive_label": ("string", "The event"),
            "classes": ("array<string>", "The target's classes, with the event last"),
            "rows": ("bigint", "Rows with a target, the hold-out included"),
            "rows_without_target": ("bigint", "Rows that were left out for lack of a target"),
            "training_rows": ("bigint", "Rows behind the statistics"),
            "sampled_rows": ("bigint", "Training rows in the pool that the models drew from"),
            "holdout_rows": ("bigint", "Hold-out rows that were scored"),
            "features": ("int", "Candidate features"),
            "selected": ("int", "Selected features"),
            "stability": ("double", "Agreement of the lists that parts of the rows give: 1 is full, 0 is chance"),
            "warnings": ("array<string>", "What a reader must know: leaks, drift, failed fits, too few events"),
            "config": ("string", "Every setting, as JSON, without secrets"),
            "package_versions": ("string", "The versions of fs-spark, Spark and the libraries, as JSON"),
            "stage_times": ("string", "Seconds by stage, as JSON"),
            "format_version": ("int", "The version of these schemas that the run was stored in"),
            "name": ("string", "Its line of runs: the setting, or else the input and its filter"),
            "fingerprint": ("string", "Tells the input's rows from others when a run_id comes again"),
            "holdout": ("string", "What the hold-out is, in words"),
            "holdout_from": ("string", "The earliest time in the hold-out; null without a time column"),
            "holdout_to": ("string", "The latest time in it"),
            "rows_held_out": ("bigint", "Rows in the hold-out, scored or not"),
            "rows_left_out": ("bigint", "Rows on neither side, so that no group straddles the cutoff"),
            "holdout_fingerprint": ("string", "Tells this hold-out's rows from another run's"),
            "thresholds": ("string", "The fixed numbers that decided the verdicts, as JSON"),
            "expected_false_picks": ("double", "How many of the selected features are expected to be luck"),
            "holdout_event_rate": ("double", "The weighted share of the event in the hold-out; null for regression"),
            "mlflow_run_id": ("string", "The MLflow run that it was logged to"),
            "mlflow_link": ("string", "That run's page or, without a server, its URI"),
        },
    ),
}
