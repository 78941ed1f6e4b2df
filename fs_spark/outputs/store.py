"""Write runs to Delta tables and read them back, in a folder or in a catalog.

Delta has no transaction across tables. So `runs` is written last, readers join through it, and every table is
partitioned by run: a retry replaces its own rows, and cannot conflict with another run.
"""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pyarrow as pa
from filelock import FileLock
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from fs_spark.errors import OutputError, did_you_mean
from fs_spark.inputs.files import list_files
from fs_spark.inputs.locations import WITHIN_INPUT, has_scheme, name_parts, schema_parts, spoils, without_globs
from fs_spark.outputs import catalog
from fs_spark.outputs.files import REPORT, check_report, on_driver
from fs_spark.outputs.schemas import FORMAT_KEY, FORMAT_VERSION, SCHEMAS
from fs_spark.outputs.stored import StoredRuns
from fs_spark.outputs.views import LINE_NAME, view_queries
from fs_spark.spark import sql
from fs_spark.spark.arrow import collect_batches, to_spark
from fs_spark.spark.hadoop import taking_turns
from fs_spark.spark.paths import Place, resolve
from fs_spark.spark.session import is_connect
from fs_spark.stages import LOG

_ATTEMPTS = 4
_LOST_RACE = re.compile("DELTA_(PROTOCOL_CHANGED|METADATA_CHANGED|CONCURRENT)|Concurrent\\w+Exception|ALREADY_EXISTS")
_LEFT_BEHIND = re.compile("LOCATION_ALREADY_EXISTS|DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION")
_FORGOTTEN = (
    "a table's files are there, but the catalog does not know it. Spark's default catalog forgets its names at exit; "
    "set spark.sql.catalogImplementation=hive and use a new schema, or give the schema's folder as the output"
)
_ONLY_DESCRIBES = re.compile(r"\s*(SHOW|DESC|DESCRIBE|EXPLAIN)\s", re.IGNORECASE)
_NO_TABLE = re.compile("PATH_NOT_FOUND|DELTA_(PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE|TABLE_NOT_FOUND|SCHEMA_NOT_SET)")


def spark_schema(name: str) -> types.StructType:
    schema = SCHEMAS[name]
    fields = []
    for field in schema.arrow:
        # A column keeps the format that added it, so a table's highest is its own.
        metadata = {"comment": schema.columns[field.name][1], FORMAT_KEY: FORMAT_VERSION}
        fields.append(types.StructField(field.name, from_arrow_type(field.type), metadata=metadata))
    return types.StructType(fields)


