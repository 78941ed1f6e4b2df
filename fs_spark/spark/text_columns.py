"""Give text that holds amounts or dates the type that it would have in a CSV file, whatever its format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from fs_spark.config import Config
from fs_spark.csv_format.columns import decide_for_text, may_be_typed
from fs_spark.csv_format.options import CsvOptions
from fs_spark.csv_format.profile import Profile
from fs_spark.csv_format.profiler import CellProfiler
from fs_spark.spark import sql
from fs_spark.spark.arrow import PICKLED, Batches, collect_pickled, pickled
from fs_spark.spark.csv_casts import typed, without_words
from fs_spark.spark.source import Source

_PEEKED_CELLS, _PEEKED_ROWS = 200_000, 200


def type_text_columns(source: Source, config: Config) -> Source:
    """Every row decides. But one word shows a column to be text, so a peek spares most of them the read."""
    frame, options, declared = source.frame, config.csv, config.declared
    texts = {position: name for position, (name, kind) in enumerate(frame.dtypes) if kind == "string"}
    settled = {*declared.text, *declared.ignored, *source.categories} - {*declared.numbers, *declared.dates}
    unsettled = [position for position, name in texts.items() if name not in settled]
    values = {position: without_words(f"c{position}", options.missing) for position in texts if options.missing}
    peek = _peek(frame, unsettled, options)
    open_columns = [
        position
        for at, position in enumerate(unsettled)
        if may_be_typed(peek, at) or texts[position] in declared.numbers
    ]
    formats = {}
    if open_columns:
        profile, names = _profile(frame, open_columns, options), [texts[position] for position in open_columns]
        readings = decide_for_text(names, profile, options, declared)
        for at, reading in readings.items():
            values[open_columns[at]] = typed(f"c{open_columns[at]}", at, reading, profile, options)
        formats = {names[at]: reading.number_format for at, reading in readings.items() if reading.number_format}
    return replace(source, frame=sql.with_values(frame, values), number_formats=formats)


def _cells(frame: DataFrame, positions: Sequence[int]) -> DataFrame:
    return sql.by_position(frame).selectExpr(f"array({', '.join(f'c{position}' for position in positions)}) AS cells")


def _peek(frame: DataFrame, positions: Sequence[int], options: CsvOptions) -> Profile:
    profiler = CellProfiler(len(positions), options)
    if positions:
        rows = _cells(frame, positions).limit(min(_PEEKED_ROWS, _PEEKED_CELLS // len(positions))).collect()
        profiler.add_cells(pa.array([row.cells for row in rows], pa.list_(pa.string())))
    return profiler.profile


def _profile(frame: DataFrame, positions: Sequence[int], options: CsvOptions) -> Profile:
    profile = Profile(len(positions))
    work = partial(_profile_partition, len(positions), options)
    for part in collect_pickled(_cells(frame, positions).mapInArrow(work, PICKLED)):
        profile.merge(part)
    return profile


def _profile_partition(width: int, options: CsvOptions, batches: Batches) -> Batches:
    profiler = CellProfiler(width, options)
    for batch in batches:
        profiler.add_cells(batch["cells"])
    yield pickled(profiler.profile)
