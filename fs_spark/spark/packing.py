"""Pack each row's features into two arrays, give it a key, and mark the hold-out.

Arrays cross into Python twice as fast as separate columns, and keep later plans small however wide the table is.
A row's key is a hash of its features: neither its place in the table nor its label can move it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, functions

from fs_spark.columns import Layout
from fs_spark.config import Config
from fs_spark.maths.periods import Periods
from fs_spark.maths.rows import Rows
from fs_spark.maths.seeds import derive_seed
from fs_spark.spark import sql
from fs_spark.spark.arrow import PICKLED, collect_pickled, number_matrix, pickled, text_columns
from fs_spark.spark.census import Census
from fs_spark.spark.frames import rows_where, unfused, with_columns
from fs_spark.spark.prepare import Table
from fs_spark.spark.values import folded

# Up to this size an extra pass makes keys independent of units. Beyond it, rescaling a column acts like a new seed.
SMALL_TABLE_CELLS = 20_000_000
IDENTITY = ("key", "content", "entity", "time", "part", "target", "weight")


def chance(*columns: str) -> str:
    """SQL for a number in [0, 1) that depends only on the columns."""
    return f"(shiftrightunsigned(xxhash64({', '.join(columns)}), 11) / {sql.number(2.0**53)})"


def among(column: str, keys: Sequence[int]) -> str:
    return f"{column} IN ({', '.join(f'{key}L' for key in keys)})"


def is_small(layout: Layout, census: Census) -> bool:
    return census.rows * len(layout.names) <= SMALL_TABLE_CELLS


def key_seed(config: Config) -> int:
    return derive_seed(config.seed, "key")


def with_labels(table: Table, layout: Layout, census: Census, config: Config, /, **numbers: str) -> DataFrame:
    """Return the rows that count, with the given columns for their numbers, `texts`, and their labels."""
    columns = table.columns
    texts = [columns[name].level for name in layout.categories]

    def key(name: str) -> str:
        """Two spellings of a group must not straddle a split."""
        column = columns[name]
        return folded(column.level) if column.is_text and config.csv.spellings != "keep" else column.level

    labels = {
        "target": census.target_sql,
        "weight": census.weight_sql,
        "time": census.time_sql,
        "member": f"nullif({key(config.group)}, '')" if config.group else "STRING(NULL)",
        "part": key(config.sampling.column) if config.sampling.column else "''",
    }
    # As one struct, no label can be pruned. So both reads run the same generated code, and the JVM optimises it once.
    return with_columns(
        table.frame.where(f"{census.target_sql} IS NOT NULL AND {census.weight_sql} > 0"),
        **numbers,
        texts=f"CAST(array({', '.join(texts)}) AS ARRAY<STRING>)",
        labels=unfused(f"struct({', '.join(f'{value} AS {name}' for name, value in labels.items())})"),
    ).select(*numbers, "texts", "labels.*")


def pack(table: Table, layout: Layout, census: Census, config: Config) -> DataFrame:
    """Return `IDENTITY`, `numbers` and `texts`. `content` tells rows apart exactly; `key` draws them."""
    numbers = [f"coalesce({table.columns[name].number}, DOUBLE('nan'))" for name in layout.numbers]
    packed = with_labels(table, layout, census, config, numbers=f"CAST(array({', '.join(numbers)}) AS ARRAY<DOUBLE>)")
    key, seed = "content", key_seed(config)
    if is_small(layout, census):
        sizes = ", ".join(map(sql.number, _largest_sizes(packed, len(numbers))))
        scaled = f"zip_with(numbers, CAST(array({sizes}) AS ARRAY<DOUBLE>), (x, size) -> FLOAT(x / size))"
        key = f"xxhash64({seed}, {scaled}, transform(texts, x -> {folded('x')}))"
    # The numbers come last, so that a worker that reads them itself can carry on from Spark's hash of the texts.
    keyed = with_columns(with_columns(packed, "*", content=f"xxhash64({seed}, texts, numbers)"), "*", key=key)
    return with_columns(keyed, "*", entity=f"IF(member IS NULL, key, xxhash64({seed}, member))").drop("member")


def _largest_sizes(packed: DataFrame, width: int) -> np.ndarray:
    parts = (
        collect_pickled(packed.select("numbers").mapInArrow(partial(_partition_sizes, width), PICKLED)) if width else []
    )
    sizes = np.max([np.zeros(width), *parts], axis=0)
    return np.where(sizes > 0, sizes, 1.0)


def _partition_sizes(width: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    sizes = np.zeros(width)
    for batch in batches:
        values = np.abs(number_matrix(batch["numbers"], width))
        sizes = np.maximum(sizes, values.max(axis=0, initial=0, where=np.isfinite(values)))
    yield pickled(sizes)


def mark_holdout(packed: DataFrame, census: Census, config: Config, common_keys: Sequence[int] = ()) -> DataFrame:
    """Add `held`, and `copies`: how many rows of the table this one stands for."""
    share = sql.number(census.holdout_share)
    held = f"{chance('entity')} < {share}" if census.holdout_share else "false"
    if census.periods and census.holdout_share:
        late = f"time >= {sql.number(census.periods.cutoff)}"
        if config.group:
            # A group on both sides of the cutoff keeps only its early rows or only its late ones.
            sides = packed.groupBy("entity").agg(functions.expr(f"min({late}) != max({late})").alias("straddles"))
            packed = rows_where(packed.join(sides, "entity", "inner"), f"NOT straddles OR ({late}) = ({held})")
            packed = packed.drop("straddles")
        held = late
    marked = with_columns(packed, "*", held=held, copies="1L")
    if not common_keys:
        return marked

    # Features that a large share of the rows have in common cannot go to one side whole: their copies are divided.
    common = among("key", common_keys)
    payload = [functions.first(name).alias(name) for name in ("numbers", "texts")]
    counted = rows_where(packed, common).groupBy(*IDENTITY).agg(functions.count("*").alias("count"), *payload)
    held_copies = f"floor(count * {share} + {chance('key', 'target', 'weight')})"
    sides = counted.selectExpr("*", f"stack(2, true, {held_copies}, false, count - {held_copies}) AS (held, copies)")
    return rows_where(marked, f"NOT {common}").unionByName(rows_where(sides.drop("count"), "copies > 0"))


@dataclass(frozen=True)
class Unpacker:
    """Turns a batch of marked rows into `Rows`."""

    numbers: int
    categories: int
    periods: Periods | None

    def __call__(self, batch: pa.RecordBatch) -> Rows:
        target, weight, copies, time, held = (
            batch[name].to_numpy(zero_copy_only=False) for name in ("target", "weight", "copies", "time", "held")
        )
        return Rows(
            number_matrix(batch["numbers"], self.numbers),
            text_columns(batch["texts"], self.categories),
            target,
            weight * copies,
            self.periods.locate(time) if self.periods else np.zeros(len(target), np.intp),
            held,
            copies,
        )
