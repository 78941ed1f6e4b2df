"""Rows fetched by their place are the rows that were written."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, strategies
from pyarrow import parquet

from fs_spark.spark.parquet_rows import ParquetCursor

pytest.importorskip("pyarrow", "15")
ROWS = 50


@pytest.fixture(scope="module")
def uris(tmp_path_factory):
    """Two files whose values are 1000 * file + place. The second has an empty row group."""
    paths = [tmp_path_factory.mktemp("rows") / name for name in ("a b%20#.parquet", "é.parquet")]
    for file, (path, cuts) in enumerate(zip(paths, ([0, 20, 40, ROWS], [0, 7, 7, ROWS]), strict=True)):
        table = pa.table({"other": ["text"] * ROWS, "value": 1000 * file + np.arange(ROWS)})
        with parquet.ParquetWriter(path, table.schema) as writer:
            for start, end in pairwise(cuts):
                writer.write_table(table[start:end])
    return [path.as_uri() for path in paths]


def fetch(cursor, uris, wanted):
    files, places = zip(*wanted, strict=True)
    values = np.full(len(wanted), -1)
    for run, block in cursor.read(pa.array([uris[file] for file in files]), np.array(places)):
        values[run] = block["value"].to_numpy()
    return values.tolist()


PLACES = strategies.lists(strategies.tuples(strategies.integers(0, 1), strategies.integers(0, ROWS - 1)), min_size=1)


@given(batches=strategies.lists(PLACES | PLACES.map(sorted), min_size=1), block_rows=strategies.integers(1, 30))
def test_rows_in_any_order_get_their_own_values(uris, batches, block_rows):
    cursor = ParquetCursor(["value"], block_rows)
    for wanted in batches:
        assert fetch(cursor, uris, wanted) == [1000 * file + place for file, place in wanted]


def test_rows_in_order_decode_only_their_row_groups_and_each_once(uris, monkeypatch):
    decoded, iter_batches = [], parquet.ParquetFile.iter_batches

    def recording(file, rows, groups, *more, **options):
        decoded.extend(groups)
        return iter_batches(file, rows, groups, *more, **options)

    monkeypatch.setattr(parquet.ParquetFile, "iter_batches", recording)
    cursor = ParquetCursor(["value"], 3)
    for places in ([0, 1], [2, 11], [12, 19, 41], [49]):
        assert fetch(cursor, uris, [(0, place) for place in places]) == places
    assert decoded == [0, 2]
