"""Put the report where it belongs, and never over a file that is not ours."""

import os
import tempfile
from pathlib import Path

from fs_spark.errors import OutputError
from fs_spark.inputs.locations import local_path, schema_parts

GENERATOR = '<meta name="generator" content="fs-spark">'


def default_report(output: str) -> str | None:
    """Return `report.html` in an output folder on this machine; other outputs need the `report` setting."""
    folder = None if schema_parts(output) else local_path(output)
    return str(folder / "report.html") if folder else None


def check_report(location: str) -> Path:
    path = local_path(location)
    if path is None or path.is_dir():
        raise OutputError(f"report: must name a file that the driver can write, such as in /Volumes; got {location}")
    try:
        if path.exists():
            with path.open("rb") as existing:
                if GENERATOR.encode() not in existing.read(1024):
                    raise OutputError(f"{path} was not written by fs-spark; move it, or set `report` to another file")
        with tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())):
            return path
    except OSError as error:
        raise OutputError(f"cannot write to {path.parent}: {error.strerror}") from error


def write_report(location: str, html: str) -> None:
    write_whole(check_report(location), html.encode(), "the report")


def write_whole(path: Path, content: bytes, what: str) -> None:
    """A write that fails leaves the earlier file as it was."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise OutputError(f"cannot write {what} {path}: {error.strerror}") from error
