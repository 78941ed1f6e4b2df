"""A small summary of any number of rows, which merges with the summary of other rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fs_spark.config.thresholds import MAX_LEVELS
from fs_spark.inputs.columns import in_name_order
from fs_spark.inputs.csv.layout import shown

_MOST_SHORT_CODES = 500_000  # in all columns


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
    short_codes: dict[int, list[str]] = field(default_factory=dict)  # by column, as they are spelled
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by file; empty if it was not reached
    non_data: set[str] = field(default_factory=set)  # titles and headers past a file's first row, cells joined
    has_empty_rows: bool = False
    totals_rows: int = 0
    odd_rows: dict[str, Example] = field(default_factory=dict)  # one of each kind
    unclosed: dict[str, Example] = field(default_factory=dict)  # by file: a last cell that seems to hold rows

    def count(self, trait: str, column: int) -> int:
        return int(self.counts[trait][column]) if trait in self.counts else 0

    def add_short_codes(self, column: int, spellings: Iterable[str]) -> None:
        """Only the first in the alphabet are kept, so the order of the rows cannot matter."""
        known = in_name_order({*self.short_codes.get(column, ()), *spellings})
        self.short_codes[column] = known[: min(MAX_LEVELS, _MOST_SHORT_CODES // self.width)]

    def merge(self, other: Profile) -> None:
        for trait, counts in other.counts.items():
            self.counts[trait] = self.counts.get(trait, 0) + counts
        self.examples = other.examples | self.examples
        for column, spellings in other.short_codes.items():
            self.add_short_codes(column, spellings)
        self.headers |= other.headers
        self.unclosed |= other.unclosed
        self.non_data |= other.non_data
        self.has_empty_rows |= other.has_empty_rows
        self.totals_rows += other.totals_rows
        self.odd_rows = other.odd_rows | self.odd_rows
