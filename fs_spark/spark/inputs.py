"""Open the input, whatever it is, as a DataFrame that stays the same through every scan."""

from __future__ import annotations

import glob
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from fs_spark.config import Config
from fs_spark.errors import InputError, did_you_mean
from fs_spark.locations import absolute, local_path, name_parts, without_globs
from fs_spark.spark.arrow import to_spark
from fs_spark.spark.csv import read_csv
from fs_spark.spark.sql import explained, first_line, identifier, qualified

_PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
_OTHER_FORMATS = (".xls", ".xlsx", ".json", ".jsonl", ".zip", ".orc", ".avro", ".feather", ".pkl", ".sas7bdat")


@dataclass(frozen=True)
class Source:
    frame: DataFrame
    name: str | None = None
    version: int | None = None


def open_input(spark: SparkSession, location: str, config: Config) -> Source:
    parts = name_parts(location) if config.format in (None, "table") else None
    if parts:
        return _open_table(spark, location, qualified(parts), config)
    path, local = absolute(location), local_path(location)
    pattern = without_globs(path) if local and local.exists() else path
    with explained(InputError, f"cannot read {location}"):
        kind = config.format or _find_format(spark, location, pattern, local)
        if kind == "delta":
            version = _pinned_version(spark, f"delta.{identifier(path)}", config)
            return Source(spark.read.format("delta").option("versionAsOf", version).load(path), path, version)
        _refuse_version(location, config)
        if kind == "parquet":
            # Without the merge, a column that only some files have would come and go with their order.
            return Source(_restore_timestamps(spark.read.option("mergeSchema", True).parquet(pattern), local), path)
    keys = [name for key, name in config.roles.items() if key in ("group", "sampling.column")]
    dates = [config.time] if config.time else []
    as_text = [*config.categorical, *keys]
    return Source(read_csv(spark, pattern, config.csv, as_text=as_text, as_dates=dates, ignored=config.exclude), path)


def apply_filter(frame: DataFrame, condition: str | None) -> DataFrame:
    with explained(InputError, "filter"):
        filtered = frame if condition is None else frame.where(condition)
        _ = filtered.schema  # Spark Connect would not look at the condition until later
    return filtered


def from_pandas(spark: SparkSession, frame: pd.DataFrame) -> DataFrame:
    columns = [_as_arrow(frame.iloc[:, position]) for position in range(frame.shape[1])]
    table = pa.Table.from_arrays(columns, [f"c{position}" for position in range(len(columns))])
    return to_spark(spark, table, from_arrow_schema(table.schema)).toDF(*map(str, frame.columns))


def _as_arrow(column: pd.Series) -> pa.Array:
    """Convert to a type that Spark has. A pandas category stays one, even if its levels are numbers."""
    if not isinstance(column.dtype, pd.CategoricalDtype | pd.PeriodDtype | pd.IntervalDtype):
        mixed = pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer", "empty", "time", "complex")
        if not mixed or column.dropna().map(pd.api.types.is_list_like).any():
            values = pa.array(column, from_pandas=True)
            if pa.types.is_timestamp(values.type):
                return values.cast(pa.timestamp("us", values.type.tz or "UTC"), safe=False)
            if pa.types.is_unsigned_integer(values.type) or pa.types.is_float16(values.type):
                return pa.array(column.astype(float), from_pandas=True)
            return values.cast(pa.string()) if pa.types.is_null(values.type) else values
    return pa.array(column.astype(str), pa.string(), mask=column.isna().to_numpy())


def _restore_timestamps(frame: DataFrame, local: Path | None) -> DataFrame:
    """Spark reads the nanosecond timestamps that pandas writes only as plain numbers, which would pass for features."""
    longs = {name for name, kind in frame.dtypes if kind == "bigint"}
    if not longs or local is None or not local.exists():
        return frame
    written = parquet.read_schema(_first_file(local))
    moments = [field.name for field in written if pa.types.is_timestamp(field.type) and field.name in longs]
    restored = {name: functions.expr(f"timestamp_micros({identifier(name)} DIV 1000)") for name in moments}
    return frame.withColumns(restored) if restored else frame


def _first_file(local: Path) -> Path | None:
    files = (Path(file) for file in glob.iglob(glob.escape(str(local)) + "/**", recursive=True))
    data = (file for file in files if file.is_file() and not file.name.startswith("_"))
    return local if local.is_file() else next(data, None)


def _open_table(spark: SparkSession, location: str, name: str, config: Config) -> Source:
    try:
        details = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    except (AnalysisException, ParseException) as error:
        nearby = did_you_mean(location, [entry.name for entry in Path().iterdir()])
        raise InputError(f"input: no file or table {location!r}{nearby or ': ' + first_line(error)}") from error
    with explained(InputError, f"cannot read {location}"):
        if not any(row[0] == "Provider" and str(row[1]).lower() == "delta" for row in details):
            _refuse_version(location, config)
            return Source(spark.table(name), location)
        version = _pinned_version(spark, name, config)
        return Source(spark.sql(f"SELECT * FROM {name} VERSION AS OF {version}"), location, version)


def _pinned_version(spark: SparkSession, table: str, config: Config) -> int:
    newest = int(spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]["version"])
    if config.input_version is not None and config.input_version > newest:
        raise InputError(f"input_version: the newest version is {newest}, got {config.input_version}")
    return newest if config.input_version is None else config.input_version


def _refuse_version(location: str, config: Config) -> None:
    if config.input_version is not None:
        raise InputError(f"input_version: {location} is not a Delta table, so it has no versions")


def _find_format(spark: SparkSession, location: str, pattern: str, local: Path | None) -> str:
    if local and local.exists():
        if (local / "_delta_log").is_dir():
            return "delta"
        first = _first_file(local)
        name = first.name if first else None
        if first:
            with first.open("rb") as stream:
                name = ".parquet" if stream.read(4) == b"PAR1" else name
    elif list_files(spark, f"{pattern}/_delta_log", 1):
        return "delta"
    else:
        name = next(iter(list_files(spark, pattern, 1)), None)
    if name is None:
        raise InputError(f"input: there is no file at {location}")
    if name.lower().endswith(_OTHER_FORMATS):
        raise InputError(f"input: {location} is not CSV, Parquet or Delta; save it as one of them")
    return "parquet" if name.lower().endswith(_PARQUET_ENDINGS) else "csv"


def list_files(spark: SparkSession, path: str, most: int) -> list[str]:
    """List files wherever Spark can reach; a path that is not there has none."""
    # Spark hides a folder whose name starts with an underscore, but not the files that a pattern finds in it.
    pattern = f"{path}/*" if path.endswith("_delta_log") else path
    try:
        files = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)
        return [row.path for row in files.select("path").limit(most).collect()]
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        return []
