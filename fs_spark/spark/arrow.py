"""Move data between Spark, Arrow and NumPy, alike on Spark 3.5 and 4."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

PICKLED = "payload BINARY"
Batches = Iterator[pa.RecordBatch]


def pickled(value: Any) -> pa.RecordBatch:
    return pa.RecordBatch.from_pydict({"payload": pa.array([pickle.dumps(value, 5)], pa.binary())})


def collect_pickled(frame: DataFrame) -> list[Any]:
    return [pickle.loads(row.payload) for row in frame.collect()]


def collect_batches(frame: DataFrame) -> list[pa.RecordBatch]:
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow().to_batches()
    return collect_pickled(frame.mapInArrow(_pickle_batches, PICKLED))


def _pickle_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield from map(pickled, batches)


def to_spark(spark: SparkSession, table: pa.Table, schema: StructType) -> DataFrame:
    if hasattr(DataFrame, "toArrow"):
        return spark.createDataFrame(table, schema)
    return spark.createDataFrame(list(zip(*(column.to_pylist() for column in table.columns), strict=True)), schema)


def number_matrix(arrays: pa.ListArray, width: int) -> np.ndarray:
    """View a column of equally long arrays as (rows, width), without a copy."""
    return arrays.flatten().to_numpy(zero_copy_only=False).reshape(len(arrays), width)


def number_arrays(matrix: np.ndarray) -> pa.ListArray:
    """Undo `number_matrix`."""
    rows, width = matrix.shape
    return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * width, matrix.ravel())


def as_numbers(values: pa.Array) -> np.ndarray:
    """Give NaN for a missing value, which among booleans would be None."""
    return (values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values).to_numpy(zero_copy_only=False)


def text_columns(arrays: pa.ListArray, width: int) -> list[pa.Array]:
    cells = arrays.flatten().cast(pa.string())
    return [cells.take(np.arange(column, len(cells), width)) for column in range(width)]
