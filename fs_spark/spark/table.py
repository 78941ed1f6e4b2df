"""The one way to read the wide table, for every format and every cluster: Spark hands its rows to Python workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from fs_spark.config.settings import Counting
from fs_spark.errors import InputError
from fs_spark.inputs.columns import Features
from fs_spark.inputs.features import find_features
from fs_spark.inputs.files import Listing
from fs_spark.inputs.levels import Spellings
from fs_spark.inputs.source import Source
from fs_spark.spark import sql
from fs_spark.spark.arrow import map_to_driver
from fs_spark.spark.census import Census, narrow, take_census
from fs_spark.stats.rows import LABEL_BYTES, Rows

T = TypeVar("T")
Work = Callable[[Iterator[Rows]], Iterable[T]]
Merge = Callable[[Iterator[T]], Iterable[T]] | None
_CELLS_PER_MERGER = 2_000_000_000
_MOST_MERGERS = 64


class Reader(Protocol):
    def read(self, work: Work[T], size: float, merge: Merge[T] = None) -> list[T]:
        """Return all that `work` yields for each partition, about `size` bytes. `merge` may shorten it on the way."""

    def with_copies_counted(self) -> Reader:
        """Return a reader that gives identical rows once, with their number."""

    def refuse_changes(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Table:
    features: Features
    census: Census
    reader: Reader

    @property
    def row_bytes(self) -> int:
        return self.features.row_bytes + LABEL_BYTES


def count_rows(source: Source, settings: Counting, part: str | None, spellings: Spellings) -> Table:
    features = find_features(source, settings)
    with sql.explained(InputError, "cannot read the input"):
        census, labels, straddlers = take_census(source, settings, part, spellings)
    # Arrays cross into Python twice as fast as separate columns, and keep later plans small however wide the table is.
    numbers = ", ".join(f"coalesce({source.columns[name].number}, DOUBLE('nan'))" for name in features.numbers)
    texts = ", ".join(source.columns[name].level for name in features.categories)
    arrays = f"CAST(array({numbers}) AS ARRAY<DOUBLE>) AS numbers", f"CAST(array({texts}) AS ARRAY<STRING>) AS texts"
    packed = narrow(sql.by_position(source.frame), {**labels, "part": _unfused(labels["part"])}, *arrays)
    if straddlers is not None:
        packed = packed.join(straddlers, "group", "left").fillna(False, "straddles")
    mergers = min(_MOST_MERGERS, 1 + census.rows * len(features.names) // _CELLS_PER_MERGER)
    return Table(features, census, SparkReader(packed, features, mergers, source.files))


def _unfused(value: str) -> str:
    """Keep the step that packs a row from being fused with its neighbours, which a lambda does.

    Spark fuses steps of up to 100 columns into one method. From about 50 it is too long for the JVM to compile.
    """
    return f"IF(exists(array(0), x -> x > 0), NULL, {value})"


@dataclass(frozen=True, eq=False)
class SparkReader:
    packed: DataFrame
    features: Features
    mergers: int
    files: Listing | None

    def read(self, work: Work[T], size: float, merge: Merge[T] = None) -> list[T]:
        unpack = partial(_unpack, len(self.features.numbers))
        try:
            return map_to_driver(self.packed, lambda batches: work(map(unpack, batches)), merge, self.mergers, size)
        except Exception:
            self.refuse_changes()  # if a file has changed, that is the cause to name
            raise

    def with_copies_counted(self) -> Reader:
        counted = self.packed.groupBy(*self.packed.columns).count()
        return replace(self, packed=counted.withColumnRenamed("count", "copies"))

    def refuse_changes(self) -> None:
        if self.files:
            self.files.refuse_changes()


def _unpack(width: int, batch: pa.RecordBatch) -> Rows:
    numbers = batch["numbers"].flatten().to_numpy(zero_copy_only=False).reshape(len(batch), width)
    names = set(batch.schema.names) - {"numbers", "texts"}
    labels = {name: batch[name].to_numpy(zero_copy_only=False) for name in names}
    labels |= {name: labels[name].view(np.uint64) for name in ("group", "part")}
    return Rows.of(numbers, batch["texts"].flatten(), **labels)
