"""The report's charts, as SVG images. Colours are Okabe and Ito's, and never the only sign of a difference."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator, ScalarFormatter

BLUE, ORANGE, VERMILION, GREY, INK = "#0072b2", "#e69f00", "#d55e00", "#c5ccd3", "#1d2730"
_VERDICTS = {"accepted": (BLUE, ""), "tentative": (ORANGE, "///"), "rejected": ("white", ""), "shadows": (GREY, "xxx")}
_STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",  # the browser draws the text, in whatever script it is
    "svg.hashsalt": "fs-spark",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a949e",
    "legend.frameon": False,
    "hatch.linewidth": 0.5,
}
_CURVES = {"curve": ("hold-out", BLUE, "o-"), "cv_curve": ("cross-validation", ORANGE, "s--")}
_SHARE_TICKS = (0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_LABEL_CHARACTERS = 26
_INCHES_PER_CHARACTER = 0.075


def chart(draw: Callable[..., Figure]) -> Callable[..., str]:
    """Make a function that draws a figure return it as a data URI: in an image, no name can become markup."""

    @wraps(draw)
    def as_uri(*arguments: Any) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            svg = io.BytesIO()
            draw(*arguments).savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    return as_uri


@chart
def size_curve(validation: pd.DataFrame, metric: str, selected: int) -> Figure:
    figure, axes = _plot(5.6, 3.1)
    for subset, (label, colour, line) in _CURVES.items():
        points = validation[validation.subset == subset].dropna().sort_values("size")
        if len(points):
            axes.plot(points["size"], points.value, line, color=colour, label=label, markersize=3.5)
            axes.fill_between(points["size"], points.low, points.high, color=colour, alpha=0.12, linewidth=0)
    for value in validation[validation.subset == "all"].value.dropna():
        axes.axhline(value, color=INK, linewidth=0.8, linestyle=":", label="all features, hold-out")
    if selected:
        axes.axvline(selected, color=VERMILION, linewidth=1.2, label=f"the cut: {selected}")
    _size_axis(axes, validation[validation.subset.str.endswith("curve")]["size"].max())
    axes.set_ylabel(metric)
    axes.legend(loc="lower right")
    return figure


@chart
def method_curve(points: pd.DataFrame, picked: Sequence[int], label: str) -> Figure:
    figure, axes = _plot(5.6, 2.8)
    points = points[points["size"] > 0]
    for number, (_, line) in enumerate(points.groupby("replicate")):
        line = line.sort_values("size")
        axes.plot(line["size"], line.value, ".-", color=BLUE, alpha=0.6, label=None if number else "a replicate")
    if np.median(picked) > 0:
        axes.axvline(np.median(picked), color=VERMILION, linewidth=1.2, label=f"median pick: {np.median(picked):g}")
    _size_axis(axes, points["size"].max())
    axes.set_ylabel(label)
    if points.value.abs().max() >= 1e4:
        axes.yaxis.set_major_formatter(_compact)
    axes.legend(loc="lower right")
    return figure


@chart
def importance_boxes(histories: Sequence[tuple[str, str, np.ndarray]], label: str) -> Figure:
    """`histories` holds a name, a verdict and the importances, from the top down; the shadows are among them."""
    figure, axes = _rows([name for name, _, _ in histories])
    for row, (_, verdict, values) in enumerate(histories):
        low, first, median, third, high = np.percentile(values, [5, 25, 50, 75, 95])
        colour, hatch = _VERDICTS[verdict]
        axes.plot([low, high], [row, row], color=INK, linewidth=0.7, zorder=1)
        axes.barh(row, third - first, 0.62, first, color=colour, hatch=hatch, edgecolor=INK, linewidth=0.6, zorder=2)
        axes.plot([median, median], [row - 0.31, row + 0.31], color=INK, linewidth=1.1, zorder=3)
        if verdict == "shadows":
            axes.axvline(median, color=INK, linewidth=0.8, linestyle=":", zorder=0)
    # A square-root scale leaves room to see the features that are close to the shadows.
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    axes.set_xlim(left=0)
    right = axes.get_xlim()[1]
    axes.set_xticks([0, *(tick for tick in _SHARE_TICKS if right / 60 <= tick < right)])
    axes.xaxis.set_major_formatter(_percent)
    axes.set_xlabel(label)
    keys = [
        Patch(facecolor=colour, hatch=hatch, edgecolor=INK, label=name) for name, (colour, hatch) in _VERDICTS.items()
    ]
    axes.legend(handles=keys, loc="lower right")
    return figure


@chart
def coefficients(terms: pd.DataFrame) -> Figure:
    figure, axes = _rows(terms.name.tolist())
    rows, clear = np.arange(len(terms)), ((terms.low > 0) | (terms.high < 0)).to_numpy()
    axes.hlines(rows, terms.low, terms.high, color=BLUE, linewidth=1.2)
    axes.scatter(terms.value, rows, 20, np.where(clear, BLUE, "white").tolist(), edgecolors=BLUE, zorder=3)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("standardised coefficient, with its 95% interval")
    return figure


@chart
def bin_profile(bins: pd.DataFrame, rate_label: str, percent: bool) -> Figure:
    figure, first = _rows(bins.label.tolist(), panels=3)
    rows, (_, rate, woe) = np.arange(len(bins)), figure.axes
    first.barh(rows, bins.share, 0.7, color=GREY)
    rate.barh(rows, bins.target_mean, 0.7, color=INK, alpha=0.75)
    woe.barh(rows, bins.woe, 0.7, color=np.where(bins.woe > 0, VERMILION, BLUE).tolist())
    woe.axvline(0, color=INK, linewidth=0.8)
    for axes, label, shares in ((first, "share of rows", True), (rate, rate_label, percent), (woe, "WoE", False)):
        axes.set_xlabel(shorten(label))
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_major_formatter(_percent if shares else _compact)
    return figure


@chart
def drift_lines(periods: pd.DataFrame, limit: float) -> Figure:
    figure, axes = _plot(5.6, 1.7)
    axes.plot(periods.period, periods.psi, "o-", color=BLUE, markersize=3, label="PSI")
    axes.plot(periods.period, periods.iv, "s--", color=ORANGE, markersize=3, label="IV")
    axes.axhline(limit, color=INK, linewidth=0.8, linestyle=":", label="PSI limit")
    flipped, held = periods[periods.flips], periods.period[periods.holdout]
    if len(flipped):
        axes.scatter(flipped.period, flipped.iv, 50, VERMILION, marker="x", zorder=3, label="flips")
    if len(held):
        axes.axvspan(held.min() - 0.5, held.max() + 0.5, color=GREY, alpha=0.4, linewidth=0, label="hold-out")
    shown = periods.iloc[:: max(1, len(periods) // 4)]
    axes.set_xticks(shown.period, [shorten(label) for label in shown.label])
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 0.97), ncols=5, borderpad=0, columnspacing=1.2)
    figure.subplots_adjust(bottom=0.16, top=0.86)
    return figure


def shorten(text: str) -> str:
    text = re.sub("[\x00-\x1f\ufffe\uffff]", " ", text)  # XML allows none of these
    return text if len(text) <= _LABEL_CHARACTERS else f"{text[:16]}…{text[-9:]}"


def _percent(share: float, _: object) -> str:
    return f"{share * 100:g}%"


def _compact(value: float, _: object) -> str:
    size, suffix = next((each for each in _PREFIXES if abs(value) >= each[0]), (1, ""))
    return f"{value / size:.3g}{suffix}"


def _plot(width: float, height: float) -> tuple[Figure, Axes]:
    # Fixed margins: a layout engine would draw each of dozens of figures twice.
    figure = Figure((width, height))
    figure.subplots_adjust(left=0.75 / width, right=0.98, bottom=0.5 / height, top=1 - 0.1 / height)
    return figure, figure.subplots()


def _rows(names: Sequence[str], panels: int = 1) -> tuple[Figure, Axes]:
    """Return a figure with a row for each name, from the top down, and its first panel."""
    labels, width, height = [shorten(name) for name in names], 5.6, 0.62 + 0.19 * max(len(names), 2)
    figure = Figure((width, height))
    left = 0.25 + _INCHES_PER_CHARACTER * max(map(len, labels))
    figure.subplots_adjust(left=left / width, right=0.97, bottom=0.5 / height, top=1 - 0.08 / height, wspace=0.25)
    for axes in figure.subplots(1, panels, squeeze=False)[0]:
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.set_yticks([])
    figure.axes[0].set_yticks(range(len(names)), labels)
    return figure, figure.axes[0]


def _size_axis(axes: Axes, largest: float) -> None:
    axes.set_xlabel("features")
    if largest > 30:
        axes.set_xscale("log")
        axes.set_xticks([size for size in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000) if size <= largest])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
