"""A small summary of any number of rows, which merges with the summary of other rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fs_spark.config.thresholds import MAX_LEVELS
from fs_spark.inputs.csv.layout import shown

_MAX_LEVELS_IN_ALL = 500_000
_SKETCH_HASHES = 1024  # an estimate from this many is about 3% off


class Example(NamedTuple):
    """A cell or a row to show in a message."""

    value: str
    file: str
    row: int | None  # below the header; unknown past the first split of a big file

    def __str__(self) -> str:
        where = f"data row {self.row:,} of " if self.row else ""
        return f"{shown(self.value)} ({where}{self.file})" if self.file else shown(self.value)


@dataclass
class Profile:
    """What the rows hold."""

    width: int
    counts: dict[str, np.ndarray] = field(default_factory=dict)  # trait: cells that have it, per column
    examples: dict[tuple[str, int], Example] = field(default_factory=dict)  # by trait and column
    levels: dict[int, Counter[str]] = field(default_factory=dict)  # the spellings in each column of text
    many_levels: set[int] = field(default_factory=set)  # columns with too many to keep
    least_hashes: dict[int, np.ndarray] = field(default_factory=dict)  # by column, of its distinct cells
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by file; empty if it was not reached
    non_data: set[str] = field(default_factory=set)  # titles and headers past a file's first row, cells joined
    has_empty_rows: bool = False
    totals_rows: int = 0
    odd_rows: dict[str, Example] = field(default_factory=dict)  # one of each kind
    unclosed: dict[str, Example] = field(default_factory=dict)  # by file: a last cell that seems to hold rows

    @property
    def level_limit(self) -> int:
        return min(MAX_LEVELS, _MAX_LEVELS_IN_ALL // self.width)

    def count(self, trait: str, column: int) -> int:
        return int(self.counts[trait][column]) if trait in self.counts else 0

    def distinct(self, column: int) -> float:
        """Count the distinct cells; beyond the sketch's size, estimate them from how small its hashes are."""
        hashes = self.least_hashes.get(column, np.empty(0))
        return len(hashes) if len(hashes) < _SKETCH_HASHES else (_SKETCH_HASHES - 1) * 2.0**64 / float(hashes[-1])

    def add_hashes(self, column: int, hashes: np.ndarray) -> None:
        self.least_hashes[column] = np.union1d(self.least_hashes.get(column, hashes[:0]), hashes)[:_SKETCH_HASHES]

    def add_levels(self, column: int, levels: Counter[str]) -> None:
        if column in self.many_levels:
            return
        self.levels.setdefault(column, Counter()).update(levels)
        if len(self.levels[column]) > self.level_limit:
            self.forget_levels(column)

    def forget_levels(self, column: int) -> None:
        self.many_levels.add(column)
        self.levels.pop(column, None)

    def merge(self, other: Profile) -> None:
        for trait, counts in other.counts.items():
            self.counts[trait] = self.counts.get(trait, 0) + counts
        self.examples = other.examples | self.examples
        for column in other.many_levels:
            self.forget_levels(column)
        for column, levels in other.levels.items():
            self.add_levels(column, levels)
        for column, hashes in other.least_hashes.items():
            self.add_hashes(column, hashes)
        self.headers |= other.headers
        self.unclosed |= other.unclosed
        self.non_data |= other.non_data
        self.has_empty_rows |= other.has_empty_rows
        self.totals_rows += other.totals_rows
        self.odd_rows = other.odd_rows | self.odd_rows
