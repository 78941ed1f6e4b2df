"""Keep Spark's Python workers quick between tasks."""

from __future__ import annotations

import gc
import sys
from functools import cache


def freeze_imports() -> None:
    """Hide the libraries from the full garbage collection after each task, which takes longer than a small task."""
    _freeze_once(len(sys.modules))


@cache
def _freeze_once(_modules: int) -> None:
    gc.collect()
    gc.freeze()
