"""Choose what the report shows of a run, and fill the template."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import yaml

from fs_spark.config.thresholds import PSI_LIMIT
from fs_spark.methods import METHODS
from fs_spark.outputs.report import charts
from fs_spark.outputs.report.files import GENERATOR

_HEAT_MAP_ROWS = 40
_CHART_ROWS = 30
_ASSOCIATION_ROWS = 20
_PROFILES = 60
_PROFILE_BINS = 24
_TABLE_COLUMNS = [
    "rank",
    "feature",
    "status",
    "votes",
    "iv",
    "correlation",
    "missing_rate",
    "vif",
    "reason",
    "selected",
]
_METRICS = {"auc": "AUC", "macro_auc": "macro AUC", "r2": "R²"}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    image: str


def render(tables: Mapping[str, pd.DataFrame]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fs_spark.outputs.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, form=".3f": "" if pd.isna(value) else format(value, form)
    return environment.get_template("report.html").render(report=Report(tables), generator=GENERATOR)


class Report:
    """What the template asks for. It knows methods only by the kinds of detail that they leave."""

    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self.tables = tables
        self.run = tables["runs"].iloc[0].to_dict()
        self.config = json.loads(self.run["config"])
        self.methods: list[str] = self.config["methods"]
        statistics = tables["statistics"].drop(columns="run_id")
        self.features = tables["selection"].merge(statistics, on="feature", how="left").sort_values("rank")
        self.selected = self.features[self.features.selected]
        self.leading = self.features[self.features.feature.isin(tables["votes"].dropna().feature)].feature.tolist()
        validation = tables["validation"].dropna()
        self.scores = {row.subset: row for row in validation.itertuples()}
        self.metric = _METRICS[validation.metric.iloc[0]] if len(validation) else ""

    def table_rows(self) -> list[list[Any]]:
        """The page draws these itself, a screenful at a time, so that it stays quick with thousands."""
        return list(json.loads(self.features[_TABLE_COLUMNS].to_json(orient="values", double_precision=4)))

    def heat_map(self) -> list[tuple[str, bool, list[float]]]:
        frequency = self.tables["votes"].set_index(["feature", "method"]).frequency
        chosen = set(self.selected.feature)
        return [
            (name, name in chosen, [frequency[name, method] for method in self.methods])
            for name in self.leading[:_HEAT_MAP_ROWS]
        ]

    def associations(self) -> tuple[list[str], np.ndarray]:
        """Return the leading features that have a strong partner among the others, and their matrix."""
        pairs, leading = self.tables["correlations"], self.leading[: 2 * _ASSOCIATION_ROWS]
        pairs = pairs[pairs.feature_a.isin(leading) & pairs.feature_b.isin(leading)]
        names = [name for name in leading if name in {*pairs.feature_a, *pairs.feature_b}][:_ASSOCIATION_ROWS]
        one_way = pairs.pivot(index="feature_a", columns="feature_b", values="value")
        return names, one_way.combine_first(one_way.T).reindex(index=names, columns=names).to_numpy(float)

    def size_curve(self) -> str | None:
        drawn = {"curve", "cv_curve"} & self.scores.keys()
        return charts.size_curve(self.tables["validation"], self.metric, self.run["selected"]) if drawn else None

    def method_charts(self) -> Iterator[Chart]:
        details = self.tables["details"]
        for kind, draw in (("importance", self._boxes), ("curve", self._curve), ("coefficient", self._coefficients)):
            for method in self.methods:
                rows = details[(details.method == method) & (details.kind == kind)]
                if len(rows) and (kind != "curve" or rows["size"].max() > 0):
                    yield draw(method, rows)

    def _boxes(self, method: str, rows: pd.DataFrame) -> Chart:
        votes, details = self.tables["votes"], self.tables["details"]
        verdicts = votes[votes.method == method].set_index("feature").status
        top = rows.groupby("feature").value.median().nlargest(_CHART_ROWS).index
        boxes = [(name, verdicts[name], np.concatenate(rows[rows.feature == name].history.tolist())) for name in top]
        bars = details[(details.method == method) & (details.kind == "shadow")].history
        boxes.append(("best shadow", "shadows", np.concatenate(bars.tolist())))
        boxes.sort(key=lambda box: -np.median(box[2]))
        label = METHODS[method].score_name if method in METHODS else "importance"
        caption = "Importance over all trials and replicates. Boxes span the quartiles, and lines the middle 90%."
        return Chart(f"{method}: features against their shadows", caption, charts.importance_boxes(boxes, label))

    def _curve(self, method: str, rows: pd.DataFrame) -> Chart:
        fits, scoring = self.tables["fits"], rows.term.iloc[0]
        automatic = "negated squared error" if self.run["task"] == "regression" else "negated log loss"
        label = automatic if scoring == "auto" else _METRICS.get(scoring, scoring)
        image = charts.method_curve(rows, fits[fits.method == method].picked.dropna().tolist(), label)
        return Chart(f"{method}: score by number of features", "Cross-validated; higher is better.", image)

    def _coefficients(self, method: str, rows: pd.DataFrame) -> Chart:
        # For several classes each replicate may report another class, so their values cannot be averaged.
        terms = rows[rows.replicate == rows.replicate.min()]
        terms = terms.loc[(terms.value / (terms.high - terms.low)).abs().nlargest(_CHART_ROWS).index]
        terms = terms.assign(name=terms.feature + np.where(terms.term.isin(["value", "level"]), "", ": " + terms.term))
        whose = " For each, the class on which it acts most clearly." if self.run["task"] == "multiclass" else ""
        caption = f"The clearest terms of the first replicate; a category enters as its levels' mean target.{whose}"
        return Chart(
            f"{method}: coefficients", caption, charts.coefficients(terms.sort_values("value", ascending=False))
        )

    def profiles(self) -> Iterator[tuple[Any, str, str | None, int]]:
        """Yield each selected feature, its bins' chart, its drift's chart, and how many small bins are not drawn."""
        all_bins, drift, regression = self.tables["bins"], self.tables["drift"], self.run["task"] == "regression"
        rate = "mean target" if regression else "event rate"
        for feature in self.selected.dropna(subset="iv").head(_PROFILES).itertuples():
            bins = all_bins[all_bins.feature == feature.feature]
            shown = bins.assign(share=bins["count"] / bins["count"].sum()).nlargest(_PROFILE_BINS, "count")
            shown = shown.sort_values("woe" if feature.kind == "categorical" else "bin")
            periods = drift[drift.feature == feature.feature].sort_values("period")
            over_time = charts.drift_lines(periods, PSI_LIMIT) if len(periods) else None
            yield feature, charts.bin_profile(shown, rate, not regression), over_time, len(bins) - len(shown)

    def settings(self) -> str:
        return str(yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=70))

    def json_column(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.run[name]))
