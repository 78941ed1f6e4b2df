"""A card for each selected feature: its bins as numbers, and how it holds up over time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fs_spark.config.thresholds import FEW_EVENTS, PSI_LIMIT
from fs_spark.outputs.report import charts

_CARDS, _DRAWN = 500, 60
_MOST_BINS = 50
_MOST_CLASSES = 8


@dataclass(frozen=True, eq=False)
class Profile:
    feature: Any  # its row of `selection` and `statistics`
    bins: list[Any]
    hidden_bins: int
    stability: str | None
    drift_chart: str | None


def shown_classes(run: Mapping[str, Any], bins: pd.DataFrame) -> list[int]:
    """Of several classes, the commonest and the event get a column each."""
    if run["task"] != "multiclass" or bins.empty:
        return []
    rows = np.stack(bins.class_counts[bins.feature == bins.feature.iloc[0]]).sum(axis=0)
    return sorted({*np.argsort(-rows[:-1], kind="stable")[: _MOST_CLASSES - 1].tolist(), len(rows) - 1})


def profiles_of(selected: pd.DataFrame, all_bins: pd.DataFrame, drift: pd.DataFrame, rows: int) -> Iterator[Profile]:
    bins_of, periods_of = (dict(list(table.groupby("feature"))) for table in (all_bins, drift))
    for number, feature in enumerate(selected.dropna(subset="iv").head(_CARDS).itertuples()):
        bins = bins_of[feature.feature]
        bins = bins.assign(share=bins["count"] / bins["count"].sum()).rename(columns={"count": "rows"})
        shown = bins.assign(thin=bins.share * rows < FEW_EVENTS).nlargest(_MOST_BINS, "rows")
        shown = shown.sort_values("woe" if feature.kind == "categorical" else "bin")
        # A bin of a few rows gets no bar, and sets no scale.
        shown["bar"] = (shown.woe / (shown.woe[~shown.thin].abs().max() or 1.0)).where(~shown.thin, 0.0)
        periods, words, chart = periods_of.get(feature.feature), None, None
        if periods is not None:
            words = _stability(periods := periods.sort_values("period"))
            chart = charts.drift_lines(periods, PSI_LIMIT) if number < _DRAWN else None
        yield Profile(feature, list(shown.itertuples()), len(bins) - len(shown), words, chart)


def _stability(periods: pd.DataFrame) -> str:
    drifting, flipping = periods[periods.drifts], periods.label[periods.flips]
    worst = periods.loc[(drifting if len(drifting) else periods).psi.idxmax()]
    psi = f"its PSI is at most {worst.psi:.2f} (in {worst.label})"
    if len(drifting):
        psi = f"it drifts in {len(drifting)} of {len(periods)} periods, with a PSI of {worst.psi:.2f} in {worst.label}"
    elif worst.psi > PSI_LIMIT:
        psi += ", which so few rows can give by chance"
    flips = f"its effect flips sign in {', '.join(flipping)}" if len(flipping) else "its effect never flips sign"
    return f"{'Not stable' if len(drifting) or len(flipping) else 'Stable'}: {psi}, and {flips}."
