"""What changed between two runs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import pandas as pd
import pyarrow as pa

from fs_spark.config.binning import EVERY_FEATURE

Tables = Mapping[str, pa.Table]
Row = dict[str, Any]
_SCORED = {"selected": "selected", "majority": "majority vote", "all": "all features"}
_WHERE_IT_WENT = ("run_id", "output", "report", "mlflow")
METRICS = {"auc": "AUC", "macro_auc": "macro AUC", "r2": "R²"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    summary: list[str]  # each run's scores, and whether their hold-outs are the same
    changes: pd.DataFrame  # change (entered, left, rebinned or moved), feature, rank_before, rank_after, detail
    settings: pd.DataFrame  # setting, before, after

    def __repr__(self) -> str:
        return "\n".join(
            [*self.summary, *(each if isinstance(each, str) else each.to_string(index=False) for each in self.parts)]
        )

    def _repr_html_(self) -> str:
        from markupsafe import escape

        with pd.option_context("display.max_colwidth", None):
            parts = [*self.summary, *self.parts]
            return "".join(
                f"<p>{escape(each)}</p>" if isinstance(each, str) else each.to_html(index=False) for each in parts
            )

    @property
    def parts(self) -> list[pd.DataFrame | str]:
        return [
            self.changes if len(self.changes) else "The two lists are the same.",
            self.settings if len(self.settings) else "No setting differs.",
        ]


def compare_runs(before: Tables, after: Tables) -> Comparison:
    first, second = (tables["runs"].to_pylist()[0] for tables in (before, after))
    summary = [
        "; ".join([f"{run['run_id']}: {run['selected']} selected", *scores_in_words(tables)])
        for run, tables in ((first, before), (second, after))
    ]
    old_names, new_names = (set(tables["selection"]["feature"].to_pylist()) for tables in (before, after))
    summary.append(_compare_holdouts(first, second, old_names == new_names))
    changes = pd.DataFrame(
        _changes(before, after), columns=["change", "feature", "rank_before", "rank_after", "detail"]
    )
    changes = changes.astype({"rank_before": "Int64", "rank_after": "Int64"})

    old, new = _settings(first), _settings(second)
    if None not in (first["thresholds"], second["thresholds"]):
        old, new = old | _flat(first, "thresholds"), new | _flat(second, "thresholds")
    pairs = ((key, old.get(key, "null"), new.get(key, "null")) for key in old | new)
    settings = pd.DataFrame([each for each in pairs if each[1] != each[2]], columns=["setting", "before", "after"])
    return Comparison(summary, changes, settings)


def scores_in_words(tables: Tables) -> Iterator[str]:
    by_subset = {row["subset"]: row for row in tables["validation"].to_pylist() if row["value"] is not None}
    for subset, label in _SCORED.items():
        if (row := by_subset.get(subset)) and subset == "selected":
            interval = f"95% interval {row['low']:.3f} to {row['high']:.3f}"
            yield f"Hold-out {METRICS[row['metric']]} {row['value']:.3f} ({interval})"
            if row["ks"] is not None:
                yield f"Gini {row['gini']:.3f}, KS {row['ks']:.3f}"
        elif row:
            yield f"{label} ({row['size']}) {row['value']:.3f}"


def _changes(before: Tables, after: Tables) -> Iterator[tuple[Any, ...]]:
    """A feature that only makes way for another, or closes its gap, has not moved."""
    old, new = ({row["feature"]: row for row in tables["selection"].to_pylist()} for tables in (before, after))
    was, now = ([name for name, row in rows.items() if row["selected"]] for rows in (old, new))
    old_bins, new_bins = _bins_in_words(before), _bins_in_words(after)

    def change(kind: str, name: str, detail: str | None = None) -> tuple[Any, ...]:
        ranks = [side[name]["rank"] if name in side else None for side in (old, new)]
        return kind, name, *ranks, detail or (new[name]["reason"] if name in new else "It is not in the input.")

    yield from (change("entered", name) for name in now if name not in was)
    yield from (change("left", name) for name in was if name not in now)
    rebinned = [name for name in now if name in was and old_bins.get(name) != new_bins.get(name)]
    for name in rebinned:
        first, second = old_bins.get(name, []), new_bins.get(name, [])
        gone, come = ([each for each in own if each not in other] for own, other in ((first, second), (second, first)))
        yield change("rebinned", name, f"{'; '.join(gone) or 'nothing'} became {'; '.join(come) or 'nothing'}")
    stayed = set(was) & set(now) - set(rebinned)
    orders = [name for name in was if name in stayed], [name for name in now if name in stayed]
    for kind, _, _, start, end in SequenceMatcher(None, *orders, autojunk=False).get_opcodes():
        yield from (change("moved", name) for name in orders[1][start:end] if kind != "equal")


def _bins_in_words(tables: Tables) -> dict[str, list[str]]:
    """Levels are sorted, since their order follows their counts."""
    bins: dict[str, list[str]] = {}
    for row in tables["bins"].sort_by("bin").select(["feature", "label", "kind", "levels"]).to_pylist():
        is_group = row["kind"] == "level" and row["levels"]
        bins.setdefault(row["feature"], []).append(", ".join(sorted(row["levels"])) if is_group else row["label"])
    return {name: own if own[-1].endswith("inf)") else sorted(own) for name, own in bins.items()}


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


def _settings(run: Row) -> dict[str, str]:
    read = {"input_version": json.dumps(run["input_version"]), "rows read": str(run["rows"])}
    return (
        _flat(run, "config") | dict.fromkeys(_WHERE_IT_WENT, "") | read | _flat(run, "package_versions", "version of ")
    )


def _flat(run: Row, column: str, prefix: str = "") -> dict[str, str]:
    [settings] = pd.json_normalize(json.loads(run[column] or "{}")).to_dict("records") or [{}]
    return {
        prefix + key.removesuffix(f".{EVERY_FEATURE}"): json.dumps(value, ensure_ascii=False)
        for key, value in settings.items()
    }
