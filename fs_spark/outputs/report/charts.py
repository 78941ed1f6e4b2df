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
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import TextToPath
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
_LABEL_CHARACTERS, _PERIOD_CHARACTERS = 60, 26
_LEGEND_INCHES = 0.2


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
    figure, axes = _plot(5.6, 3.1, legend_rows=2)
    for subset, (label, colour, line) in _CURVES.items():
        points = validation[validation.subset == subset].dropna(subset="value").sort_values("size")
        if len(points):
            axes.plot(points["size"], points.value, line, color=colour, label=label, markersize=3.5)
            axes.fill_between(points["size"], points.low, points.high, color=colour, alpha=0.12, linewidth=0)
    for value in validation[validation.subset == "all"].value.dropna():
        axes.axhline(value, color=INK, linewidth=0.8, linestyle=":", label="all features, hold-out")
    if selected:
        axes.axvline(selected, color=VERMILION, linewidth=1.2, label=f"the cut: {selected}")
    _size_axis(axes, validation[validation.subset.str.endswith("curve")]["size"].max())
    axes.set_ylabel(metric)
    _legend_above(axes)
    return figure


@chart
def method_curve(points: pd.DataFrame, picked: Sequence[int], label: str) -> Figure:
    figure, axes = _plot(5.6, 2.8, legend_rows=1)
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
    _legend_above(axes)
    return figure


@chart
def importance_boxes(histories: Sequence[tuple[str, str, np.ndarray]], label: str) -> Figure:
    """`histories` holds a name, a verdict and the importances, from the top down; the shadows are among them."""
    names, verdicts, importances = zip(*histories, strict=True)
    figure, axes = _rows(names, legend_rows=1)
    rows, (colours, hatches) = np.arange(len(names)), zip(*(_VERDICTS[each] for each in verdicts), strict=True)
    low, first, median, third, high = np.transpose([np.percentile(each, [5, 25, 50, 75, 95]) for each in importances])
    axes.hlines(rows, low, high, color=INK, linewidth=0.7, zorder=1)
    axes.barh(rows, third - first, 0.62, first, color=colours, hatch=hatches, edgecolor=INK, linewidth=0.6, zorder=2)
    axes.vlines(median, rows - 0.31, rows + 0.31, color=INK, linewidth=1.1, zorder=3)
    axes.axvline(median[verdicts.index("shadows")], color=INK, linewidth=0.8, linestyle=":", zorder=0)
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
    _legend_above(axes, keys, columns=4)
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
def drift_lines(periods: pd.DataFrame, limit: float) -> Figure:
    """PSI and IV have a panel each, since the limit is PSI's alone."""
    figure = Figure((5.6, 2.1))
    figure.subplots_adjust(left=0.11, right=0.95, bottom=0.13, top=0.87, hspace=0.25)
    stability, strength = figure.subplots(2, sharex=True)
    stability.plot(periods.period, periods.psi, "o-", color=BLUE, markersize=3)
    keys: list[Artist] = [
        stability.axhline(limit, color=INK, linewidth=0.8, linestyle=":", label=f"PSI limit, {limit:g}")
    ]
    strength.plot(periods.period, periods.iv, "s--", color=ORANGE, markersize=3)
    flipped, held = periods[periods.flips], periods.period[periods.holdout]
    if len(flipped):
        keys.append(strength.scatter(flipped.period, flipped.iv, 50, VERMILION, marker="x", zorder=3, label="flips"))
    for axes, label, top in ((stability, "PSI", max(limit, periods.psi.max())), (strength, "IV", periods.iv.max())):
        axes.set(ylabel=label, ylim=(0, 1.15 * top or 1))
        axes.yaxis.set_major_locator(MaxNLocator(2))
        if len(held):
            axes.axvspan(held.min() - 0.5, held.max() + 0.5, color=GREY, alpha=0.4, linewidth=0)
    if len(held):
        first, last = periods.label[periods.holdout].iloc[[0, -1]]
        span = first if first == last else f"{first} to {last}"
        keys.append(Patch(color=GREY, alpha=0.4, label=f"hold-out: {span}" if len(span) < 30 else "hold-out"))
    shown = periods.iloc[:: max(1, len(periods) // 4)]
    strength.set_xticks(shown.period, [shorten(label, _PERIOD_CHARACTERS) for label in shown.label])
    _legend_above(stability, keys, columns=3)
    return figure


def shorten(text: str, most: int) -> str:
    text = re.sub("[\x00-\x1f\ufffe\uffff]", " ", text)  # XML allows none of these
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _legend_above(axes: Axes, keys: Sequence[Artist] | None = None, columns: int = 2) -> None:
    """No line can cross it there."""
    keys = axes.get_legend_handles_labels()[0] if keys is None else keys
    axes.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderpad=0, columnspacing=1.2)


def _percent(share: float, _: object) -> str:
    return f"{share * 100:g}%"


def _compact(value: float, _: object) -> str:
    size, suffix = next((each for each in _PREFIXES if abs(value) >= each[0]), (1, ""))
    return f"{value / size:.3g}{suffix}"


def _plot(width: float, height: float, legend_rows: int) -> tuple[Figure, Axes]:
    # Fixed margins: a layout engine would draw each of dozens of figures twice.
    figure, above = Figure((width, height)), 0.1 + _LEGEND_INCHES * legend_rows
    figure.subplots_adjust(left=0.75 / width, right=0.98, bottom=0.5 / height, top=1 - above / height)
    return figure, figure.subplots()


def _rows(names: Sequence[str], legend_rows: int = 0) -> tuple[Figure, Axes]:
    """Return a figure with a row for each name, from the top down. It widens for long names."""
    labels = [shorten(name, _LABEL_CHARACTERS) for name in names]
    labels = [each if labels.count(each) == 1 else f"{each} ({at})" for at, each in enumerate(labels, 1)]
    font, above = FontProperties(size=_STYLE["font.size"]), 0.08 + _LEGEND_INCHES * legend_rows
    left = 0.25 + 1.08 * max(TextToPath().get_text_width_height_descent(each, font, False)[0] for each in labels) / 72
    width, height = max(5.6, left + 3.2), 0.54 + above + 0.19 * max(len(names), 2)
    figure = Figure((width, height))
    figure.subplots_adjust(left=left / width, right=0.97, bottom=0.5 / height, top=1 - above / height)
    axes = figure.subplots()
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_yticks(range(len(names)), labels)
    return figure, axes


def _size_axis(axes: Axes, largest: float) -> None:
    axes.set_xlabel("features")
    if largest > 30:
        axes.set_xscale("log")
        axes.set_xticks([size for size in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000) if size <= largest])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
