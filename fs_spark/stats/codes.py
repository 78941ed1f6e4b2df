"""Find the values of a number that stand for "unknown" or "never", such as -9 and 99999, where nobody declared them."""

import re

import numpy as np

from fs_spark.config import thresholds
from fs_spark.config.thresholds import CODE_AMOUNTS, CODE_GAP, CODE_NEIGHBOURS, CODE_ROWS, CODE_SHARE

_NINES = re.compile(r"-?(9+[5-9]|9{3,}0|8{3,}|7{3,})|-?9{3,}\.9+")


def find_codes(column: np.ndarray, declared: tuple[float, ...] = ()) -> tuple[float, ...]:
    """The target plays no part: a code is not an amount, whether or not it has a risk of its own."""
    values, rows = np.unique(column[np.isfinite(column) & ~np.isin(column, declared)], return_counts=True)
    if len(values) < 3 or rows.max() < CODE_ROWS:
        return ()
    is_code = _nines(values, rows)
    for find in (_far_above, _far_below, _negatives):
        rest = np.flatnonzero(~is_code)
        is_code[rest] = find(values[rest], rows[rest])
    return tuple(values[is_code].tolist())


def _nines(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A run of nines is a code if it lies beyond a gap, or among round numbers, or has far more rows than they."""
    repeated = np.flatnonzero((rows >= CODE_ROWS) & (np.abs(values) >= thresholds.SMALLEST_NINES))
    looks = np.zeros(len(values), bool)
    looks[repeated] = [bool(_NINES.fullmatch(f"{value:.15g}")) for value in values[repeated].tolist()]
    others, other_rows = values[~looks], rows[~looks]
    if len(others) < 2:
        return np.zeros(len(values), bool)
    for at in np.flatnonzero(looks):
        place = np.searchsorted(others, values[at])
        near = slice(max(place - CODE_NEIGHBOURS, 0), place + CODE_NEIGHBOURS)
        outside = place in (0, len(others))
        apart = outside and np.abs(others[near] - values[at]).min() > CODE_GAP * np.diff(others[near]).max()
        spike = rows[at] > thresholds.CODE_SPIKE * other_rows[near].mean()
        off_grid = values[at] % 10 != 0 and not (others[near] % 10).any()
        # Among a few values, such as prices, any one may be the common one.
        among_amounts = len(others) >= CODE_AMOUNTS and abs(values[at]) > thresholds.LARGEST_PERCENTAGE
        looks[at] = apart or (among_amounts and (spike or off_grid))
    return looks


def _far_above(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A few common values, further from the others than those are from each other. Zero is an amount."""
    far = np.zeros(len(values), bool)
    for count in range(1, min(thresholds.CODES_AT_ONE_END, len(values) - CODE_AMOUNTS) + 1):
        last, codes = values[-count - 1], values[-count:]
        common = rows[-count:] >= max(CODE_ROWS, CODE_SHARE * rows.sum())
        if codes[0] - last > last - values[0] and common.any() and codes.all():
            far[-count:] = rows[-count:] >= CODE_ROWS
    return far


def _far_below(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return _far_above(-values[::-1], rows[::-1])[::-1]


def _negatives(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A few negative whole numbers, under a count or an amount that otherwise stops at zero."""
    negative = values < 0
    codes, amounts = values[negative], values[~negative]
    if not 0 < len(codes) <= thresholds.CODES_AT_ONE_END or len(amounts) < 2 or (codes != np.floor(codes)).any():
        return np.zeros(len(values), bool)
    apart = amounts[0] - codes[-1] > CODE_GAP * np.median(np.diff(amounts[: CODE_NEIGHBOURS + 1]))
    # Without a gap, it must not be the thin tail of the amounts, and those must reach much further.
    code_rows, lowest_rows = rows[negative].max(), np.median(rows[~negative][:CODE_NEIGHBOURS])
    heap = code_rows >= max(thresholds.CODE_HEAP * lowest_rows, CODE_SHARE * rows.sum())
    heap = heap and len(amounts) > CODE_AMOUNTS * len(codes)
    return negative & ((apart or heap) and code_rows >= CODE_ROWS)
