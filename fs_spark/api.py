"""The ways in. The command, spark-submit, Databricks and notebooks all end up in `run`."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fs_spark.config import Config, load_config
from fs_spark.errors import ConfigError, InputError, OutputError
from fs_spark.progress import Progress
from fs_spark.report.files import check_report, default_report, write_report
from fs_spark.result import Result
from fs_spark.spark.session import get_session

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_NO_EFFECT_ON_RESULT = ("output", "report", "spark")


def select_features(
    data: DataFrame | pd.DataFrame | str | Path | None = None,
    /,
    target: str | None = None,
    *,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Say which features of a table to keep, and why.

    Parameters
    ----------
    data
        A Spark or pandas DataFrame, a path, or the name of a catalog table.
    target
        The column to predict.
    config
        A YAML file of settings.
    **settings
        Any key of the config, laid over the file's. Nothing is written unless `output` is among them.

    Examples
    --------
    >>> result = select_features(loans, target="defaulted", methods=["iv"], iv={"bins": 20})  # doctest: +SKIP
    >>> result.selected  # doctest: +SKIP
    ['utilisation', 'late_payments']
    """
    if isinstance(data, str | Path):
        settings["input"], data = data, None
    checked = load_config({"output": None, **settings, **({} if target is None else {"target": target})}, config)
    if data is None and checked.input is None:
        raise ConfigError("input: is required; pass a DataFrame, a path or a table's name")
    if data is not None and not isinstance(data, pd.DataFrame) and not hasattr(data, "sparkSession"):
        raise InputError(f"the data must be a Spark or pandas DataFrame, got {type(data).__name__}")
    spark = get_session(checked.spark) if data is None or isinstance(data, pd.DataFrame) else data.sparkSession
    return run(spark, checked, Progress(), data)


def load(output: str | Path, run_id: str | None = None, *, spark: SparkSession | None = None) -> Result:
    """Read a saved run from a folder or a `catalog.schema`; by default the newest."""
    spark = spark or get_session()
    from fs_spark.spark.store import Store

    return Result(Store(spark, str(output)).read(run_id), spark)


def run(
    spark: SparkSession, config: Config, progress: Progress, data: DataFrame | pd.DataFrame | None = None
) -> Result:
    """Select, and if the config has an output, store the tables and the report."""
    from fs_spark.pipeline import Run
    from fs_spark.spark.inputs import Source, from_pandas, open_input
    from fs_spark.spark.store import Store

    store = Store(spark, config.output) if config.output else None
    report = config.report or (config.output and default_report(config.output))
    if report:
        check_report(report)
    if store and config.run_id and config.run_id in (finished := store.run_ids()):
        result = _already_finished(Result(store.read(config.run_id), spark), config, progress)
        if report and finished[-1] == config.run_id:  # the first attempt may have died before it drew one
            result.report(report)
        return result

    with progress.stage("read", "Opening the input"):
        if data is None:
            source = open_input(spark, str(config.input), config)
        else:
            source = Source(from_pandas(spark, data) if isinstance(data, pd.DataFrame) else data)
    prepared = Run(source, config, progress)
    if store:
        store.check_writable()
    result = Result(prepared.finish(), spark)
    with ThreadPoolExecutor(1) as meanwhile:
        page = meanwhile.submit(result.report) if report else None  # Python draws while the JVM writes
        if store:
            with progress.stage("write", "Writing the tables"):
                if not store.write(result.tables, new_id=config.run_id is None):
                    result, page = _already_finished(Result(store.read(config.run_id), spark), config, progress), None
        if report:
            with progress.stage("report", "Drawing the report"):
                write_report(report, page.result() if page else result.report())
    return result


def _already_finished(stored: Result, config: Config, progress: Progress) -> Result:
    asked, done = config.public(), stored.config
    if differing := [
        key for key in done if key in asked and asked[key] != done[key] and key not in _NO_EFFECT_ON_RESULT
    ]:
        raise OutputError(f"run_id: {config.run_id!r} is finished, with another {differing[0]!r}; choose a new run_id")
    progress.say(f"Run {config.run_id} is already finished, so nothing is added")
    return stored
