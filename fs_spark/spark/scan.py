"""The second read: tally every row, however many columns and methods there are, and draw the hold-out's sample."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fs_spark.spark.census import Census
from fs_spark.spark.draw import Draw
from fs_spark.spark.hashing import bits, collapse, hashed
from fs_spark.spark.sample import Drawn, refuse_other_count
from fs_spark.spark.split import Split
from fs_spark.spark.table import Table
from fs_spark.stats.plan import ScanPlan
from fs_spark.stats.rows import Rows, concatenate
from fs_spark.stats.seeds import mix
from fs_spark.stats.tally import Tally, tally_rows


@dataclass(frozen=True, eq=False)
class Holdout:
    sample: Rows
    rows: int
    rows_left_out: int
    first_time: str | None
    last_time: str | None
    description: str
    fingerprint: str | None


@dataclass(frozen=True, eq=False)
class Scanned:
    tally: Tally
    holdout: Holdout


@dataclass(frozen=True, eq=False)
class _Sums:
    """What a part of the table adds up to."""

    tally: Tally
    rows_read: int
    first_held: float
    last_held: float
    held_hash: int

    def __add__(self, other: _Sums) -> _Sums:
        times = min(self.first_held, other.first_held), max(self.last_held, other.last_held)
        held_hash = (self.held_hash + other.held_hash) % 2**64
        return _Sums(self.tally + other.tally, self.rows_read + other.rows_read, *times, held_hash)


def scan_rows(table: Table, drawn: Drawn, plan: ScanPlan) -> Scanned:
    """Sums are merged on the executors, so the driver gets a few however many partitions there are."""
    work = partial(_scan_partition, drawn.split, plan, drawn.holdout)
    held_rows = min(drawn.holdout.rows, table.census.rows * table.census.rule.held_share)
    parts = work(iter([drawn.rest])) if isinstance(drawn.rest, Rows) else drawn.rest.read(work, held_rows, _merge)
    merged = list(_merge(iter(parts)))
    table.reader.refuse_changes()
    sums = [part for part in merged if isinstance(part, _Sums)]
    refuse_other_count(table.census.rows, sum(part.rows_read for part in sums))
    held = concatenate([drawn.pool.take(slice(0)), *(part for part in merged if isinstance(part, Rows))])
    return Scanned(sums[0].tally, _describe(drawn.holdout.sample(collapse(held)), sums[0], table.census))


def _scan_partition(split: Split, plan: ScanPlan, holdout: Draw, batches: Iterator[Rows]) -> Iterator[_Sums | Rows]:
    def scan_batch(batch: Rows) -> Iterator[_Sums | Rows]:
        rows = batch
        if split.rule.by != "nothing":
            rows = split.apply(batch if split.by_rank else hashed(batch, split.features))
            yield collapse(rows.take(rows.held & holdout.may_take(rows)))
        # Time alone tells which rows are late, so there a changed column makes no other hold-out.
        unit = rows.group if split.rule.by == "time" else rows.unit
        held_hash = (mix(unit, bits(rows.time)) * rows.copies.astype(np.uint64))[rows.held].sum()
        times = rows.time[rows.held]
        span = times.min(initial=np.inf), times.max(initial=-np.inf)
        yield _Sums(tally_rows(plan, rows), int(batch.copies.sum()), *span, int(held_hash))

    return _merge(part for batch in batches for part in scan_batch(batch))


def _merge(parts: Iterator[_Sums | Rows]) -> Iterator[_Sums | Rows]:
    total = None
    for part in parts:
        if isinstance(part, _Sums):
            total = part if total is None else total + part
        elif len(part):
            yield part
    if total is not None:
        yield total


def _describe(sample: Rows, sums: _Sums, census: Census) -> Holdout:
    training_rows, rows = sums.tally.rows.sum(axis=1).astype(int).tolist()
    left_out = census.rows - training_rows - rows
    if census.rule.by == "nothing":
        return Holdout(sample, 0, 0, None, None, census.rule.words, None)
    description, first, last = f"{census.rule.words}: {rows:,} rows ({rows / census.rows:.1%})", None, None
    if census.periods and rows:
        first, last = map(census.periods.show, (sums.first_held, sums.last_held))
        description += f", from {first} to {last}"
    if left_out:
        description += f"; {left_out:,} rows are left out, so that no {census.group} is on both sides"
    class_rows = sorted(sums.tally.rows[1].tolist()) if census.target.classes else rows
    fingerprint = hashlib.sha256(repr((sums.held_hash, class_rows)).encode()).hexdigest()[:16]
    return Holdout(sample, rows, left_out, first, last, description, fingerprint)
