"""Choose what the report shows of a run, and fill the template."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import yaml

from fs_spark.config.thresholds import MOST_VIF, PSI_LIMIT
from fs_spark.methods import METHODS
from fs_spark.outputs.comparison import METRICS
from fs_spark.outputs.report import GENERATOR, charts, figures
from fs_spark.outputs.report.profiles import Profile, profiles_of, shown_classes

_HEAT_MAP_ROWS = 40
_CHART_ROWS = 30
_ASSOCIATION_ROWS = 20
_LONGEST_UNBROKEN = 60  # characters of a name
_TABLE: dict[str, tuple[str, Callable[[Any], str]]] = {
    "rank": ("Rank", str),
    "feature": ("Feature", str),
    "status": ("Status", lambda status: status.replace("_", " ")),
    "votes": ("Votes", str),
    "iv": ("IV", figures.number),
    "correlation": ("Correlation", figures.number),
    "missing_rate": ("Missing", figures.share),
    "vif": ("VIF", figures.vif),
    "relevant": ("Relevant", lambda relevant: "" if relevant is None else "yes" if relevant else "no"),
    "reason": ("Reason", str),
}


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
    environment.filters |= figures.FILTERS
    limits = {"most_vif": MOST_VIF, "psi_limit": PSI_LIMIT, "longest": _LONGEST_UNBROKEN}
    return environment.get_template("report.html").render(report=Report(tables), generator=GENERATOR, **limits)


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
        validation = tables["validation"].dropna(subset="value")
        self.scores = {row.subset: row for row in validation.itertuples()}
        self.metric = METRICS[validation.metric.iloc[0]] if len(validation) else ""
        self.classes = shown_classes(self.run, tables["bins"])

    @property
    def event_rate(self) -> float | None:
        """Of the training rows."""
        bins = self.tables["bins"]
        return None if self.run["task"] == "regression" or bins.empty else bins.events.sum() / bins["count"].sum()

    @property
    def periods(self) -> list[str]:
        return list(self.tables["drift"].drop_duplicates("period").sort_values("period").label)

    @property
    def held_periods(self) -> list[str]:
        drift = self.tables["drift"]
        return list(drift[drift.holdout.astype(bool)].drop_duplicates("period").sort_values("period").label)

    @property
    def unstable(self) -> list[str]:
        return list(self.selected.feature[self.selected.drifts.eq(True) | self.selected.flips.eq(True)])

    @property
    def name_width(self) -> int:
        return min(max(map(len, self.selected.feature), default=0), _LONGEST_UNBROKEN)

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in _TABLE.values()]

    def table_rows(self) -> list[dict[str, Any]]:
        """The page draws these itself, a screenful at a time, so that it stays quick with thousands."""
        known = self.features.notna().assign(relevant=self.features.support.notna())  # only a candidate was tested
        rows = self.features.astype(object).where(known, None).to_dict("records")
        return [
            {
                "values": [row[key] if row[key] != np.inf else 1e300 for key in _TABLE],
                "texts": [write(row[key]) for key, (_, write) in _TABLE.items()],
                "selected": row["selected"],
                "collinear": (row["vif"] or 0) > MOST_VIF,
            }
            for row in rows
        ]

    def terms(self) -> list[Any]:
        ranked = self.tables["coefficients"].merge(self.features[["feature", "rank", "iv"]], "left", "feature")
        return list(ranked.sort_values("rank").itertuples())

    def proxies(self) -> Iterator[tuple[str, str, list[Any]]]:
        """Yield each protected column, its metric, and what predicts it: the whole list first, then the best."""
        for name, rows in self.tables["proxies"].groupby("protected"):
            ordered = rows.assign(is_list=rows.feature.isna()).sort_values(["is_list", "value"], ascending=False)
            yield str(name), METRICS[rows.metric.iloc[0]], list(ordered.itertuples())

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
        label = automatic if scoring == "auto" else METRICS.get(scoring, scoring)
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

    def profiles(self) -> Iterator[Profile]:
        return profiles_of(self.selected, self.tables["bins"], self.tables["drift"], self.run["training_rows"])

    def settings(self) -> str:
        return str(yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=70))

    def json_column(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.run[name]))
