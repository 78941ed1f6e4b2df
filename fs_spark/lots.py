"""Group things by their size, for whatever may carry only so much at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_CACHED_CELLS = 2**15


def in_lots(items: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Yield the items in order, in lots of at most that size. A larger item is a lot by itself."""
    lot: list[T] = []
    total = 0
    for item in items:
        if lot and total + size(item) > most:
            yield lot
            lot, total = [], 0
        lot.append(item)
        total += size(item)
    if lot:
        yield lot


def cache_sized(rows: int, width: int) -> Iterator[slice]:
    """Yield runs of a matrix's rows that stay in the CPU's cache through several passes."""
    step = max(1, _CACHED_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))
