"""A line for each stage: a live bar on a terminal, and plain log lines anywhere else."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from fs_spark.cli.text import plain
from fs_spark.stages import Progress

_POLL_SECONDS = 0.3


class TerminalProgress(Progress):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console
        self.count_tasks: Callable[[], tuple[int, int, int] | None] = lambda: None  # the job, tasks done, all tasks

    def say(self, message: str) -> None:
        prefix = "  " if self.console.is_terminal else time.strftime("%H:%M:%S ")
        self.console.print(plain(prefix + message), soft_wrap=True)

    @contextmanager
    def show(self, description: str) -> Iterator[None]:
        if not self.console.is_terminal:
            self.say(description)
            yield
            return
        columns = (
            bars.SpinnerColumn(),
            bars.TextColumn(description),
            bars.BarColumn(24),
            bars.TextColumn("{task.fields[note]}"),
            bars.TimeElapsedColumn(),
        )
        start, finished = time.perf_counter(), threading.Event()
        with bars.Progress(*columns, console=self.console, transient=True) as bar:
            watcher = threading.Thread(target=self._watch, args=(bar, finished), daemon=True)
            watcher.start()
            try:
                yield
            finally:
                finished.set()
                watcher.join()
        self.console.print(
            plain("✓ ", "green") + plain(description) + plain(f" {time.perf_counter() - start:.1f} s", "dim")
        )

    def _watch(self, bar: bars.Progress, finished: threading.Event) -> None:
        line = bar.add_task("", total=None, note="")
        first_seen: dict[int, float] = {}
        while not finished.wait(_POLL_SECONDS):
            if counted := self.count_tasks():
                job, done, total = counted
                spent = time.perf_counter() - first_seen.setdefault(job, time.perf_counter())
                left = f", about {spent * (total - done) / done:.0f} s left" if done and spent > 1 else ""
                bar.update(line, completed=done, total=total + 1e-9, note=f"{done}/{total} tasks{left}")
