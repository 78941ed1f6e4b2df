"""How the verdict hands work to a cluster without knowing of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class RunTasks(Protocol):
    def __call__(self, tasks: Sequence[Callable[[int], T]]) -> list[T]:
        """Call each task with the threads that it may use, the first ones first; return the results in order."""
