"""Feature selection on Spark: eight methods vote, and the result lands in Delta tables."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fs_spark.errors import FsSparkError, FsSparkWarning, NotStoredError

if TYPE_CHECKING:
    from fs_spark.api import compare, load, select_features
    from fs_spark.result import Result

__all__ = ["FsSparkError", "FsSparkWarning", "NotStoredError", "Result", "compare", "load", "select_features"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: `fs-spark --help` and every Spark worker import this package too.
    if name in __all__:
        return getattr(import_module("fs_spark.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
