"""Find the values of a number that stand for "unknown" or "never", such as -9 and 99999, where nobody declared them."""

from __future__ import annotations

import re

import numpy as np

_NINES = re.compile(r"-?(9+[5-9]|9{3,}0|8{3,}|7{3,})|-?9{3,}\.9+")
_MOST_CODES = 5  # at one end; more would be a second range of real values
_FEWEST_ROWS = 5
_WIDE_GAP = 2.5  # times the step between the real values beside it
_SPIKE = 10.0  # times the rows of the values around it
_NEIGHBOURS = 5
_FEWEST_AMOUNTS = 10  # distinct values, to make a range that another can lie far outside
_LEAST_SHARE = 0.005  # of the rows, for a value that only its place gives away


def find_codes(column: np.ndarray, declared: tuple[float, ...] = ()) -> tuple[float, ...]:
    """The target plays no part: a code is not an amount, whether or not it has a risk of its own."""
    values, rows = np.unique(column[np.isfinite(column) & ~np.isin(column, declared)], return_counts=True)
    if len(values) < 3 or rows.max() < _FEWEST_ROWS:
        return ()
    is_code = _nines(values, rows)
    for find in (_far_above, _far_below, _negatives):
        rest = np.flatnonzero(~is_code)
        is_code[rest] = find(values[rest], rows[rest])
    return tuple(values[is_code].tolist())


def _nines(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A run of nines is a code if it lies beyond a gap, or among round numbers, or has far more rows than they."""
    repeated = np.flatnonzero((rows >= _FEWEST_ROWS) & (np.abs(values) >= 95))
    looks = np.zeros(len(values), bool)
    looks[repeated] = [bool(_NINES.fullmatch(f"{value:.15g}")) for value in values[repeated].tolist()]
    others, other_rows = values[~looks], rows[~looks]
    if len(others) < 2:
        return np.zeros(len(values), bool)
    for at in np.flatnonzero(looks):
        place = np.searchsorted(others, values[at])
        near = slice(max(place - _NEIGHBOURS, 0), place + _NEIGHBOURS)
        outside = place in (0, len(others))
        apart = outside and np.abs(others[near] - values[at]).min() > _WIDE_GAP * np.diff(others[near]).max()
        spike = rows[at] > _SPIKE * other_rows[near].mean()
        off_grid = values[at] % 10 != 0 and not (others[near] % 10).any()
        # Among a few values, such as prices, any one may be the common one.
        looks[at] = apart or (len(others) >= _FEWEST_AMOUNTS and abs(values[at]) > 99 and (spike or off_grid))
    return looks


def _far_above(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A few common values, further from the others than those are from each other. Zero is an amount."""
    far = np.zeros(len(values), bool)
    for count in range(1, min(_MOST_CODES, len(values) - _FEWEST_AMOUNTS) + 1):
        last, codes = values[-count - 1], values[-count:]
        common = rows[-count:] >= max(_FEWEST_ROWS, _LEAST_SHARE * rows.sum())
        if codes[0] - last > last - values[0] and common.any() and codes.all():
            far[-count:] = rows[-count:] >= _FEWEST_ROWS
    return far


def _far_below(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return _far_above(-values[::-1], rows[::-1])[::-1]


def _negatives(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A few negative whole numbers, under a count or an amount that otherwise stops at zero."""
    negative = values < 0
    codes, amounts = values[negative], values[~negative]
    if not 0 < len(codes) <= _MOST_CODES or len(amounts) < 2 or (codes != np.floor(codes)).any():
        return np.zeros(len(values), bool)
    apart = amounts[0] - codes[-1] > _WIDE_GAP * np.median(np.diff(amounts[: _NEIGHBOURS + 1]))
    # Without a gap, it must not be the thin tail of the amounts, and those must reach much further.
    code_rows, lowest_rows = rows[negative].max(), np.median(rows[~negative][:_NEIGHBOURS])
    heap = code_rows >= max(2 * lowest_rows, _LEAST_SHARE * rows.sum()) and len(amounts) > 10 * len(codes)
    return negative & ((apart or heap) and code_rows >= _FEWEST_ROWS)
