"""Tally every row in one pass, however many columns and methods there are."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from fs_spark.errors import InputError
from fs_spark.maths.tally import ScanPlan, Tally, total
from fs_spark.spark.arrow import PICKLED, collect_pickled, pickled
from fs_spark.spark.packing import Unpacker
from fs_spark.spark.sampling import Drawn
from fs_spark.spark.workers import freeze_imports

_CELLS_PER_MERGER = 2_000_000_000
_MOST_MERGERS = 32


def scan(drawn: Drawn, plan: ScanPlan, unpack: Unpacker, rows: int) -> Tally:
    """Partitions' tallies are merged on the executors, so the driver gets a few however many partitions there are."""
    if drawn.holds_all(rows):  # a small table is on the driver already
        return plan.tally(drawn.training.rows) + plan.tally(drawn.holdout.rows)
    mergers = min(_MOST_MERGERS, 1 + rows * len(plan.bins) // _CELLS_PER_MERGER)
    tallies = drawn.reading.map(partial(_tally_partition, plan, unpack))
    result = total(collect_pickled(tallies.repartition(mergers).mapInArrow(_merge, PICKLED)))
    if result is None:
        raise InputError("the input changed while it was read: its rows are gone")
    return result


def _tally_partition(plan: ScanPlan, unpack: Unpacker, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if tally := total(plan.tally(unpack(batch)) for batch in batches):
        yield pickled(tally)
    freeze_imports()


def _merge(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if tally := total(pickle.loads(payload.as_buffer()) for batch in batches for payload in batch["payload"]):
        yield pickled(tally)
