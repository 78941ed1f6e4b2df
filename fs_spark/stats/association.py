"""Measures of association, from weighted sums. Each is NaN where it is undefined, as for a constant."""

import numpy as np

_NO_SPREAD = 1e-12  # a spread this small beside the sum of squares is rounding


def pearson(n: float, x: float, y: float, xx: float, yy: float, xy: float) -> float:
    if n <= 0:
        return np.nan
    spread_x, spread_y = xx - x * x / n, yy - y * y / n
    if spread_x <= _NO_SPREAD * xx or spread_y <= _NO_SPREAD * yy:
        return np.nan
    return float(np.clip((xy - x * y / n) / np.sqrt(spread_x) / np.sqrt(spread_y), -1, 1))


def correlation_ratio(sizes: np.ndarray, sums: np.ndarray, squares: float) -> float:
    """Return eta, given each level's weight and sum of the number, and the number's whole sum of squares."""
    present = sizes > 0
    if present.sum() < 2:
        return np.nan
    offset = sums.sum() ** 2 / sizes.sum()
    if squares - offset <= _NO_SPREAD * squares:
        return np.nan
    return float(np.sqrt(np.clip(((sums[present] ** 2 / sizes[present]).sum() - offset) / (squares - offset), 0, 1)))


def cramers_v(table: np.ndarray) -> float:
    table = table[table.sum(axis=1) > 0][:, table.sum(axis=0) > 0]
    if min(table.shape) < 2:
        return np.nan
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(np.sqrt(min(1.0, ((table - expected) ** 2 / expected).sum() / table.sum() / (min(table.shape) - 1))))


def contingency(first: np.ndarray, second: np.ndarray, weight: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.bincount(first.astype(np.intp) * shape[1] + second, weight, shape[0] * shape[1]).reshape(shape)


def standardise(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1 over the rows that it has, and put 0 in the others."""
    present = ~np.isnan(values)
    weight = weight.astype(values.dtype)
    mass = np.maximum(weight @ present, np.finfo(values.dtype).tiny)
    centred = np.where(present, values, 0)
    size = weight @ centred**2 / mass
    centred -= weight @ centred / mass
    centred *= present
    variance = weight @ centred**2 / mass
    # What is left of a constant after centring is rounding, and must not be blown up.
    centred /= np.sqrt(np.where(variance > size * (100 * np.finfo(values.dtype).eps) ** 2, variance, np.inf))
    return centred


def variance_inflation(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return each column's VIF; missing values stand at the mean, and an exact dependence gives about 1e10."""
    scaled = standardise(values, weight) * np.sqrt(weight / weight.sum())[:, None]
    gram = scaled.T @ scaled
    spread = np.sqrt(np.diag(gram))
    spread[spread == 0] = 1
    matrix = gram / np.outer(spread, spread)
    np.fill_diagonal(matrix, 1 + 1e-10)
    return np.diag(np.linalg.inv(matrix)).copy()


def show_vif(vif: float) -> str:
    """Beyond 1,000 the digits are rounding error."""
    return f"{vif:.1f}" if vif < 1000 else "over 1,000"
