"""Rows as they come out of Spark: a batch of the scan, or the pool that samples are drawn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Rows:
    numbers: np.ndarray  # (rows, numeric features), NaN where missing
    texts: list[pa.Array]  # one per category, "" where missing
    target: np.ndarray  # the class index, or the value for regression
    weight: np.ndarray
    period: np.ndarray  # 0 without a time column
    held: np.ndarray  # true for the hold-out
    copies: np.ndarray  # how many identical rows this one stands for; `weight` includes them

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray | slice) -> Rows:
        texts = [column[rows] if isinstance(rows, slice) else column.take(rows) for column in self.texts]
        labels = (self.target, self.weight, self.period, self.held, self.copies)
        return Rows(self.numbers[rows], texts, *(column[rows] for column in labels))

    def column(self, feature: int) -> np.ndarray | pa.Array:
        width = self.numbers.shape[1]
        return np.ascontiguousarray(self.numbers[:, feature]) if feature < width else self.texts[feature - width]


@dataclass(frozen=True)
class Pool:
    """A bounded sample in a canonical order, whose weights restore the table that it was drawn from."""

    rows: Rows
    unit: np.ndarray  # rows that share one are not independent: a group, or copies of one row
    inflation: np.ndarray  # the part of the weight that makes up for rows not drawn
    time: np.ndarray | None = None
    part: np.ndarray | None = None  # the column that `sampling.scheme: partition` splits by

    def __len__(self) -> int:
        return len(self.rows)


def fair_share(sizes: np.ndarray, budget: int) -> int:
    """Return the most rows that each class may keep within a budget; small classes stay whole."""
    remaining = float(budget)
    for position, size in enumerate(np.sort(sizes)):
        share = remaining / (len(sizes) - position)
        if size > share:
            return max(1, int(share))
        remaining -= size
    return budget
