"""Ask Spark what a path means. One without a scheme lies on its default file system, which may be any."""

import os
import re
import secrets
from pathlib import Path
from typing import NamedTuple

from pyspark.sql import SparkSession

from fs_spark.inputs.locations import absolute, has_scheme, local_path, path_segments
from fs_spark.spark.session import is_connect
from fs_spark.spark.sql import SPARK_ERRORS


class Place(NamedTuple):
    path: str  # as Spark should get it
    uri: str  # with its file system, where Spark tells that
    local: Path | None  # if it lies on this process's own disk


def resolve(spark: SparkSession, location: str) -> Place:
    """Over Spark Connect, even ``file:`` is another machine's disk."""
    folder = None if has_scheme(location) else _working_folder(spark)
    if not is_connect(spark) and (folder or location).startswith("file:"):
        return Place(absolute(location), absolute(location), local_path(location))
    if folder is None:
        path = absolute(location) if has_scheme(location) else location.rstrip("/")
        return Place(path, path, None)
    if location.startswith("/"):
        return Place(location.rstrip("/"), path_segments(folder)[0] + location.rstrip("/"), None)
    uri = f"{folder}/{location.removeprefix('./').rstrip('/')}"
    return Place(uri.removeprefix("file:"), uri, None)


def _working_folder(spark: SparkSession) -> str | None:
    """Every kind of session names a missing file in full. Databricks may refuse a relative path instead."""
    missing = f"fs-spark-{secrets.token_hex(8)}"
    try:
        _ = spark.read.format("binaryFile").load(missing).schema
    except SPARK_ERRORS as error:
        found = re.search(rf"Path does not exist: ([A-Za-z][\w+.-]+:.*?)/{missing}", str(error))
        if found:
            return found[1]
    return "dbfs:" if "DATABRICKS_RUNTIME_VERSION" in os.environ else None
