"""Put users' names and values into SQL as text, never as code."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from fs_spark.errors import FsSparkError

SPARK_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
with suppress(ModuleNotFoundError):  # Spark Connect's own client has no Py4J
    from py4j.protocol import Py4JError

    SPARK_ERRORS += (Py4JError,)

KNOWN_CAUSES = {
    "Another instance of Derby may have already booted": (
        "another process is using the catalog in metastore_db, which admits one at a time; "
        "wait for it, or use a folder as the output"
    ),
}


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def qualified(parts: Iterable[str]) -> str:
    return ".".join(map(identifier, parts))


def text(value: str) -> str:
    # Hex is read alike under every escaping mode, and Spark substitutes no ${variable} inside it.
    return f"CAST(X'{value.encode().hex()}' AS STRING)"


def number(value: float) -> str:
    return f"{float(value)!r}D" if math.isfinite(value) else f"DOUBLE('{value}')"


def by_position(frame: DataFrame) -> DataFrame:
    """Rename the columns c0, c1 and so on, so that no name of the user's reaches a query or meets one of ours."""
    return frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))


def with_values(frame: DataFrame, values: Mapping[int, str]) -> DataFrame:
    """Replace the columns at some positions by expressions, in which they go by the names of `by_position`."""
    if not values:
        return frame
    names = frame.columns
    return by_position(frame).selectExpr(*(values.get(at, f"c{at}") for at in range(len(names)))).toDF(*names)


def first_line(error: BaseException) -> str:
    """Return what Spark says went wrong and, if that is another thing, its root cause; no plan and no Java stack."""
    report = _whole_report(error)
    if known := next((words for mark, words in KNOWN_CAUSES.items() if mark in report), None):
        return known
    lines = [line.strip() for line in report.splitlines() if line.strip()]
    # A Python worker's error names its cause on the last line of its traceback.
    raised = [line for line in lines if re.match(r"[\w.]+(Error|Exception): ", line)]
    if raised and "PythonException" in type(error).__name__:
        return _brief(raised[-1])
    outer = _brief(next((line for line in lines if not line.startswith("An error occurred while calling")), ""))
    causes = [_brief(line) for line in lines if line.startswith("Caused by: ")]
    root = causes[-1] if causes and causes[-1] not in outer else ""
    if root and re.match("Job aborted|Exception thrown in", outer):
        return root
    return f"{outer} Cause: {root}" if root else outer or type(error).__name__


def _whole_report(error: BaseException) -> str:
    """Each kind of session keeps the chain of Java causes in another place."""
    stack = getattr(error, "_stackTrace", None) or getattr(error, "stackTrace", None)
    return f"{error}\n{stack or ''}"


def _brief(line: str) -> str:
    without_classes = re.sub(r"^(Caused by)?: |\b(?:\w+\.)+\w*(?:Spark|Runtime|IO|Execution)Exception: ", "", line)
    return without_classes.split(" SQLSTATE:")[0][:600]


@contextmanager
def explained(kind: type[FsSparkError], context: str) -> Iterator[None]:
    """Raise a failure of Spark or of the disk as our own error of one line, with the original as its cause."""
    try:
        yield
    except SPARK_ERRORS as error:
        raise kind(f"{context}: {first_line(error)}") from error
    except OSError as error:
        if error.filename is None:  # such as a closed pipe, which has nothing to do with the context
            raise
        raise kind(f"{context}: {error.strerror}: {error.filename}") from error
