"""Watch over the start of a JVM: where its output goes, a download that stalls, and a stop before it is up."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

from fs_spark.errors import SetupError
from fs_spark.redaction import redact

STALL_SECONDS = 60.0


@contextmanager
def children_write_to(log: Path, secrets: Sequence[str]) -> Iterator[None]:
    """Send all output of processes started inside the block, for as long as they live, to a file without secrets."""
    reader, writer = os.pipe()

    def copy() -> None:
        with open(reader, errors="replace") as lines, log.open("a", buffering=1, encoding="utf-8") as file:
            file.writelines(redact(line, secrets) for line in lines)

    threading.Thread(target=copy, daemon=True).start()
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in originals:
            os.dup2(writer, stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
        os.close(writer)


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    earlier = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in earlier.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})


@contextmanager
def supervised(is_up: Callable[[], bool], downloads: Sequence[Path], when_stalled: str) -> Iterator[None]:
    """End a JVM whose start is given up. Until it is up, it would outlive this process, and Ivy waits without end."""
    others, finished, stalled = set(psutil.Process().children(recursive=True)), threading.Event(), threading.Event()

    def kill() -> None:
        for child in set(psutil.Process().children(recursive=True)) - others:
            with suppress(psutil.NoSuchProcess):
                if "spark" in " ".join(child.cmdline()):
                    child.kill()

    def watch() -> None:
        fetched, since = None, time.monotonic()
        while not finished.wait(STALL_SECONDS / 6) and not is_up():
            if fetched != (fetched := _bytes_in(downloads)):
                since = time.monotonic()
            elif time.monotonic() - since >= STALL_SECONDS:
                stalled.set()
                return kill()
        return None

    threading.Thread(target=watch, daemon=True).start()
    try:
        with _sigterm_raises():
            yield
    except BaseException as error:
        if not is_up():
            kill()
        if stalled.is_set():
            raise SetupError(when_stalled) from error
        raise
    finally:
        finished.set()


def _bytes_in(folders: Sequence[Path]) -> int:
    total = 0
    for file in (file for folder in folders for file in folder.rglob("*")):
        with suppress(FileNotFoundError):  # a finished download is renamed
            total += file.stat().st_size
    return total


@contextmanager
def _sigterm_raises() -> Iterator[None]:
    def stop(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
