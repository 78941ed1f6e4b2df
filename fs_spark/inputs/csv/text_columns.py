"""Give text that holds amounts or dates the type that it would have in a CSV file, whatever its format."""

import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, functions

from fs_spark.inputs.columns import Declared, as_spelled
from fs_spark.inputs.csv.casts import typed, without_words
from fs_spark.inputs.csv.columns import decide_for_text, may_be_typed
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Profile
from fs_spark.inputs.csv.profiler import CellProfiler
from fs_spark.inputs.source import Source
from fs_spark.spark import sql
from fs_spark.spark.arrow import map_to_driver

_PEEKED_CELLS, _PEEKED_ROWS = 200_000, 200
_DISTINCT = "approx_count_distinct(col, 0.02) AS cells"


def type_text_columns(source: Source, options: CsvOptions, declared: Declared) -> Source:
    """Every row decides. But one word shows a column to be text, so a peek spares most of them the read."""
    frame, names = source.frame, list(source.columns)
    categories, numbers, times = ({as_spelled(name, source.columns) for name in each} for each in astuple(declared))
    texts = [position for position, (_, kind) in enumerate(frame.dtypes) if kind == "string"]
    unsettled = [position for position in texts if names[position] not in categories - numbers - times]
    peek = _peek(frame, unsettled, options)
    positions = [each for at, each in enumerate(unsettled) if may_be_typed(peek, at) or names[each] in numbers]
    values = {position: without_words(f"c{position}", options.missing) for position in texts if options.missing}
    if not positions:
        return replace(source, frame=sql.with_values(frame, values))

    cells = _cells(frame, positions)
    profile = profile_of(cells, partial(CellProfiler, len(positions), options))
    by_column = cells.selectExpr("posexplode(cells)").groupBy("pos")
    distinct = {row.pos: row.cells for row in by_column.agg(functions.expr(_DISTINCT)).collect()}
    readings = decide_for_text([names[position] for position in positions], profile, distinct, options, declared)
    for at, reading in readings.by_position.items():
        values[positions[at]] = typed(f"c{positions[at]}", at, reading, profile, options)
    typed_frame = sql.with_values(frame, values)
    return replace(source, frame=typed_frame, number_formats=readings.number_formats, unclear=readings.unclear)


def profile_of(rows: DataFrame, new_profiler: Callable[[], CellProfiler]) -> Profile:
    def profile_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
        profiler = new_profiler()
        for batch in batches:
            profiler.add(batch)
        yield zlib.compress(pickle.dumps(profiler.profile), 1)

    profile = new_profiler().profile
    for part in map_to_driver(rows, profile_partition):
        profile.merge(pickle.loads(zlib.decompress(part)))
    return profile


def _cells(frame: DataFrame, positions: Sequence[int]) -> DataFrame:
    return sql.by_position(frame).selectExpr(f"array({', '.join(f'c{position}' for position in positions)}) AS cells")


def _peek(frame: DataFrame, positions: Sequence[int], options: CsvOptions) -> Profile:
    profiler = CellProfiler(len(positions), options)
    if positions:
        rows = _cells(frame, positions).limit(min(_PEEKED_ROWS, _PEEKED_CELLS // len(positions))).collect()
        profiler.add(pa.record_batch([pa.array([row.cells for row in rows], pa.list_(pa.string()))], ["cells"]))
    return profiler.profile
