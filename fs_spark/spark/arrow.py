"""Move data between Spark, its Python workers and the driver, alike on Spark 3.5 and 4."""

import gc
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

T = TypeVar("T")
Batches = Iterator[pa.RecordBatch]
PICKLED = "payload BINARY"


def map_to_driver(
    frame: DataFrame,
    work: Callable[[Batches], Iterable[T]],
    merge: Callable[[Iterator[T]], Iterable[T]] | None = None,
    mergers: int = 1,
) -> list[T]:
    """Collect what `work` yields for each partition, after `merge` has reduced it in `mergers` tasks."""
    results = frame.mapInArrow(lambda batches: _pickled(work(batches)), PICKLED)
    if merge:
        results = results.repartition(mergers).mapInArrow(lambda batches: _pickled(merge(_loaded(batches))), PICKLED)
    return collect_pickled(results)


def collect_pickled(frame: DataFrame) -> list[Any]:
    return [pickle.loads(row.payload) for row in frame.collect()]


def collect_batches(frame: DataFrame) -> list[pa.RecordBatch]:
    return frame.toArrow().to_batches() if hasattr(type(frame), "toArrow") else map_to_driver(frame, iter)


def to_spark(spark: SparkSession, table: pa.Table, schema: StructType) -> DataFrame:
    if hasattr(DataFrame, "toArrow"):
        return spark.createDataFrame(table, schema)
    return spark.createDataFrame(list(zip(*(column.to_pylist() for column in table.columns), strict=True)), schema)


def freeze_imports() -> None:
    """Hide the libraries from the full garbage collection after each task, which takes longer than a small task."""
    _freeze_once(len(sys.modules))


@cache
def _freeze_once(_modules: int) -> None:
    gc.collect()
    gc.freeze()


def _pickled(values: Iterable[Any]) -> Batches:
    for value in values:
        yield pa.record_batch([pa.array([pickle.dumps(value, 5)], pa.binary())], ["payload"])
    freeze_imports()


def _loaded(batches: Batches) -> Iterator[Any]:
    return (pickle.loads(payload.as_buffer()) for batch in batches for payload in batch["payload"])
