"""Fetch rows from local Parquet files by their place, decoding one block of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from fs_spark.locations import local_path

_READ_BUFFER_BYTES = 2**14  # without one, each column of a row group is read whole


class ParquetCursor:
    """Any order of rows gives the right values. In the files' order, nothing is decoded twice."""

    def __init__(self, columns: Sequence[str], block_rows: int) -> None:
        self._columns, self._block_rows = list(columns), block_rows
        self._uri: str | None = None
        self._blocks: Iterator[pa.RecordBatch] = iter(())
        self._block: pa.RecordBatch
        self._start = self._end = self._group_end = 0  # the places of the block, and where its row group ends

    def close(self) -> None:
        """Hand the buffers back to the system, since this process may fit a model next."""
        self._blocks, self._uri = iter(()), None
        pa.default_memory_pool().release_unused()

    def read(self, uris: pa.Array, places: np.ndarray) -> Iterator[tuple[slice, pa.RecordBatch]]:
        """Yield consecutive runs of the wanted rows, each with its values."""
        files, done = uris.dictionary_encode().indices.to_numpy(), 0
        while done < len(places):
            self._seek(uris[done].as_py(), places[done])
            inside = (files[done:] == files[done]) & (places[done:] >= self._start) & (places[done:] < self._end)
            run = slice(done, done + np.r_[inside, False].argmin())
            wanted = places[run] - self._start
            adjacent = (np.diff(wanted) == 1).all()
            yield run, self._block.slice(wanted[0], len(wanted)) if adjacent else self._block.take(wanted)
            done = run.stop

    def _seek(self, uri: str, place: int) -> None:
        if uri != self._uri:
            self._open(uri)
        if not self._start <= place < self._group_end:
            group = int(np.searchsorted(self._group_starts, place, "right")) - 1
            self._blocks = self._file.iter_batches(self._block_rows, [group], self._columns, use_threads=False)
            self._start = self._end = self._group_starts[group]
            self._group_end = self._group_starts[group + 1]
        while place >= self._end:
            self._block = next(self._blocks)
            self._start, self._end = self._end, self._end + len(self._block)

    def _open(self, uri: str) -> None:
        self._file = parquet.ParquetFile(
            local_path(uri), buffer_size=_READ_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        sizes = (self._file.metadata.row_group(group).num_rows for group in range(self._file.num_row_groups))
        self._uri, self._group_starts, self._group_end = uri, np.cumsum([0, *sizes]), 0
