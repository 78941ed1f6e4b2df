"""Put users' names and values into SQL as text, never as code."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from fs_spark.errors import FsSparkError


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def qualified(parts: Iterable[str]) -> str:
    return ".".join(map(identifier, parts))


def text(value: str) -> str:
    # Hex is read alike under every escaping mode, and Spark substitutes no ${variable} inside it.
    return f"CAST(X'{value.encode().hex()}' AS STRING)"


def number(value: float) -> str:
    return f"{float(value)!r}D" if math.isfinite(value) else f"DOUBLE('{value}')"


def first_line(error: BaseException) -> str:
    """Return what Spark says went wrong, without the plan and the Java stack that follow."""
    lines = [line.strip() for line in str(getattr(error, "java_exception", error)).splitlines() if line.strip()]
    # A Python worker's error names its cause on the last line of its traceback.
    causes = [line for line in lines if re.match(r"[\w.]+(Error|Exception): ", line)]
    line = causes[-1] if causes and "PythonException" in type(error).__name__ else next(iter(lines), "")
    return line.split(" SQLSTATE:")[0][:600] or type(error).__name__


@contextmanager
def explained(kind: type[FsSparkError], context: str) -> Iterator[None]:
    """Raise a failure inside Spark as our own error of one line, with the original as its cause."""
    try:
        yield
    except (PySparkException, Py4JError) as error:
        raise kind(f"{context}: {first_line(error)}") from error
