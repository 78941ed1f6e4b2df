"""Two ways for a row's numbers to reach Python, in the column `numbers`. They give the same values and hashes.

Most of Spark's time in a read goes to turning columns into rows and back. Where workers can open the files, they
skip that.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, functions

from fs_spark.maths.xxhash import continue_hashes
from fs_spark.spark.arrow import as_numbers, number_arrays
from fs_spark.spark.frames import with_columns
from fs_spark.spark.parquet_rows import ParquetCursor
from fs_spark.spark.prepare import Table
from fs_spark.spark.stored_columns import stored_numbers
from fs_spark.spark.workers import freeze_imports

_FEWEST_STORED = 48  # with fewer numbers, passing each row's place costs more than it saves
_BLOCK_CELLS, _BLOCK_ROWS = 2_000_000, 10_000
_ROWS_PER_STRETCH = 2**18  # a task that starts inside a row group must first decode all that comes before


@dataclass(frozen=True)
class SparkReader:
    """Spark reads the numbers into an array, which crosses into Python twice as fast as separate columns."""

    numbers_sql: str

    @classmethod
    def of(cls, table: Table, names: Sequence[str]) -> SparkReader:
        values = (f"coalesce({table.columns[name].number}, DOUBLE('nan'))" for name in names)
        return cls(f"CAST(array({', '.join(values)}) AS ARRAY<DOUBLE>)")

    def with_content(self, packed: DataFrame, seed: int) -> DataFrame:
        return with_columns(packed, "*", content=f"xxhash64({seed}, texts, numbers)")

    def after_shuffle(self, packed: DataFrame) -> DataFrame:
        return packed

    def with_arrays(self, packed: DataFrame) -> DataFrame:
        return packed

    def to_arrays(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return batches


@dataclass(frozen=True)
class ParquetReader:
    """Spark passes on each row's place in its file, and the workers read the numbers there.

    Spark still decides which rows there are, and reads all else: labels, categories, and any number that is computed.
    """

    names: Sequence[str]
    computed: dict[str, str]  # the SQL of the numbers that the files do not hold as they are

    @property
    def numbers_sql(self) -> str:
        values = (f"{value} AS n{position}" for position, value in enumerate(self.computed.values()))
        return f"struct({', '.join(['_metadata.file_path AS file', '_metadata.row_index AS place', *values])})"

    def with_content(self, packed: DataFrame, seed: int) -> DataFrame:
        def hash_numbers(batches: Iterator[tuple[pd.Series, pd.DataFrame]]) -> Iterator[pd.Series]:
            with self._cursor() as cursor:
                for hashes, numbers in batches:
                    for rows, columns in self._read(cursor, [pa.array(numbers[field]) for field in numbers]):
                        yield pd.Series(continue_hashes(hashes.to_numpy()[rows], columns))
            freeze_imports()

        # Spark would copy a deterministic function into each place that uses its result.
        content = functions.pandas_udf(hash_numbers, "long").asNondeterministic()  # type: ignore[call-overload]
        return packed.withColumn("content", content(functions.expr(f"xxhash64({seed}, texts)"), "numbers"))

    def after_shuffle(self, packed: DataFrame) -> DataFrame:
        """Put the rows back in the files' order, with each stretch of a file in one task."""
        stretch = functions.expr(f"numbers.place DIV {_ROWS_PER_STRETCH}")
        return packed.repartition("numbers.file", stretch).sortWithinPartitions("numbers.file", "numbers.place")

    def with_arrays(self, packed: DataFrame) -> DataFrame:
        """Make `numbers` the array that `SparkReader` gives."""
        return packed.mapInArrow(self.to_arrays, packed.withColumn("numbers", functions.expr("array(0D)")).schema)

    def to_arrays(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Do the same in a worker."""
        with self._cursor() as cursor:
            for batch in batches:
                for rows, columns in self._read(cursor, batch["numbers"].flatten()):
                    block = dict(zip(batch.schema.names, batch[rows].columns, strict=True))
                    yield pa.RecordBatch.from_pydict({**block, "numbers": number_arrays(columns.T)})

    @property
    def _block_rows(self) -> int:
        return min(_BLOCK_ROWS, _BLOCK_CELLS // len(self.names))

    def _cursor(self) -> closing[ParquetCursor]:
        return closing(ParquetCursor([name for name in self.names if name not in self.computed], self._block_rows))

    def _read(self, cursor: ParquetCursor, fields: list[pa.Array]) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield blocks of a batch's rows, each with its (numbers, rows) of doubles."""
        for start in range(0, len(fields[0]), self._block_rows):
            rows = slice(start, start + self._block_rows)
            files, places, *values = (field[rows] for field in fields)
            computed = dict(zip(self.computed, values, strict=True))
            columns = np.empty((len(self.names), len(places)))
            for run, stored in cursor.read(files, places.to_numpy()):
                for column, name in zip(columns, self.names, strict=True):
                    column[run] = as_numbers(computed[name][run] if name in computed else stored[name])
            yield rows, columns


Reader = SparkReader | ParquetReader


def choose_reader(table: Table, names: Sequence[str], rows: int) -> Reader:
    stored = stored_numbers(table.source, rows) if len(names) >= _FEWEST_STORED else set()
    computed = {name: table.columns[name].number for name in names if name not in stored}
    if len(names) - len(computed) >= max(_FEWEST_STORED, len(computed)):
        return ParquetReader(names, computed)
    return SparkReader.of(table, names)
