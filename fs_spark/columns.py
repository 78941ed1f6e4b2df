"""What a run knows of the input's columns before it looks at their values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    labels: tuple[str, ...] = ()  # in the order of the class indices; the event is last

    @property
    def classes(self) -> int:
        """The number of classes, 0 for regression."""
        return len(self.labels)

    @property
    def event(self) -> str | None:
        return self.labels[-1] if self.labels else None


@dataclass(frozen=True)
class Layout:
    """The candidate features, numbers first. A feature's index in `names` identifies it everywhere."""

    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    set_aside: dict[str, str] = field(default_factory=dict)  # every other column but the target, and why

    @property
    def names(self) -> tuple[str, ...]:
        return self.numbers + self.categories
