"""Use the Spark session that is there, or start a local one with Delta."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from fs_spark.errors import SetupError
from fs_spark.redaction import redact

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DELTA_SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
# Delta asks for these, but Spark's own copies are the ones that get loaded. Each start would resolve and copy them.
_SHIPPED_WITH_SPARK = (
    "com.fasterxml.jackson.core:*",
    "org.apache.hadoop:hadoop-client-*",
    "org.apache.logging.log4j:*",
    "org.apache.parquet:*",
)
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    # Starting roomy saves the full collections that would grow the heap and the classes' space step by step.
    "-XX:InitialRAMPercentage=10",
    "-XX:MetaspaceSize=256m",
    "-XX:ReservedCodeCacheSize=256m",  # without the optimising compiler it would be 48 MB, which Spark overflows
    # Spark writes to Arrow with calls that make room first, so a second check of each value's bounds is spared.
    "-Darrow.enable_unsafe_memory_access=true",
)
_JAVA_COMPLAINT = re.compile(
    r"(?m)^(?:Exception in thread \S+ \S+: |Error occurred .*\n|Error: |(?=Invalid |Unrecognized ))(.*)"
)
_OLDEST_JAVA = {"3": 8, "4": 17}
_INSTALL_LOCAL = 'install fs-spark with its "local" extra: pip install ".[local]"'


def get_session(
    settings: Mapping[str, str] | None = None,
    *,
    log: Path | None = None,
    secrets: Sequence[str] = (),
    brief: bool = False,
    preload: Sequence[str] = (),
) -> SparkSession:
    """Return the platform's session untouched, or else start one on this machine.

    Parameters
    ----------
    settings
        Spark settings for a session that is started here.
    log
        The file that takes the output of a JVM that is started here, in place of the terminal.
    secrets
        Values to hide in that file.
    brief
        The work is known to be small, so the JVM should favour starting quickly.
    preload
        Modules to import while that JVM starts.
    """
    try:
        from pyspark.sql import SparkSession
    except ModuleNotFoundError as error:
        raise SetupError(f"Spark is not installed; {_INSTALL_LOCAL}") from error

    if platform_provides_session():
        return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    with ThreadPoolExecutor(1) as meanwhile:
        imported = meanwhile.map(import_module, preload)
        spark = _start_local({**local_settings(brief), **(settings or {})}, log, secrets)
        list(imported)
    return spark


def platform_provides_session() -> bool:
    """Tell whether this is Databricks, Spark Connect, spark-submit, or a program that has a session already."""
    if any(name in os.environ for name in ("DATABRICKS_RUNTIME_VERSION", "SPARK_REMOTE", "PYSPARK_GATEWAY_PORT")):
        return True
    sql = sys.modules.get("pyspark.sql")
    return bool(sql and sql.SparkSession.getActiveSession())


def count_tasks(spark: SparkSession) -> tuple[int, int, int] | None:
    """Return the running stage, its finished tasks and all its tasks. Spark Connect does not tell."""
    if ".connect." in type(spark).__module__:
        return None
    tracker = spark.sparkContext.statusTracker()
    stage = next(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())), None)
    return stage and (stage.stageId, stage.numCompletedTasks, stage.numTasks)


def delta_package() -> str:
    """Return the Maven coordinates of the Delta jar that fits the installed Spark."""
    try:
        delta, spark = metadata.version("delta-spark"), metadata.version("pyspark")
    except metadata.PackageNotFoundError as error:
        raise SetupError(f"{error.name} is not installed; {_INSTALL_LOCAL}") from error
    major, minor = spark.split(".")[:2]
    artifact = "delta-spark_2.12" if major == "3" else f"delta-spark_{major}.{minor}_2.13"
    return f"io.delta:{artifact}:{delta}"


def local_settings(brief: bool = False) -> dict[str, str]:
    """Size a one-machine session to the machine."""
    cores = os.cpu_count() or 1
    # The rest of the memory is for Python: the driver's sample, and a worker per core.
    heap_megabytes = max(1024, psutil.virtual_memory().total // 3 // 2**20)
    # The optimising compiler costs a short run more time than it saves.
    java_options = " ".join(_JAVA_OPTIONS) + (" -XX:TieredStopAtLevel=1" if brief else "")
    return {
        **DELTA_SETTINGS,
        "spark.master": "local[*,2]",
        "spark.app.name": "fs-spark",
        "spark.driver.memory": f"{heap_megabytes}m",
        "spark.driver.extraJavaOptions": java_options,
        "spark.jars.excludes": ",".join(_SHIPPED_WITH_SPARK),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.files.maxPartitionBytes": "256m",  # a split that starts no row group is a task for nothing
        "spark.sql.execution.arrow.maxBytesPerBatch": str(16 * 2**20),
        "spark.sql.execution.arrow.localRelationThreshold": "0",
        "spark.sql.parquet.columnarReaderBatchSize": "512",  # so that a wide batch stays in the CPU's cache
        "spark.hadoop.parquet.hadoop.vectored.io.enabled": "false",  # it is slower on a local disk
        "spark.sql.codegen.cache.maxEntries": "1000",  # the ten tables' writes would push each other's code out
        "spark.sql.legacy.javaCharsets": "true",
        "spark.sql.legacy.parquet.nanosAsLong": "true",
        "spark.sql.constraintPropagation.enabled": "false",  # its time grows with the square of the columns
        "spark.databricks.delta.snapshotPartitions": "1",
    }


def check_java() -> None:
    oldest = _OLDEST_JAVA.get(metadata.version("pyspark").split(".")[0], 17)
    advice = f"install Java {oldest} or 21 (such as the package openjdk-17-jre-headless), or point JAVA_HOME at it"
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    if java is None:
        raise SetupError(f"Java was not found; {advice}")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    if version is None:
        raise SetupError(f"Java at {java} does not start; {advice}")
    if int(version[1]) < oldest:
        raise SetupError(f"Java {version[1]} is too old; {advice}")


def _start_local(settings: dict[str, str], log: Path | None, secrets: Sequence[str]) -> SparkSession:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException, PySparkRuntimeError
    from pyspark.sql import SparkSession

    from fs_spark.spark.sql import first_line

    package = delta_package()
    check_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    packages = ",".join(filter(None, [package, settings.get("spark.jars.packages")]))
    builder = SparkSession.builder.config(map={**settings, "spark.jars.packages": packages})
    try:
        with _children_write_to(log, secrets) if log else nullcontext():
            interrupt, spark = signal.getsignal(signal.SIGINT), builder.getOrCreate()
    except PySparkRuntimeError as error:
        raise SetupError(f"Spark did not start: {_why_java_ended(log, package)}") from error
    except (PySparkException, Py4JError) as error:
        raise SetupError(f"Spark did not start; check the `spark` settings: {first_line(error)}") from error
    if log and threading.current_thread() is threading.main_thread():
        # PySpark's own handler calls the JVM from inside whatever call it interrupts, and then prints that failure.
        signal.signal(signal.SIGINT, interrupt)
    return spark


def _why_java_ended(log: Path | None, package: str) -> str:
    """All that Python learns is that the JVM is gone, so the cause is in what it printed."""
    advice = f"its first start needs Maven Central, for {package}"
    if log is None:
        return f"Java has printed why; {advice}"
    complaint = _JAVA_COMPLAINT.search(log.read_text(encoding="utf-8"))
    cause = " ".join(complaint[1].split())[:300] if complaint else "Java ended"
    if "unresolved dependency: io.delta" in cause:
        return f"{advice}; see {log}"
    return f"{cause}; check the `spark` settings, and see {log}"


@contextmanager
def _children_write_to(log: Path, secrets: Sequence[str]) -> Iterator[None]:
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
