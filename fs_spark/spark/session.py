"""Use the Spark session that is there, or start a local one with Delta."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fs_spark.errors import SetupError
from fs_spark.inputs.locations import name_parts, schema_parts
from fs_spark.spark.local import INSTALL_LOCAL, local_settings, start_local

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_CATALOG = "spark.sql.catalogImplementation"


def get_session(
    settings: Mapping[str, str] | None = None,
    *,
    lasting_names: bool = False,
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
    lasting_names
        The work names catalog tables, which Spark's default catalog would forget when this process ends.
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
        raise SetupError(f"Spark is not installed; {INSTALL_LOCAL}") from error

    if running := _running_session():
        return running
    if platform_provides_session():
        builder = SparkSession.builder
        return (builder.enableHiveSupport() if lasting_names and _leaves_catalog_open() else builder).getOrCreate()
    catalog = {_CATALOG: "hive"} if lasting_names else {}
    with ThreadPoolExecutor(1) as meanwhile:
        imported = meanwhile.map(import_module, preload)
        spark = start_local({**local_settings(brief), **catalog, **(settings or {})}, log, secrets)
        list(imported)
    return spark


def names_tables(source: str | None, output: str | None) -> bool:
    return bool((source and name_parts(source)) or (output and schema_parts(output)))


def platform_provides_session() -> bool:
    """Tell whether this is Databricks, Spark Connect, spark-submit, or a program that has started Spark already."""
    if any(name in os.environ for name in ("DATABRICKS_RUNTIME_VERSION", "SPARK_REMOTE", "PYSPARK_GATEWAY_PORT")):
        return True
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    return bool(_running_session() or (context and context._active_spark_context))


def will_use_this_disk(settings: Mapping[str, str]) -> bool:
    """Tell, before there is a session to ask, whether a plain path is sure to mean a file of this machine."""
    configured = any(name in os.environ for name in ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_CONF_DIR"))
    return not (platform_provides_session() or configured or any(".fs.default" in key for key in settings))


def is_connect(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__


def count_tasks(spark: SparkSession) -> tuple[int, int, int] | None:
    """Return the running stage, its finished tasks and all its tasks. Spark Connect does not tell."""
    if is_connect(spark):
        return None
    tracker = spark.sparkContext.statusTracker()
    stage = next(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())), None)
    return stage and (stage.stageId, stage.numCompletedTasks, stage.numTasks)


def _running_session() -> SparkSession | None:
    """Another thread's will do: `getActiveSession` sees only this one's."""
    if "pyspark.sql" not in sys.modules:
        return None
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def _leaves_catalog_open() -> bool:
    """Tell whether this is a spark-submit job whose options choose no catalog."""
    if "PYSPARK_GATEWAY_PORT" not in os.environ or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        return False
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()  # without the JVM, a SparkConf does not see the options
    return not SparkConf().contains(_CATALOG)
