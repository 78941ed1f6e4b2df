"""Choose how the runs of an output are read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from fs_spark.inputs.locations import local_path, schema_parts
from fs_spark.outputs.stored import StoredRuns
from fs_spark.spark.session import will_use_this_disk

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def open_output(output: str, spark: SparkSession | None, start: Callable[[], SparkSession]) -> StoredRuns:
    """A folder of this machine is read without Spark. A session is started only if the output may lie elsewhere."""
    from fs_spark.outputs.folder import Folder

    if not spark and not schema_parts(output) and will_use_this_disk({}) and (path := local_path(output)):
        return Folder(path, output)
    spark = spark or start()
    from fs_spark.outputs.store import Store

    store = Store(spark, output)
    return Folder(store.folder, output) if store.folder else store
