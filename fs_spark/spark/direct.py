"""Let the workers read a table's numbers from its Parquet files, and mark the rows just as Spark would have.

Most of Spark's time in a read goes to turning columns into rows and back. Here it still decides which rows there are,
and reads labels, categories and computed numbers. For the other numbers it passes on only the row's place in its file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from fs_spark.columns import Layout
from fs_spark.config import Config
from fs_spark.maths.xxhash import chances, continue_hashes
from fs_spark.spark.arrow import PICKLED, Batches, as_numbers, number_arrays
from fs_spark.spark.census import Census
from fs_spark.spark.packing import is_small, key_seed, with_labels
from fs_spark.spark.parquet_rows import ParquetCursor
from fs_spark.spark.prepare import Table
from fs_spark.spark.stored_columns import stored_numbers
from fs_spark.spark.workers import freeze_imports

_FEWEST_STORED = 20  # with fewer numbers, passing each row's place costs more than it saves
_BLOCK_CELLS, _BLOCK_ROWS = 2_000_000, 10_000
_DRAWN = (
    "numbers ARRAY<DOUBLE>, texts ARRAY<STRING>, target DOUBLE, weight DOUBLE, time DOUBLE, held BOOLEAN, copies LONG, "
    "part STRING, content LONG, key LONG, entity LONG"
)


@dataclass(frozen=True)
class DirectRead:
    places: DataFrame
    reader: _Reader

    @classmethod
    def of(cls, table: Table, layout: Layout, census: Census, config: Config) -> DirectRead | None:
        """Return None where Spark must read the numbers, or is as quick."""
        by_time = census.periods is not None and census.holdout_share > 0
        # A small table's scales, and the groups that straddle a date, are found by a pass through Spark.
        if is_small(layout, census) or (by_time and config.group) or len(layout.numbers) < _FEWEST_STORED:
            return None
        stored = stored_numbers(table.source, census.rows)
        computed = {name: table.columns[name] for name in layout.numbers if name not in stored}
        if len(layout.numbers) - len(computed) < max(_FEWEST_STORED, len(computed)):
            return None

        place = {"file": "_metadata.file_path", "row": "_metadata.row_index"}
        values = {column.slot: column.number for column in computed.values()}
        rows, seed = with_labels(table, layout, census, config, **place, **values), key_seed(config)
        hashes = f"xxhash64({seed}, texts) AS begun", f"IF(member IS NULL, NULL, xxhash64({seed}, member)) AS entity"
        reader = _Reader(
            layout.numbers,
            {name: column.slot for name, column in computed.items()},
            share=0.0 if by_time else census.holdout_share,
            cutoff=census.periods.cutoff if census.periods and by_time else np.inf,
        )
        return cls(rows.selectExpr("*", *hashes).drop("member"), reader)

    def draw(self, rates: np.ndarray) -> DataFrame:
        return self.places.mapInArrow(partial(self.reader.draw, rates), _DRAWN)

    def map(self, work: Callable[[Batches], Batches]) -> DataFrame:
        every_row = self.reader.every_row
        return self.places.drop("part").mapInArrow(lambda batches: work(every_row(batches)), PICKLED)


@dataclass(frozen=True)
class _Reader:
    """The workers' side. It follows `pack`, `mark_holdout` and the draw's chance, hash for hash."""

    names: Sequence[str]
    computed: dict[str, str]  # where to find, by name, the numbers that Spark reads
    share: float  # held out by chance
    cutoff: float  # held out from this time on

    def draw(self, rates: np.ndarray, batches: Batches) -> Batches:
        """Keep the rows whose chance is below their rate, by side of the hold-out and class."""
        for rows, numbers in self._blocks(batches):
            key, entity = _keys(rows, numbers)
            time, target, weight = (rows[name].to_numpy() for name in ("time", "target", "weight"))
            held = (time >= self.cutoff) | (chances(entity) < self.share)
            rate = rates[held.astype(int), target.astype(int) if rates.shape[1] > 1 else 0]
            drawn = np.flatnonzero(chances(key, entity, time, target, weight) < rate)
            identity = {"part": rows["part"].take(drawn), "content": key[drawn], "key": key[drawn]}
            yield _marked(rows.take(drawn), numbers[:, drawn], held[drawn], **identity, entity=entity[drawn])
        freeze_imports()

    def every_row(self, batches: Batches) -> Batches:
        for rows, numbers in self._blocks(batches):
            held = rows["time"].to_numpy() >= self.cutoff
            if self.share:  # only then is the hash worth its time
                held |= chances(_keys(rows, numbers)[1]) < self.share
            yield _marked(rows, numbers, held)

    def _blocks(self, batches: Batches) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """Yield a bounded number of rows at a time, with their (numbers, rows) of doubles."""
        step = min(_BLOCK_ROWS, _BLOCK_CELLS // len(self.names))
        with closing(ParquetCursor([name for name in self.names if name not in self.computed], step)) as cursor:
            for rows in (batch.slice(start, step) for batch in batches for start in range(0, len(batch), step)):
                numbers = np.empty((len(self.names), len(rows)))
                for run, stored in cursor.read(rows["file"], rows["row"].to_numpy()):
                    for column, name in zip(numbers, self.names, strict=True):
                        values = rows[self.computed[name]][run] if name in self.computed else stored[name]
                        column[run] = as_numbers(values)
                yield rows, numbers


def _keys(rows: pa.RecordBatch, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's key, and its entity: its group's hash, or else that key."""
    key = continue_hashes(rows["begun"].to_numpy(), numbers)
    return key, pc.coalesce(rows["entity"], pa.array(key)).to_numpy()


def _marked(rows: pa.RecordBatch, numbers: np.ndarray, held: np.ndarray, **more: object) -> pa.RecordBatch:
    labels = {name: rows[name] for name in ("texts", "target", "weight", "time")}
    copies = np.ones(len(rows), np.int64)
    return pa.RecordBatch.from_pydict(
        {"numbers": number_arrays(numbers.T), **labels, "held": held, "copies": copies, **more}
    )
