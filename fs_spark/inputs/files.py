"""Find the files behind a path, wherever Spark can reach, so that all of them are read or none."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pyspark.sql import DataFrameReader, SparkSession

from fs_spark.errors import InputError
from fs_spark.inputs.locations import local_path, path_segments, without_globs
from fs_spark.spark.sql import SPARK_ERRORS

_PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
_CSV_NAME = re.compile(r"\.(csv|tsv|psv)(\.\w+)?$", re.IGNORECASE)
_NOT_PARQUET = re.compile("is not a Parquet file|CANNOT_READ_FILE_FOOTER")
_NOTHING_THERE = re.compile("PATH_NOT_FOUND|is not a directory")  # the second is HDFS, of a path below a file
_OTHER_FORMATS = (".xls", ".xlsx", ".json", ".jsonl", ".zip", ".orc", ".avro", ".feather", ".pkl", ".sas7bdat")


class File(NamedTuple):
    path: str  # with its scheme, and not escaped as in a URI
    size: int
    modified: int


@dataclass(frozen=True)
class Listing:
    """The files at a path or a pattern, and in all folders below."""

    spark: SparkSession
    pattern: str
    files: list[File]
    is_local: bool  # this process can open them

    @classmethod
    def of(cls, spark: SparkSession, pattern: str, is_local: bool) -> Listing:
        return cls(spark, pattern, list_files(spark, pattern), is_local)

    def local(self, file: File) -> Path | None:
        return Path(file.path.removeprefix("file:")) if self.is_local else None

    def reader(self) -> DataFrameReader:
        """Left alone, Spark reads either a folder's own files or its `name=value` folders, and skips the rest."""
        by_layout = {self._partition_columns(file): file for file in reversed(self.files)}
        if all(not any(columns) for columns in by_layout):
            return self.spark.read.option("recursiveFileLookup", any(by_layout))
        if len(by_layout) == 1 and all(next(iter(by_layout))):
            return self.spark.read
        unlike = sorted({self.shown(by_layout[columns]) for columns in (min(by_layout), max(by_layout))})
        raise InputError(
            f"input: the folders above {' and '.join(unlike)} do not all name the same columns; "
            "put every file under the same name=value folders, or under none"
        )

    def find_format(self) -> str:
        by_ending = {_format_by_name(file): file for file in reversed(self.files)}
        if other := by_ending.get("other"):
            raise InputError(f"input: {self.shown(other)} is not CSV, Parquet or Delta; save it as one of them")
        if {"csv", "parquet"} <= by_ending.keys():
            names = " and ".join(self.shown(by_ending[kind]) for kind in ("csv", "parquet"))
            raise InputError(f"input: {names} are not in one format; name the files of one, as in folder/*.csv")
        if local := self.local(self.files[0]):
            with local.open("rb") as stream:
                return "parquet" if stream.read(4) == b"PAR1" or "parquet" in by_ending else "csv"
        is_parquet = "parquet" in by_ending or ("csv" not in by_ending and self._opens_as_parquet(self.files[0]))
        return "parquet" if is_parquet else "csv"

    def refuse_part_of_delta(self) -> None:
        """The folders of a Delta table also hold the files of rows that were deleted or overwritten."""
        head, segments = path_segments(self.pattern)
        if [path_segments(file.path)[1] for file in self.files] == [segments]:
            return  # one file, asked for by name
        for depth in sorted({_depth_of_table(file) for file in self.files}):
            folders = [*segments, *["*"] * depth][:depth]
            if log := list_files(self.spark, f"{head}/{'/'.join(folders)}/_delta_log/*.json", most=1):
                table = log[0].path.rpartition("/_delta_log/")[0].removeprefix("file:")
                raise InputError(
                    f"input: this would read files of the Delta table {table}, the dead ones too; "
                    "give that table as the input, and choose its rows with `filter`"
                )

    def refuse_hidden_files(self) -> None:
        """Spark passes over a file whose name begins with an underscore or a dot, even if it is asked for by name."""
        local = local_path(re.sub(r"\\(.)", r"\1", self.pattern)) if self.is_local else None
        roots = [] if local is None else [local] if local.exists() else list(map(Path, glob.glob(str(local))))
        skipped = (root for root in roots if root.name.startswith(("_", ".")))
        hidden = [root for root in skipped if root.is_file() and (root == local or _is_hidden_table(root.name))]
        seen = (root for root in roots if root == local or not root.name.startswith("_"))
        for folder, folders, names in chain.from_iterable(map(os.walk, seen)):
            folders[:] = [name for name in folders if not name.startswith(("_", "."))]
            hidden += [Path(folder, name) for name in names if _is_hidden_table(name)]
        if hidden:
            raise InputError(f"input: Spark skips files whose names begin with _ or a dot; rename {hidden[0]}")

    def refuse_changes(self) -> None:
        """Plain files have no versions, so two reads could see two tables."""
        now = list_files(self.spark, self.pattern)
        changed = set(self.files) - set(now)
        if _format_by_name(self.files[0]) != "parquet":  # Spark lists Parquet once, but CSV for each pass
            changed |= set(now) - set(self.files)
        if changed:
            raise InputError(f"input: {self.shown(min(changed))} changed while it was read; run again when it is whole")

    def shown(self, file: File) -> str:
        """Name a file from the folder that was given."""
        segments = path_segments(file.path)[1]
        return "/".join(segments[min(len(path_segments(self.pattern)[1]), len(segments) - 1) :])

    def _opens_as_parquet(self, file: File) -> bool:
        """Hive's files have no ending. Spark reads only the footer for this."""
        try:
            _ = self.spark.read.parquet(without_globs(file.path)).schema
        except SPARK_ERRORS as error:
            return not _NOT_PARQUET.search(str(error))  # any other fault is for the read of Parquet to name
        return True

    def _partition_columns(self, file: File) -> tuple[str, ...]:
        """Return the column that each folder above a file names, or "" for a plain folder."""
        folders = self.shown(file).split("/")[:-1]
        return tuple(folder.partition("=")[0].casefold() if "=" in folder else "" for folder in folders)


def list_files(spark: SparkSession, pattern: str, most: int | None = None) -> list[File]:
    """List the files that Spark sees, in order; a path that is not there has none."""
    try:
        found = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)
        files = found.selectExpr("path", "length", "unix_millis(modificationTime)")
        return sorted(File(*row) for row in (files.limit(most) if most else files).collect())
    except SPARK_ERRORS as error:
        if not _NOTHING_THERE.search(str(error)):
            raise
        return []


def _is_hidden_table(name: str) -> bool:
    """Names with a dot are editors' and systems' own files, and most with an underscore are marks such as _SUCCESS."""
    return name.startswith("_") and bool(_CSV_NAME.search(name) or name.endswith(_PARQUET_ENDINGS))


def _format_by_name(file: File) -> str | None:
    name = file.path.lower()
    if name.endswith(_OTHER_FORMATS):
        return "other"
    return "parquet" if name.endswith(_PARQUET_ENDINGS) else "csv" if _CSV_NAME.search(name) else None


def _depth_of_table(file: File) -> int:
    """Return how deep the folder lies that would hold the log, if the file were a Delta table's."""
    folders = path_segments(file.path)[1][:-1]
    # With column mapping, Delta puts files in folders of two random characters in place of name=value.
    if folders and len(folders[-1]) == 2 and re.search(r"/part-[^/]*\.parquet$", file.path):
        return len(folders) - 1
    while folders and "=" in folders[-1]:
        folders.pop()
    return len(folders)
