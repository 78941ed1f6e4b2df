"""The finished runs of an output, whatever reads its tables."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from fs_spark.errors import OutputError, did_you_mean
from fs_spark.inputs.locations import NO_NAME
from fs_spark.outputs.schemas import FORMAT_KEY, FORMAT_VERSION, OWNER_MARK, SCHEMAS

T = TypeVar("T")
_TABLES_AT_ONCE = 3


class Finished(NamedTuple):
    run_id: str
    name: str
    target: str


class StoredRuns(ABC):
    output: str

    @abstractmethod
    def file(self, name: str) -> str | None:
        """Return where a file beside the tables can be written, if anywhere."""

    @abstractmethod
    def _rows(self, name: str, columns: Sequence[str], run_id: str | None) -> pa.Table | None:
        """Return those of the columns that the table has, for one run or all; None if there is no such table."""

    def file_at(self, location: str) -> str:
        """A plain path is the driver's, unless it leads into the output's folder."""
        name = location.removeprefix(self.output.rstrip("/") + "/")
        return (name != location and self.file(name)) or location

    def finished(self) -> list[Finished]:
        """Return the finished runs, oldest first."""
        runs = self._rows("runs", ["finished_at", "input", "config", *Finished._fields], None)
        rows = [] if runs is None else runs.sort_by([("finished_at", "ascending"), ("run_id", "ascending")]).to_pylist()
        return [Finished(row["run_id"], _line_name(row), row["target"]) for row in rows]

    def run_ids(self) -> list[str]:
        return [run.run_id for run in self.finished()]

    def read(self, run_id: str | None = None, name: str | None = None) -> dict[str, pa.Table]:
        """Return every table of one finished run: by default the newest, of all or of the line `name`."""
        run = self._choose(run_id, name)

        def in_current_format(table: str) -> pa.Table:
            schema = SCHEMAS[table].arrow
            rows = self._rows(table, schema.names, run.run_id)
            if rows is None and SCHEMAS[table].since == 1:
                raise self._lacks(table)
            if not rows:
                return schema.empty_table()
            present = dict(zip(rows.column_names, rows.columns, strict=True))
            present |= {"name": pa.array([run.name] * len(rows))} if table == "runs" else {}
            return pa.table([present.get(each.name, pa.nulls(len(rows))).cast(each.type) for each in schema], schema)

        return dict(zip(SCHEMAS, self._each_table(in_current_format, SCHEMAS), strict=True))

    def _choose(self, run_id: str | None, name: str | None) -> Finished:
        runs = self.finished()
        if not runs:
            raise OutputError(f"there is no finished run in {self.output}")
        line = {run.run_id: run for run in runs if name in (None, run.name)}
        if not line:
            hint = did_you_mean(str(name), [run.name for run in runs]) or f"; the newest is {runs[-1].name!r}"
            raise OutputError(f"there is no run with the name {name!r} in {self.output}{hint}")
        *_, newest = line
        if run_id is not None and run_id not in line:
            hint = did_you_mean(run_id, line) or f"; the newest is {newest!r}"
            raise OutputError(f"there is no finished run {run_id!r} in {self.output}{hint}")
        return line[run_id or newest]

    def _each_table(self, work: Callable[[str], T], names: Iterable[str]) -> list[T]:
        with ThreadPoolExecutor(_TABLES_AT_ONCE) as threads:
            return list(threads.map(work, names))

    def _check_ours(self, name: str, metadata: Mapping[str, Mapping[str, Any]]) -> None:
        """`metadata` is by column."""
        if (version := max(each.get(FORMAT_KEY, 0) for each in metadata.values())) > FORMAT_VERSION:
            raise OutputError(f"{self.output} is in format {version}; upgrade fs-spark to use it")
        if metadata.get("run_id", {}).get("comment") != OWNER_MARK:
            raise self._foreign(name)

    def _foreign(self, name: str) -> OutputError:
        return OutputError(f"{self.output} already holds a {name!r} that fs-spark did not write; choose another output")

    def _lacks(self, name: str) -> OutputError:
        return OutputError(f"there is no finished run in {self.output}: it has no table {name!r}")


def _line_name(run: Mapping[str, Any]) -> str:
    """Format 1 stored no name, so its runs get the one that they would have now, as in the views."""
    return run.get("name") or " where ".join(
        filter(None, [run["input"] or NO_NAME, json.loads(run["config"])["filter"]])
    )
