"""Cut time into periods, and choose the latest of them for the hold-out."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fs_spark.config.thresholds import EVEN_PERIODS, FEWEST_CALENDAR_PERIODS, MOST_PERIODS
from fs_spark.errors import ConfigError

_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[-/. ]\d\d?\b")


@dataclass(frozen=True, eq=False)
class Periods:
    starts: np.ndarray  # dates are days since 1970
    labels: list[str]
    dates: bool
    cutoff: float = np.inf  # where the hold-out starts, if time decides it
    holdout_share: float = 0.0

    def locate(self, time: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts[1:], time, side="right")

    def show(self, time: float) -> str:
        return _show(time, self.dates)


def cut_periods(times: np.ndarray, rows: np.ndarray, dates: bool, share: float, cutoff: float = np.inf) -> Periods:
    """`times` are the ascending starts of short spans, and `rows` says how many each holds.

    The hold-out starts at `cutoff`, which no span may straddle, or else with the period that comes nearest to `share`.
    """
    calendar = _calendar_labels(times) if dates else None
    earlier = np.cumsum(rows) - rows
    if calendar is not None:
        first = np.flatnonzero(np.r_[True, calendar[1:] != calendar[:-1]])
        labels = {span: str(calendar[span]) for span in first.tolist()}
    elif len(times) <= MOST_PERIODS:
        labels = {span: _show(time, dates) for span, time in enumerate(times)}
    else:
        first = np.unique(earlier * EVEN_PERIODS // rows.sum(), return_index=True)[1]
        labels = {span: f"from {_show(times[span], dates)}" for span in first.tolist()}

    later, first_held = 1 - earlier / rows.sum(), None
    if np.isfinite(cutoff):
        first_held = int(np.searchsorted(times, cutoff))
        if first_held in (0, len(times)):
            span = f"from {_show(times[0], dates)} to {_show(times[-1], dates)}"
            side = "the hold-out" if first_held else "training"
            raise ConfigError(f"holdout_from: {_show(cutoff, dates)} leaves no row for {side}; the times run {span}")
        labels.setdefault(first_held, f"from {_show(times[first_held], dates)}")
    elif share and len(labels) > 1:
        first_held = min(list(labels)[1:], key=lambda span: abs(later[span] - share))
    spans = sorted(labels)
    holdout = () if first_held is None else (float(times[first_held]), float(later[first_held]))
    return Periods(times[spans], [labels[span] for span in spans], dates, *holdout)


def parse_time(text: str, dates: bool) -> float:
    """Return a period's number, or the day on which a date, a month, a quarter or a year begins."""
    try:
        if not dates and np.isfinite(float(text)):
            return float(text)
        if dates and not _DAY_OR_MONTH_FIRST.match(text):
            start = pd.Period(text).start_time
            return (start - pd.Timestamp(0)).days + (start.hour * 3600 + start.minute * 60 + start.second) / 86_400
    except (ValueError, AttributeError):
        pass  # the refusal below says what would do
    wanted = "a date such as 2024-01-31, 2024-01 or 2024Q1" if dates else "a number"
    raise ConfigError(f"holdout_from: must be {wanted}, as `time` holds, got {text!r}")


def _calendar_labels(days: np.ndarray) -> np.ndarray | None:
    dates = pd.PeriodIndex(days.astype(np.int64).astype("datetime64[D]").astype(str), freq="D")
    for unit in ("M", "Q", "Y", "W"):
        labels = np.array(dates.asfreq(unit).astype(str))
        if FEWEST_CALENDAR_PERIODS <= len(set(labels)) <= MOST_PERIODS:
            return labels
    return None


def _show(time: float, dates: bool) -> str:
    if not dates:
        return f"{time:.12g}"
    return str(np.datetime64(round(time * 86_400), "s")).replace("T", " ").removesuffix(" 00:00:00")
