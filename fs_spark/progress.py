"""Time the stages of a run, and tell whoever is watching."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

LOG = logging.getLogger("fs_spark")


class Progress:
    """Logs each stage. The terminal draws bars by overriding `show` and `say`."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, description: str) -> Iterator[None]:
        start = time.perf_counter()
        with self.show(description):
            yield
        self.seconds[name] = round(self.seconds.get(name, 0.0) + time.perf_counter() - start, 3)

    @contextmanager
    def show(self, description: str) -> Iterator[None]:
        self.say(description)
        yield

    def say(self, message: str) -> None:
        LOG.info(message)
