"""Cut time into periods, and choose the latest of them for the hold-out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

MOST_PERIODS = 48
_EVEN_PERIODS = 12
_FEWEST_CALENDAR_PERIODS = 6


@dataclass(frozen=True)
class Periods:
    starts: np.ndarray  # dates are days since 1970
    labels: list[str]
    training: int  # how many come before the hold-out
    holdout_share: float

    @property
    def cutoff(self) -> float:
        return float(self.starts[self.training]) if self.training < len(self.starts) else np.inf

    def locate(self, time: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts[1:], time, side="right")


def cut_periods(times: np.ndarray, rows: np.ndarray, dates: bool, holdout_share: float) -> Periods:
    """`times` are the ascending starts of short spans, and `rows` says how many each holds."""
    labels = _calendar_labels(times) if dates else None
    if labels is not None:
        first = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
        names = labels[first].tolist()
    else:
        part = (np.cumsum(rows) - rows) * _EVEN_PERIODS // rows.sum()
        first = np.arange(len(times)) if len(times) <= MOST_PERIODS else np.unique(part, return_index=True)[1]
        prefix = "" if len(first) == len(times) else "from "
        names = [prefix + _show(time, dates) for time in times[first]]
    later = 1 - (np.cumsum(rows) - rows)[first] / rows.sum()
    if not holdout_share or len(first) < 2:
        return Periods(times[first], names, len(first), 0.0)
    training = 1 + int(np.abs(later[1:] - holdout_share).argmin())
    return Periods(times[first], names, training, float(later[training]))


def _calendar_labels(days: np.ndarray) -> np.ndarray | None:
    dates = pd.PeriodIndex(days.astype(np.int64).astype("datetime64[D]").astype(str), freq="D")
    for unit in ("M", "Q", "Y", "W"):
        labels = np.array(dates.asfreq(unit).astype(str))
        if _FEWEST_CALENDAR_PERIODS <= len(set(labels)) <= MOST_PERIODS:
            return labels
    return None


def _show(time: float, dates: bool) -> str:
    if not dates:
        return f"{time:.12g}"
    return str(np.datetime64(round(time * 86_400), "s")).replace("T", " ").removesuffix(" 00:00:00")
