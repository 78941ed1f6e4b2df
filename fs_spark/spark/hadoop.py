"""Single files on any of Spark's file systems. DataFrames write only folders, so this needs a classic session."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from random import SystemRandom
from typing import Any, cast

from pyspark.sql import SparkSession

_HEARTBEAT_SECONDS, _STALE_SECONDS = 5, 30


class RemoteFile:
    def __init__(self, spark: SparkSession, uri: str) -> None:
        self._spark, self._uri = spark, uri
        self._jvm = cast(Any, spark._jvm)
        self._path = self._jvm.org.apache.hadoop.fs.Path(uri)
        self._system = self._path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())

    def is_folder(self) -> bool:
        return bool(self._system.isDirectory(self._path))

    def start(self, size: int) -> bytes | None:
        """Return its first bytes, or None if it is not there."""
        if not self._system.exists(self._path):
            return None
        stream = self._system.open(self._path)
        try:
            bounded = self._jvm.org.apache.commons.io.input.BoundedInputStream(stream, size)
            return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(bounded))
        finally:
            stream.close()

    def write(self, content: bytes) -> None:
        stream = self._system.create(self._path, True)
        try:
            stream.write(content)
        finally:
            stream.close()

    def delete(self) -> None:
        self._system.delete(self._path, False)

    def beside(self, name: str) -> "RemoteFile":
        return RemoteFile(self._spark, f"{self._uri.rpartition('/')[0]}/{name}")

    def folder_times(self) -> dict[str, float]:
        """Return when each file of its folder was written, in seconds on the server's clock."""
        statuses = self._system.listStatus(self._path.getParent())
        return {each.getPath().getName(): each.getModificationTime() / 1000 for each in statuses}


@contextmanager
def taking_turns(spark: SparkSession, folder: str) -> Iterator[None]:
    """Hold a lock on a store that lists what was written at once, as S3 does, but cannot create a file exclusively.

    Each writer leaves a claim and then looks for others, so of two at least one sees the other, and steps back.
    """
    name = secrets.token_hex(8)
    claim, released = RemoteFile(spark, f"{folder}/{name}"), threading.Event()
    while True:
        claim.write(b"claimed")
        times = claim.folder_times()
        if all(other == name or written < times[name] - _STALE_SECONDS for other, written in times.items()):
            break
        claim.delete()
        time.sleep(SystemRandom().uniform(1, 4))

    def renew() -> None:
        while not released.wait(_HEARTBEAT_SECONDS):
            claim.write(b"claimed")

    heartbeat = threading.Thread(target=renew, daemon=True)
    heartbeat.start()
    try:
        yield
    finally:
        released.set()
        heartbeat.join()
        claim.delete()
