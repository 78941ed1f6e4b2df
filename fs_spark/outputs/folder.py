"""Read the runs in a folder of this machine with Delta's own Rust library, which needs no JVM."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from fs_spark.errors import OutputError
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.outputs.stored import StoredRuns


class Folder(StoredRuns):
    def __init__(self, path: Path, output: str) -> None:
        self.path, self.output = path, output

    def file(self, name: str) -> str:
        return str(self.path / name)

    def _rows(self, name: str, columns: Sequence[str], run_id: str | None) -> pa.Table | None:
        if not any((self.path / name).glob("_delta_log/*.json")):
            return None
        with self._explained(name):
            table = DeltaTable((self.path / name).as_uri())
            metadata = {field["name"]: field["metadata"] for field in json.loads(table.schema().to_json())["fields"]}
        self._check_ours(name, metadata)
        present = [column for column in columns if column in metadata]
        names = ", ".join(f'"{column}"' for column in present)
        condition = "true" if run_id is None else "run_id = '{}'".format(run_id.replace("'", "''"))
        with self._explained(name):
            rows = QueryBuilder().register("t", table).execute(f"SELECT {names} FROM t WHERE {condition}")
            found = rows.read_all()
        return pa.table({column: _to_arrow(found[column], SCHEMAS[name].arrow.field(column)) for column in present})

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a damaged file gets no narrower one
            raise OutputError(f"cannot read {self.output}/{name}: {' '.join(str(error).split())[:400]}") from error


def _to_arrow(column: Any, field: pa.Field) -> pa.ChunkedArray:
    """Texts come as views, which the oldest pyarrow that we take cannot import."""
    return pa.chunked_array([pa.array(chunk.cast(field)) for chunk in column.chunks], field.type)
