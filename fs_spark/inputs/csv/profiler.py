"""Fill a profile from batches of rows, all columns at once, so that time is linear in the cells."""

from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.inputs.csv import cells
from fs_spark.inputs.csv.dates import matches
from fs_spark.inputs.csv.layout import FILLER, Layout, split, without_empty_end
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Example, Profile
from fs_spark.inputs.levels import BLANKS

JOINER = "\x1f"
TOTAL = r"(?i)^ *(?:(?:grand |sub)?totals?|sum):? *$"

LONG_ROW = "long"
SHORT_ROW = "short"
TOTALS_ROW = "totals"
OPEN_QUOTE = "open quote"

_CELLS_AT_ONCE = 1_000_000


class CellProfiler:
    """Counts the traits of each column's cells."""

    def __init__(self, width: int, options: CsvOptions) -> None:
        self.profile = Profile(width)
        self._options = options

    def add(self, batch: pa.RecordBatch) -> None:
        rows, step = batch.column("cells"), max(1, _CELLS_AT_ONCE // self.profile.width)
        for start in range(0, len(rows), step):
            self._count_traits(*self._encode(rows.slice(start, step)))

    def _encode(self, rows: pa.ListArray) -> tuple[pa.Array, np.ndarray]:
        """Cells repeat, so each distinct one is looked at once; the last code stands for null."""
        encoded = rows.flatten().dictionary_encode()
        values = encoded.dictionary
        return values, encoded.indices.fill_null(len(values)).to_numpy().reshape(len(rows), self.profile.width)

    def _example(self, value: str, row: int) -> Example:
        return Example(value[:100], "", None)

    def _count_traits(self, values: pa.Array, codes: np.ndarray) -> None:
        profile = self.profile
        for trait, positions in cells.traits(values, self._options.missing):
            if not len(positions):
                continue
            has_trait = np.zeros(len(values) + 1, dtype=bool)
            has_trait[positions] = True
            found = has_trait[codes]
            counts, before = found.sum(axis=0), profile.counts.get(trait, 0)
            profile.counts[trait] = before + counts
            for column in np.flatnonzero((counts > 0) & (before == 0)).tolist():
                row = int(found[:, column].argmax())
                profile.examples[trait, column] = self._example(values[codes[row, column]].as_py(), row)
            for column in np.flatnonzero(counts).tolist() if trait == cells.SHORT_CODE else ():
                spellings = values.take(np.unique(codes[found[:, column], column]))
                profile.add_short_codes(column, pc.utf8_trim(spellings, BLANKS).to_pylist())


class Profiler(CellProfiler):
    """Profiles one partition, whose rows arrive in the order of their files.

    A batch has the columns ``cells`` (a list of strings), ``misfit`` (the raw row if it has another number of cells),
    ``file``, and ``start`` (the offset of the file's split).
    """

    def __init__(self, layout: Layout, options: CsvOptions) -> None:
        super().__init__(layout.width, options)
        self._layout = layout
        self._split = ("", -1)
        self._rows_read = 0
        self._rows_to_skip = 0
        self._data_rows = 0

    def add(self, batch: pa.RecordBatch) -> None:
        files, starts = batch.column("file"), batch.column("start")
        changes = np.diff(files.dictionary_encode().indices.to_numpy()) | np.diff(starts.to_numpy())
        step = max(1, _CELLS_AT_ONCE // self._layout.width)
        edges = sorted({*range(0, len(batch), step), *(np.flatnonzero(changes) + 1).tolist(), len(batch)})
        for first, end in pairwise(edges):
            self._enter((files[first].as_py(), starts[first].as_py()))
            self._add_rows(batch.slice(first, end - first))

    def _enter(self, file_split: tuple[str, int]) -> None:
        if file_split != self._split:
            self._split = file_split
            self._rows_read = self._data_rows = 0
            self._rows_to_skip = self._layout.title_rows + 1 if file_split[1] == 0 else 0

    def _example(self, value: str, row: int) -> Example:
        file, start = self._split
        name = unquote(file.rpartition("/")[2])
        return Example(value[:100], name, self._data_rows + int(row) + 1 if start == 0 else None)

    def _add_rows(self, batch: pa.RecordBatch) -> None:
        values, codes = self._encode(batch.column("cells"))
        is_data = self._find_data(batch, values, codes)
        codes = codes[is_data]
        self._rows_read += len(batch)
        if len(codes):
            self._check_misfits(batch.column("misfit").filter(pa.array(is_data)))
            if self._layout.multiline:
                self._look_for_swallowed_rows(values, codes)
            else:
                self._look_for_open_quote(values, codes)
            self._count_traits(values, codes)
            self._data_rows += len(codes)

    def _find_data(self, batch: pa.RecordBatch, values: pa.Array, codes: np.ndarray) -> np.ndarray:
        """Tell data from empty rows, titles, headers and totals, and note what the final read has to leave out."""
        filled = np.append(pc.binary_length(pc.utf8_trim(values, FILLER)).to_numpy() > 0, False)
        is_data = filled[codes].any(axis=1)
        self.profile.has_empty_rows |= not is_data.all()

        def cells_of(row: int) -> list[str | None]:
            return batch.column("cells")[row].as_py()

        def leave_out(row: int) -> None:
            is_data[row] = False
            if self._rows_read + row > 0 or self._split[1] > 0:  # Spark itself skips a file's first row
                self.profile.non_data.add(JOINER.join(cell for cell in cells_of(row) if cell is not None))

        for row in np.flatnonzero(is_data)[: self._rows_to_skip].tolist():
            leave_out(row)
            self._rows_to_skip -= 1
            header = self._header(cells_of(row), batch.column("misfit")[row].as_py())
            self.profile.headers[self._split[0]] = () if self._rows_to_skip else header

        if len(self._layout.header) > 1:  # files that were joined end to end repeat their header
            last = len(self._layout.header) - 1
            code = pc.index(values, self._layout.header[last]).as_py()
            for row in np.flatnonzero(is_data & (codes[:, last] == code)).tolist():
                if self._header(cells_of(row), None) == self._layout.header:
                    leave_out(row)

        if self._options.totals_row != "keep":
            is_total = is_data & _cells_match(values, codes[:, 0], TOTAL)
            if is_total.any():
                row = int(is_total.argmax())
                self.profile.totals_rows += int(is_total.sum())
                example = self._example(cells_of(row)[0] or "", is_data[:row].sum())
                self.profile.odd_rows.setdefault(TOTALS_ROW, example)
            if self._options.totals_row == "drop":
                is_data &= ~is_total
        return is_data

    def _header(self, row: list[str | None], misfit: str | None) -> tuple[str, ...]:
        whole_row = split([misfit.lstrip("\ufeff")], self._layout.separator)[0] if misfit else row
        return tuple(without_empty_end([(cell or "").strip(BLANKS) for cell in whole_row]))

    def _check_misfits(self, misfits: pa.Array) -> None:
        odd_rows = self.profile.odd_rows
        for row in np.flatnonzero(misfits.is_valid().to_numpy(zero_copy_only=False)).tolist():
            line = misfits[row].as_py().strip("\r\n")
            if line.count('"') % 2 and not self._layout.multiline:
                odd_rows.setdefault(OPEN_QUOTE, self._example(line, row))
            record = split([line], self._layout.separator)[0]
            if any(record[self._layout.width :]):
                odd_rows.setdefault(LONG_ROW, self._example(line, row))
            elif len(record) < len(self._layout.header):
                odd_rows.setdefault(SHORT_ROW, self._example(line, row))

    def _look_for_open_quote(self, values: pa.Array, codes: np.ndarray) -> None:
        # Both halves of a broken row can have the right number of cells; the second then ends with the closing quote.
        closes = _cells_match(values, codes[:, -1], '^[^"]*(?:""[^"]*)*"$')
        if closes.any():
            row = int(closes.argmax())
            self.profile.odd_rows.setdefault(OPEN_QUOTE, self._example(values[codes[row, -1]].as_py(), row))

    def _look_for_swallowed_rows(self, values: pa.Array, codes: np.ndarray) -> None:
        # Spark lets a quote that is never closed run to the end of the file, so only a file's last cell can show it.
        last_cell = values[codes[-1, -1]].as_py() if codes[-1, -1] < len(values) else ""
        later_lines = last_cell.strip().splitlines()[1:]
        separators = self._layout.width - 1
        file = self._split[0]
        self.profile.unclosed.pop(file, None)
        if separators and later_lines and all(line.count(self._layout.separator) == separators for line in later_lines):
            self.profile.unclosed[file] = self._example(last_cell, len(codes) - 1)


def _cells_match(values: pa.Array, codes: np.ndarray, pattern: str) -> np.ndarray:
    return matches(values.take(pa.array(codes, mask=codes == len(values))).fill_null(""), pattern)
