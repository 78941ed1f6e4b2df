"""Open the input, whatever it is, as a DataFrame that stays the same through every scan."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession

from fs_spark.config.settings import Opening
from fs_spark.errors import InputError, did_you_mean
from fs_spark.inputs.columns import Declared
from fs_spark.inputs.csv.reader import read_csv
from fs_spark.inputs.csv.text_columns import type_text_columns
from fs_spark.inputs.files import Listing, list_files
from fs_spark.inputs.locations import name_parts, without_globs
from fs_spark.inputs.pandas_columns import declared_categories
from fs_spark.inputs.pandas_frames import from_pandas
from fs_spark.inputs.parquet import read_parquet
from fs_spark.inputs.source import Source
from fs_spark.spark.paths import resolve
from fs_spark.spark.sql import KNOWN_CAUSES, SPARK_ERRORS, explained, first_line, identifier, qualified
from fs_spark.stages import LOG


def open_input(
    spark: SparkSession, data: DataFrame | pd.DataFrame | None, settings: Opening, declared: Declared
) -> Source:
    """Return the rows that meet the filter, with text that holds amounts or dates read as such."""
    with explained(InputError, "cannot read the input"):
        if isinstance(data, pd.DataFrame):
            source = Source(from_pandas(spark, data))
            declared = replace(declared, text=(*declared.text, *declared_categories(data)))
        else:
            source = _open_location(spark, settings, declared) if data is None else Source(data)
        if settings.filter is not None:
            with explained(InputError, "filter"):
                source = replace(source, frame=source.frame.where(settings.filter))
                _ = source.frame.schema  # Spark Connect would not look at the condition until later
        return source if source.is_csv else type_text_columns(source, settings.csv, declared)


def _open_location(spark: SparkSession, settings: Opening, declared: Declared) -> Source:
    location, form = str(settings.input), settings.format
    parts = name_parts(location) if form in (None, "table") else None
    if parts and (table := _open_table(spark, location, qualified(parts), settings)):
        return table
    path, _, local = resolve(spark, location)
    is_here = local is not None and local.exists()
    pattern = without_globs(path) if is_here else path
    with explained(InputError, f"cannot read {location}"):
        if form == "delta" or (form is None and _is_delta(spark, pattern, local if is_here else None)):
            version, stamp = _pinned_version(spark, f"delta.{identifier(path)}", settings.input_version)
            return Source(spark.read.format("delta").option("versionAsOf", version).load(path), path, version, stamp)
        _refuse_version(location, settings.input_version)
        return replace(_open_files(Listing.of(spark, pattern, local is not None), settings, declared), name=path)


def _is_delta(spark: SparkSession, pattern: str, local: Path | None) -> bool:
    if local:
        return (local / "_delta_log").is_dir()
    # Spark hides a folder whose name starts with an underscore, but not the files that a pattern finds in it.
    return not any(mark in pattern for mark in "*?[{") and bool(list_files(spark, f"{pattern}/_delta_log/*", most=1))


def _open_files(listing: Listing, settings: Opening, declared: Declared) -> Source:
    listing.refuse_hidden_files()
    if not listing.files:
        raise InputError(f"input: there is no file at {settings.input}, or it is empty")
    if settings.format == "parquet" or any(file.path.endswith(".parquet") for file in listing.files):
        listing.refuse_part_of_delta()
    kind = settings.format or listing.find_format()
    source = read_parquet(listing) if kind == "parquet" else read_csv(listing, settings.csv, declared)
    return replace(source, files=listing, stamp=hashlib.sha256(repr(listing.files).encode()).hexdigest())


def _open_table(spark: SparkSession, location: str, name: str, settings: Opening) -> Source | None:
    """Return None if it is no table, but a path on Spark's own file system."""
    try:
        details = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    except (AnalysisException, ParseException) as error:
        if first_line(error) in KNOWN_CAUSES.values():
            raise
        if settings.format is None and _holds_files(spark, location):
            return None
        nearby = did_you_mean(location, [entry.name for entry in Path().iterdir()])
        raise InputError(f"input: no file or table {location!r}{nearby or ': ' + first_line(error)}") from error
    with explained(InputError, f"cannot read {location}"):
        if not any(row[0] == "Provider" and str(row[1]).lower() == "delta" for row in details):
            _refuse_version(location, settings.input_version)
            return Source(spark.table(name), location)
        try:
            version, stamp = _pinned_version(spark, name, settings.input_version)
            frame = spark.sql(f"SELECT * FROM {name} VERSION AS OF {version}")
            _ = frame.schema  # Spark Connect looks only now
        except SPARK_ERRORS as error:
            if settings.input_version is not None:
                raise
            # A row filter, a column mask or a share allows no history. Every read still checks its count of rows.
            LOG.warning(f"{location} is read without a version, so it must not change meanwhile: {first_line(error)}")
            return Source(spark.table(name), location)
        return Source(frame, location, version, stamp)


def _holds_files(spark: SparkSession, location: str) -> bool:
    place = resolve(spark, location)
    # Databricks may have no such file system at all, and its refusal would hide that the table is missing.
    return not place.local and not place.uri.startswith("dbfs:") and bool(list_files(spark, place.path, most=1))


def _pinned_version(spark: SparkSession, table: str, wanted: int | None) -> tuple[int, str]:
    """Return the version to read, and a stamp. A table that is dropped and made anew has its old versions again."""
    history = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1")
    newest, committed = history.selectExpr("version", "unix_millis(timestamp)").collect()[0]
    if wanted is None:
        return newest, f"{newest} at {committed}"
    if wanted > newest:
        raise InputError(f"input_version: the newest version is {newest}, got {wanted}")
    return wanted, f"version {wanted}"


def _refuse_version(location: str, wanted: int | None) -> None:
    if wanted is not None:
        raise InputError(f"input_version: {location} is not a Delta table, so it has no versions")
