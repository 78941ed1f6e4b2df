"""Write the report or an export: to the driver's disk or, given a URI, through Spark."""

from __future__ import annotations

import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from fs_spark.errors import OutputError
from fs_spark.inputs.locations import local_path
from fs_spark.outputs.report import GENERATOR
from fs_spark.spark.session import is_connect

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from fs_spark.spark.hadoop import RemoteFile

Session = Callable[[], "SparkSession"]  # a file on the driver needs none
REPORT = "report.html"
_HEAD_BYTES = 1024


def on_driver(location: str) -> Path | None:
    """Databricks shows its volumes there too."""
    return local_path(location.removeprefix("dbfs:") if location.startswith("dbfs:/Volumes/") else location)


def check_report(location: str, session: Session) -> None:
    """Refuse a place that cannot be written, or that holds a file which is not ours."""
    if path := on_driver(location):
        is_folder = path.is_dir()
        with _explained(path.parent), tempfile.TemporaryFile(dir=next(each for each in path.parents if each.exists())):
            start = _start_of(path) if path.exists() and not is_folder else None
    else:
        with _remote(location, session) as file:
            is_folder = file.is_folder()
            start = None if is_folder else file.start(_HEAD_BYTES)
            probe = file.beside(f".fs-spark-{secrets.token_hex(8)}")
            probe.write(b"")
            probe.delete()
    if is_folder:
        raise OutputError(f"report: must name a file, but {location} is a folder")
    if start and GENERATOR.encode() not in start:
        raise OutputError(f"{path or location} was not written by fs-spark; move it, or set `report` to another file")


def write_report(location: str, html: str, session: Session) -> None:
    check_report(location, session)
    write_file(location, html.encode(), session)


def write_file(location: str, content: bytes, session: Session) -> None:
    """On the driver, a write that fails leaves the earlier file as it was."""
    path = on_driver(location)
    if path is None:
        with _remote(location, session) as file:
            return file.write(content)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write to {path}: {error.strerror}") from error


@contextmanager
def _remote(location: str, session: Session) -> Iterator[RemoteFile]:
    spark = session()
    from fs_spark.spark.hadoop import RemoteFile
    from fs_spark.spark.sql import explained

    if is_connect(spark):
        raise OutputError(
            f"Spark Connect cannot write the single file {location}; name a local one, or one in /Volumes"
        )
    with explained(OutputError, f"cannot write to {location}"):
        yield RemoteFile(spark, location)
