"""A run for others to work with: its bins as JSON, and a workbook for the model's document."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from fs_spark.outputs.comparison import scores_in_words

Tables = Mapping[str, pa.Table]
Row = dict[str, Any]
Columns = dict[str, tuple[str, int, str]]  # by key: the heading, the width and the format of a number

_LIST: Columns = {
    "rank": ("Rank", 6, "0"),
    "feature": ("Feature", 32, ""),
    "iv": ("IV", 9, "0.000"),
    "coefficient": ("Coefficient", 12, "0.0000"),
    "standard_error": ("Standard error", 14, "0.0000"),
    "term_p_value": ("p-value", 10, "0.00E+00"),
    "vif": ("VIF", 7, "0.0"),
    "reason": ("Reason", 140, ""),
}
_REASONS: Columns = {
    **{key: _LIST[key] for key in ("rank", "feature")},
    "status": ("Status", 12, ""),
    "votes": ("Votes", 7, "0"),
    "iv": _LIST["iv"],
    "missing_rate": ("Missing", 9, "0.0%"),
    "reason": _LIST["reason"],
}
_BINS: Columns = {
    "feature": _LIST["feature"],
    "label": ("Bin", 32, ""),
    "kind": ("Kind", 9, ""),
    "lower": ("Above", 11, "General"),
    "upper": ("Up to", 11, "General"),
    "count": ("Rows", 11, "#,##0"),
    "share": ("Share", 8, "0.0%"),
    "events": ("Events", 10, "#,##0"),
    "target_mean": ("Event rate", 11, "0.00%"),
    "woe": ("WoE", 9, "0.0000"),
    "iv": ("IV", 9, "0.0000"),
    "levels": ("Levels", 60, ""),
}
_PROXIES: Columns = {
    "protected": ("Protected", 24, ""),
    "feature": ("Predicted by", 32, ""),
    "metric": ("Metric", 11, ""),
    **{key: (key.title(), 8, "0.000") for key in ("value", "low", "high")},
}
_RUN = ("run_id", "input", "input_version", "target", "positive_label", "training_rows", "holdout")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def as_json(tables: Tables) -> str:
    """An open end of an interval is null."""
    run, bins = tables["runs"].to_pylist()[0], _bins_by_feature(tables)
    features = [
        {
            **{key: row.get(key) for key in ("feature", "rank", "kind", "iv", "coefficient", "reason")},
            "bins": [
                {key: each[key] for key in (*list(_BINS)[1:], "spellings")} for each in bins.get(row["feature"], [])
            ],
        }
        for row in _features(tables)
        if row["selected"]
    ]
    intercept = next((row["coefficient"] for row in _intercept(tables)), None)
    whole = {**{key: run[key] for key in _RUN}, "intercept": intercept, "features": features}
    return json.dumps(whole, indent=1, allow_nan=False) + "\n"


def as_workbook(tables: Tables) -> bytes:
    from openpyxl import Workbook

    run, features, bins = tables["runs"].to_pylist()[0], _features(tables), _bins_by_feature(tables)
    selected, intercept = [row for row in features if row["selected"]], list(_intercept(tables))
    book = Workbook(write_only=True)
    of_terms = () if intercept else ("coefficient", "standard_error", "term_p_value")
    _add_sheet(book, "List", {key: each for key, each in _LIST.items() if key not in of_terms}, selected + intercept)
    _add_sheet(book, "Reasons", _REASONS, features)
    of_amounts = {"target_mean": ("Mean target", 12, "General")} if run["task"] == "regression" else {}
    _add_sheet(book, "Bins", _BINS | of_amounts, (each for row in features for each in bins.get(row["feature"], [])))
    if proxies := tables["proxies"].to_pylist():
        _add_sheet(book, "Proxies", _PROXIES, ({**row, "feature": row["feature"] or "(the list)"} for row in proxies))
    facts = [*((key, run[key]) for key in _RUN), ("scores", "; ".join(scores_in_words(tables)))]
    facts += [*(("warning", each) for each in run["warnings"]), ("config", run["config"])]
    _add_sheet(
        book, "Run", {"key": ("Item", 16, ""), "value": ("Value", 160, "0")}, ({"key": k, "value": v} for k, v in facts)
    )
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _features(tables: Tables) -> list[Row]:
    statistics = {row["feature"]: row for row in tables["statistics"].to_pylist()}
    terms = {row["feature"]: {**row, "term_p_value": row["p_value"]} for row in tables["coefficients"].to_pylist()}
    rows = tables["selection"].to_pylist()
    return [{**statistics.get(row["feature"], {}), **terms.get(row["feature"], {}), **row} for row in rows]


def _intercept(tables: Tables) -> Iterator[Row]:
    for row in tables["coefficients"].to_pylist():
        if row["feature"] is None:
            yield {**row, "feature": "(intercept)", "term_p_value": row["p_value"]}


def _bins_by_feature(tables: Tables) -> dict[str, list[Row]]:
    bins: dict[str, list[Row]] = {}
    for row in tables["bins"].sort_by("bin").to_pylist():
        open_ends = {key: None for key in ("lower", "upper") if not math.isfinite(row[key] or 0)}
        bins.setdefault(row["feature"], []).append(row | open_ends)
    for own in bins.values():
        total = sum(row["count"] for row in own)
        for row in own:
            row["share"] = row["count"] / total
    return bins


def _add_sheet(book: Any, title: str, columns: Columns, rows: Iterable[Row]) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for number, (_, width, _) in enumerate(columns.values(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width

    def cell_of(value: Any, number_format: str = "") -> Any:
        value = ", ".join(value) if isinstance(value, list) else value
        if value is None:
            return None
        if not isinstance(value, str):
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = number_format or "General"
            return cell
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        cell.data_type, cell.number_format = "s", "@"  # never a formula, even once the cell has been edited
        return cell

    headings: Sequence[Any] = [cell_of(heading) for heading, _, _ in columns.values()]
    for heading in headings:
        heading.font = Font(bold=True)
    sheet.append(headings)
    for row in rows:
        sheet.append([cell_of(row.get(key), number_format) for key, (_, _, number_format) in columns.items()])
