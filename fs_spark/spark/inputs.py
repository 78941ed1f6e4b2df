"""Open the input, whatever it is, as a DataFrame that stays the same through every scan."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from fs_spark.config import Config
from fs_spark.errors import InputError, did_you_mean
from fs_spark.locations import absolute, local_path, name_parts, without_globs
from fs_spark.spark.csv import read_csv
from fs_spark.spark.files import Listing, list_files
from fs_spark.spark.pandas_frames import declared_categories, from_pandas
from fs_spark.spark.parquet import read_parquet
from fs_spark.spark.source import Source
from fs_spark.spark.sql import explained, first_line, identifier, qualified


def open_input(spark: SparkSession, config: Config, data: DataFrame | pd.DataFrame | None = None) -> Source:
    if isinstance(data, pd.DataFrame):
        return Source(from_pandas(spark, data), categories=declared_categories(data))
    if data is not None:
        return Source(data)
    location = str(config.input)
    parts = name_parts(location) if config.format in (None, "table") else None
    if parts:
        return _open_table(spark, location, qualified(parts), config)
    path, local = absolute(location), local_path(location)
    is_here = local is not None and local.exists()
    pattern = without_globs(path) if is_here else path
    with explained(InputError, f"cannot read {location}"):
        if config.format == "delta" or (
            config.format is None and _is_delta(spark, pattern, local if is_here else None)
        ):
            version, stamp = _pinned_version(spark, f"delta.{identifier(path)}", config)
            return Source(spark.read.format("delta").option("versionAsOf", version).load(path), path, version, stamp)
        _refuse_version(location, config)
        return replace(_open_files(Listing.of(spark, pattern), location, config), name=path)


def apply_filter(frame: DataFrame, condition: str | None) -> DataFrame:
    with explained(InputError, "filter"):
        filtered = frame if condition is None else frame.where(condition)
        _ = filtered.schema  # Spark Connect would not look at the condition until later
    return filtered


def _is_delta(spark: SparkSession, pattern: str, local: Path | None) -> bool:
    if local:
        return (local / "_delta_log").is_dir()
    # Spark hides a folder whose name starts with an underscore, but not the files that a pattern finds in it.
    return not any(mark in pattern for mark in "*?[{") and bool(list_files(spark, f"{pattern}/_delta_log/*", most=1))


def _open_files(listing: Listing, location: str, config: Config) -> Source:
    listing.refuse_hidden_files()
    if not listing.files:
        raise InputError(f"input: there is no file at {location}, or it is empty")
    kind = config.format or listing.find_format()
    if kind == "parquet":
        listing.refuse_part_of_delta()
    source = read_parquet(listing) if kind == "parquet" else read_csv(listing, config.csv, config.declared)
    return replace(source, files=listing, stamp=hashlib.sha256(repr(listing.files).encode()).hexdigest())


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
        version, stamp = _pinned_version(spark, name, config)
        return Source(spark.sql(f"SELECT * FROM {name} VERSION AS OF {version}"), location, version, stamp)


def _pinned_version(spark: SparkSession, table: str, config: Config) -> tuple[int, str]:
    """Return the version to read, and a stamp. A table that is dropped and made anew has its old versions again."""
    history = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1")
    newest, committed = history.selectExpr("version", "unix_millis(timestamp)").collect()[0]
    if config.input_version is None:
        return newest, f"{newest} at {committed}"
    if config.input_version > newest:
        raise InputError(f"input_version: the newest version is {newest}, got {config.input_version}")
    return config.input_version, f"version {config.input_version}"


def _refuse_version(location: str, config: Config) -> None:
    if config.input_version is not None:
        raise InputError(f"input_version: {location} is not a Delta table, so it has no versions")