class Store(StoredRuns):
    def __init__(self, spark: SparkSession, output: str) -> None:
        self.spark, self.output = spark, output
        self.schema = schema_parts(output)
        self.place = Place(output, output, None) if self.schema else resolve(spark, output)
        self.folder = self.place.local

    def prepare(self, source: str | None, report: str | None) -> str | None:
        """Try everything that storing a run of `source` needs, and return where its report goes."""
        read = source and not name_parts(source) and resolve(self.spark, source).uri
        if read and not self.schema and spoils(self.place.uri, read):
            raise OutputError(f"output: {self.output} {WITHIN_INPUT}")
        self.check_writable()
        if report := self.file_at(report) if report else self.file(REPORT):
            check_report(report, lambda: self.spark)
        return report

    def check_writable(self) -> None:
        """Find out now, and not after the long work, that the output is unwritable or someone else's.

        Beyond this machine only a write can tell, so there the tables and the views are made now, empty.
        """
        with sql.explained(OutputError, f"cannot write to {self.output}"):
            if self.schema:
                catalog.create_schema(self.spark, self.schema, self.output)
            views = catalog.find_views(self.spark, self.schema, self.output) if self.schema else {}
            if self._is_a_table():
                raise OutputError(f"output: {self.output} is a table itself, which results in it would spoil")
            self._each_table(self._open, SCHEMAS)
            if self.folder:
                return _probe(self.folder, self.output)
            with self._lock():
                self._each_table(lambda name: self._write_table(name, SCHEMAS[name].arrow.empty_table(), None), SCHEMAS)
            if self.schema and (outdated := catalog.update_views(self.spark, self.schema, views)):
                LOG.warning(
                    f"Only their owner's next run can give these views their new columns: {', '.join(outdated)}"
                )
        return None

    def file(self, name: str) -> str | None:
        if self.schema:
            return None
        if self.folder or (has_scheme(self.place.uri) and not is_connect(self.spark)):
            return f"{self.folder or self.place.uri}/{name}"
        # A volume, or a disk that the server shares, shows the tables here too.
        shared = on_driver(self.place.path)
        return str(shared / name) if shared and (shared / "runs" / "_delta_log").is_dir() else None

    def write(self, tables: Mapping[str, pa.Table], *, new_id: bool = False) -> bool:
        """Store a run, unless one of its name is finished. `new_id` says that nothing can have its name yet."""
        run_id = tables["runs"]["run_id"][0].as_py()
        replacing = None if new_id else run_id
        with sql.explained(OutputError, f"cannot write to {self.output}"), self._lock():
            if not new_id and run_id in self.run_ids():
                return False
            others = [name for name in SCHEMAS if name != "runs"]
            self._each_table(lambda name: self._write_table(name, tables[name], replacing), others)
            self._write_table("runs", tables["runs"], replacing)
        return True

    def delete(self, run_id: str) -> None:
        """Remove a run, finished or not. `runs` goes first, so that a half-removed run is in no view."""
        with sql.explained(OutputError, f"cannot write to {self.output}"):
            tables = {name: self._open(name) for name in reversed(SCHEMAS)}
            runs = {
                name: frame.select("run_id").distinct().collect() for name, frame in tables.items() if frame is not None
            }
            holding = [name for name, rows in runs.items() if (run_id,) in rows]
            if not holding:
                known = {row.run_id for rows in runs.values() for row in rows}
                raise OutputError(f"there is no run {run_id!r} in {self.output}{did_you_mean(run_id, known)}")
            with self._lock():
                for name in holding:
                    self._write_table(name, SCHEMAS[name].arrow.empty_table(), run_id)

    def query(self, statement: str) -> DataFrame:
        """Run SQL in which the tables and views go by their plain names, and hold finished runs only."""
        with sql.explained(OutputError, "the query failed"):
            words = set(re.findall(r"\w+", statement.lower()))
            views = {name: query for name, query in view_queries(str).items() if name in words}
            words |= set(re.findall(r"\w+", " ".join(views.values())))
            runs = self._require("runs")
            runs.createOrReplaceTempView("runs")
            for name in words & SCHEMAS.keys() - {"runs"}:
                self._require(name).join(runs.select("run_id"), "run_id", "left_semi").createOrReplaceTempView(name)
            for name, query in views.items():
                self.spark.sql(query).createOrReplaceTempView(name)
            self._refuse_writes(statement)
            return self.spark.sql(statement)

    def _refuse_writes(self, statement: str) -> None:
        """Spark's own parser decides: it describes a query, and nothing else."""
        if _ONLY_DESCRIBES.match(statement):
            return
        try:
            self.spark.sql(f"DESCRIBE QUERY\n{statement}")
        except ParseException as error:
            refusal = f"only a query can run here, and this is none: {sql.first_line(error)}"
            raise OutputError(f"{refusal} To remove a run, use fs-spark delete") from error

    def _path(self, name: str) -> str:
        return f"{self.place.path}/{name}"

    def _sql_name(self, name: str) -> str:
        return sql.qualified([*(self.schema or ()), name])

    def _rows(self, name: str, columns: Sequence[str], run_id: str | None) -> pa.Table | None:
        with sql.explained(OutputError, f"cannot read {self.output}"):
            rows = self._open(name)
            if rows is None:
                return None
            rows = rows if run_id is None else rows.where(functions.col("run_id") == run_id)
            schema = pa.schema(SCHEMAS[name].arrow.field(column) for column in columns if column in rows.columns)
            batches = collect_batches(rows.select(*schema.names))
        return pa.Table.from_batches(batches).cast(schema) if batches else schema.empty_table()

    def _is_a_table(self) -> bool:
        if self.folder:
            return any((self.folder / mark).exists() for mark in ("_delta_log", "_SUCCESS"))
        return not self.schema and bool(
            list_files(self.spark, f"{without_globs(self.place.path)}/_delta_log/*", most=1)
        )

    def _lock(self) -> AbstractContextManager[object]:
        """Keep two runs from committing at once on a plain disk or on S3, where Delta cannot."""
        if "DATABRICKS_RUNTIME_VERSION" in os.environ:
            return nullcontext()
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            return FileLock(self.folder / ".fs-spark.lock")
        folder = None if is_connect(self.spark) else self._location()
        return (
            taking_turns(self.spark, f"{folder}/_fs-spark-lock")
            if folder and folder.startswith("s3")
            else nullcontext()
        )

    def _location(self) -> str:
        return self.spark.catalog.getDatabase(sql.qualified(self.schema)).locationUri if self.schema else self.place.uri

    def _require(self, name: str) -> DataFrame:
        frame = self._open(name)
        if frame is None and SCHEMAS[name].since > 1:
            return self.spark.createDataFrame([], spark_schema(name))
        if frame is None:
            raise self._lacks(name)
        return _in_current_format(name, frame)

    def _open(self, name: str) -> DataFrame | None:
        """Return our table, or None if nothing is there; refuse anything else."""
        frame, foreign = None, False
        if not self.schema:
            frame, foreign = self._open_path(name)
        elif self.spark.catalog.tableExists(self._sql_name(name)):
            frame = self.spark.table(self._sql_name(name))
        if foreign:
            raise self._foreign(name)
        if frame is not None:
            self._check_ours(name, {field.name: field.metadata for field in frame.schema})
        return frame

    def _open_path(self, name: str) -> tuple[DataFrame | None, bool]:
        """Return the Delta table at the path, or else whether the path holds someone else's files."""
        local = self.folder and self.folder / name
        # Spark is always asked for `runs`, so that a session without Delta fails before the long work.
        if local is None or name == "runs" or any(local.glob("_delta_log/*.json")):
            try:
                frame = self.spark.read.format("delta").load(self._path(name))
                _ = frame.schema  # Spark Connect looks only now
            except AnalysisException as error:
                if not _NO_TABLE.search(str(error)):
                    raise
            else:
                return frame, False
        # A first write that was killed leaves a log without a commit, and perhaps its run's files.
        if local is None:
            return None, any(
                "/run_id=" not in file.path for file in list_files(self.spark, without_globs(self._path(name)), 100)
            )
        entries = [entry.name for entry in local.iterdir()] if local.is_dir() else []
        unfinished = "_delta_log" in entries and all(entry.startswith(("_delta_log", "run_id=")) for entry in entries)
        return None, local.is_file() or (bool(entries) and not unfinished)

    def _write_table(self, name: str, table: pa.Table, replacing: str | None) -> None:
        rows = to_spark(self.spark, table, spark_schema(name)).coalesce(1)
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                if replacing is not None and self._open(name) is not None:
                    return self._replace_run(name, rows, replacing)
                writer = rows.write.format("delta").partitionBy("run_id").mode("append").option("mergeSchema", True)
                return writer.saveAsTable(self._sql_name(name)) if self.schema else writer.save(self._path(name))
            except Exception as error:
                if self.schema and _LEFT_BEHIND.search(str(error)):
                    raise OutputError(
                        f"cannot write to {self.output}: {_FORGOTTEN}: {sql.first_line(error)}"
                    ) from error
                # Another run created the table first. Nothing of ours was committed, so trying again is safe.
                if attempt == _ATTEMPTS or not _LOST_RACE.search(f"{type(error).__name__} {error}"):
                    raise
        return None

    def _replace_run(self, name: str, rows: DataFrame, run_id: str) -> None:
        if self.schema:
            rows.writeTo(self._sql_name(name)).option("mergeSchema", "true").overwrite(
                functions.col("run_id") == run_id
            )
        else:
            writer = rows.write.format("delta").mode("overwrite").option("mergeSchema", True)
            writer.option("replaceWhere", f"run_id = '{run_id}'").save(self._path(name))


def _in_current_format(name: str, frame: DataFrame) -> DataFrame:
    """Add the columns that an older format lacks."""
    columns, present = SCHEMAS[name].columns, set(frame.columns)
    added = (f"CAST(NULL AS {kind}) AS {column}" for column, (kind, _) in columns.items() if column not in present)
    whole = frame.selectExpr("*", *added)
    return whole.withColumn("name", functions.expr(LINE_NAME)) if name == "runs" else whole


def _probe(folder: Path, output: str) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        for place in (existing, *(folder / name for name in SCHEMAS if (folder / name).is_dir())):
            with tempfile.NamedTemporaryFile(dir=place, prefix=".fs-spark-"):
                pass
    except OSError as error:
        raise OutputError(f"cannot write to {output}: {error.strerror}") from error
