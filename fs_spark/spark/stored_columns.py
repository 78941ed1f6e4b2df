"""Find the numeric columns of a DataFrame whose values lie, just as they are, in Parquet files on this machine."""

from __future__ import annotations

import os
from typing import Any

import psutil
import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame

from fs_spark.locations import local_path
from fs_spark.spark.session import runs_locally

# The types that Arrow and Spark turn into the same doubles.
_SPARK_TYPES = {
    pa.bool_(): "boolean",
    pa.int8(): "tinyint",
    pa.int16(): "smallint",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
}
_ARROW_CHECKS_PAGES = int(pa.__version__.split(".")[0]) >= 15  # Spark would notice a damaged file, so we must
_FEWEST_ROWS_PER_GROUP = 2_500  # Spark is quicker to start on a row group
_MOST_BUFFER_BYTES = 512 * 2**20  # half of the 1 GB that a worker stays under
_PAGE_AND_DICTIONARY_BYTES = 2.25 * 2**20  # as Apache's writers limit them
_DECODER_BYTES = 20_000


def stored_numbers(frame: DataFrame, rows: int) -> set[str]:
    """Name the columns that a worker may read for itself, at the place that `_metadata` gives each row."""
    if not (_ARROW_CHECKS_PAGES and runs_locally(frame.sparkSession)) or not (names := _untouched_columns(frame)):
        return set()
    found_by_name = (field for field in frame.schema if "parquet.field.id" not in field.metadata)
    stored = {(field.name, field.dataType.simpleString()) for field in found_by_name if field.name in names}
    groups, buffer_bytes = 0, 0.0
    for footer in map(_footer, frame.inputFiles()):
        if footer is None:
            return set()
        groups, buffer_bytes = groups + footer.num_row_groups, max(buffer_bytes, _buffer_bytes(footer))
        if groups * _FEWEST_ROWS_PER_GROUP > rows or buffer_bytes > _room_per_worker(groups):
            return set()
        stored &= {(field.name, _SPARK_TYPES.get(field.type)) for field in footer.schema.to_arrow_schema()}
    return {name for name, _ in stored}


def _untouched_columns(frame: DataFrame) -> set[str]:
    """Ask the query plan, the only proof that no step between the files and the frame has changed a value."""
    query = frame._jdf.queryExecution()
    scan = plan = query.withCachedData()
    while scan.nodeName() in ("Project", "Filter", "SubqueryAlias"):
        scan = scan.child()
    if not (
        scan.nodeName() == "LogicalRelation"
        and _class_name(files := scan.relation()) == "HadoopFsRelation"
        and _class_name(files.fileFormat()) == "ParquetFileFormat"  # Delta's does not tell a row's place
        and "_metadata" in map(_name, _attributes(plan.metadataOutput()))
    ):
        return set()
    from_folders = {name.casefold() for name in files.partitionSchema().fieldNames()}
    names = map(_name, _attributes(query.optimizedPlan().output()) & _attributes(scan.output()))
    return {name for name in names if name.casefold() not in from_folders}


def _class_name(value: Any) -> str:
    return value.getClass().getSimpleName()


def _attributes(output: Any) -> set[str]:
    """Spell each column as ``name#id``. One that is worked out gets a new id, even under its old name."""
    return set(output.mkString("\0").split("\0"))


def _name(attribute: str) -> str:
    return attribute.rpartition("#")[0]


def _footer(uri: str) -> parquet.FileMetaData | None:
    path = local_path(uri)
    try:
        return parquet.read_metadata(path) if path else None
    except (OSError, pa.ArrowException):
        return None  # Spark will read the file, skip it or say what is wrong with it, as its settings have it


def _buffer_bytes(footer: parquet.FileMetaData) -> float:
    """Decoding holds a page of each column, up to twice. Some writers make a row group's whole column one page."""
    pages = 2.0 * max((footer.row_group(group).total_byte_size for group in range(footer.num_row_groups)), default=0)
    if footer.created_by.startswith(("parquet-cpp", "parquet-mr", "parquet-rs")):
        pages = min(pages, footer.num_columns * _PAGE_AND_DICTIONARY_BYTES)
    return pages + footer.num_columns * _DECODER_BYTES


def _room_per_worker(groups: int) -> float:
    """Share out a third of the machine's memory."""
    workers = max(1, min(groups, os.cpu_count() or 1))
    return min(_MOST_BUFFER_BYTES, psutil.virtual_memory().total / 3 / workers)
