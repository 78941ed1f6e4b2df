"""What a run knows of the input's columns before it looks at their values."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

Task = Literal["binary", "multiclass", "regression"]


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
    ignored: tuple[str, ...] = ()  # they cause no refusal, whatever they hold


@dataclass(frozen=True)
class Layout:
    """The candidate features, numbers first. A feature's index in `names` identifies it everywhere."""

    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    set_aside: dict[str, str] = field(default_factory=dict)  # every other column but the target, and why

    @property
    def names(self) -> tuple[str, ...]:
        return self.numbers + self.categories


def as_spelled(name: str, columns: Collection[str]) -> str:
    """Return the column that a name means: its own, or the only one that differs from it in letter case or blanks."""
    if name in columns:
        return name
    alike = [column for column in columns if column.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else name
