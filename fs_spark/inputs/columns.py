"""What a run knows of the input's columns before it looks at their values."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from fs_spark.inputs.levels import Spellings

Task = Literal["binary", "multiclass", "regression"]
Ids = tuple[int, ...]  # of features, ascending


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    labels: tuple[str, ...] = ()  # in the order of the class indices; the event is last
    doubt: str | None = None  # what was guessed, where the values allow another reading

    @property
    def classes(self) -> int:
        """The number of classes, 0 for regression."""
        return len(self.labels)

    @property
    def event(self) -> str | None:
        return self.labels[-1] if self.labels else None


@dataclass(frozen=True)
class Declared:
    """What the settings say of how columns are read, by their names."""

    text: tuple[str, ...] = ()  # categories and keys, which may mix numbers and words
    numbers: tuple[str, ...] = ()  # numbers, however much they look like codes
    dates: tuple[str, ...] = ()  # their dates are used, so an unclear order of day and month is refused


@dataclass(frozen=True)
class Binning:
    """What the settings say of the bins and the pairs that every row is counted in."""

    bins: int = 10
    special_values: dict[str, tuple[float, ...]] | tuple[float, ...] = ()
    seek_codes: bool = True
    spellings: Spellings = None
    pair_threshold: float = 0.7
    spearman: bool = False

    def codes_of(self, feature: str) -> tuple[float, ...]:
        return self.special_values.get(feature, ()) if isinstance(self.special_values, dict) else self.special_values

    def seeks_codes_of(self, feature: str) -> bool:
        """An empty list of codes says that a feature has none."""
        has_none = isinstance(self.special_values, dict) and self.special_values.get(feature) == ()
        return self.seek_codes and not has_none


@dataclass(frozen=True, eq=False)
class Features:
    """Every column that could be a feature, excluded or not. A feature's place in `names` is its id throughout."""

    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    data_types: dict[str, str]
    codes: frozenset[str] = frozenset()  # categories that the input holds as numbers
    number_formats: dict[str, str] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)  # every other column but the target, and why it is none

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.numbers + self.categories

    @property
    def row_cells(self) -> int:
        """The size of a row in numbers, of which a text takes three. No setting that picks features changes it."""
        return len(self.names) + 2 * (len(self.categories) - len(self.codes))

    @property
    def row_bytes(self) -> int:
        return 8 * self.row_cells

    def is_float32(self, feature: int) -> bool:
        return self.data_types[self.names[feature]] == "float"

    def ids(self, names: Collection[str]) -> Ids:
        wanted = set(names)
        return tuple(feature for feature, name in enumerate(self.names) if name in wanted)

    def all_but(self, ids: Collection[int]) -> Ids:
        return tuple(sorted(set(range(len(self.names))) - set(ids)))


def at_precision(number: float, float32: bool) -> float:
    """Two numbers are compared at the precision of the coarser, so that a float's 0.1 is a double's."""
    with np.errstate(over="ignore"):  # it becomes infinite, as it does in Spark
        return float(np.float32(number)) if float32 else number


def as_spelled(name: str, columns: Collection[str]) -> str:
    """Return the column that a name means: its own, or the only one that differs from it in letter case or blanks."""
    if name in columns:
        return name
    alike = [column for column in columns if column.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else name


def free_name(name: str, taken: Collection[str]) -> str:
    """Add underscores until no column has the name, in any letter case."""
    folded = {each.casefold() for each in taken}
    while name.casefold() in folded:
        name += "_"
    return name


def in_name_order(names: Collection[str]) -> list[str]:
    """The input's order of columns has no effect."""
    return sorted(names, key=lambda name: (name.casefold(), name))
