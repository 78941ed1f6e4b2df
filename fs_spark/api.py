"""The ways in. The command, spark-submit, Databricks and notebooks all end up in `run`."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fs_spark.config import Config, load_config
from fs_spark.errors import ConfigError, FsSparkError, InputError, OutputError
from fs_spark.progress import Progress
from fs_spark.redaction import condition_secrets, redact
from fs_spark.report.files import check_report, default_report, write_report
from fs_spark.result import Result
from fs_spark.spark.session import get_session

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from fs_spark.spark.source import Source

_NO_EFFECT_ON_RESULT = (
    "input",
    "output",
    "report",
    "spark",
)  # the input is judged by its rows, and not by its spelling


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
    return run(spark, checked, Progress(), data)[0]


def load(
    output: str | Path, run_id: str | None = None, *, name: str | None = None, spark: SparkSession | None = None
) -> Result:
    """Read a saved run from a folder or a `catalog.schema`; by default the newest, of all or of the line `name`."""
    spark = spark or get_session()
    from fs_spark.spark.store import Store

    return Result(Store(spark, str(output)).read(run_id, name), spark)


def run(
    spark: SparkSession, config: Config, progress: Progress, data: DataFrame | pd.DataFrame | None = None
) -> tuple[Result, str | None]:
    """Select, and if the config has an output, store the tables. Return the result, and where its report went."""
    from fs_spark.pipeline import Run
    from fs_spark.spark.inputs import open_input
    from fs_spark.spark.sql import explained
    from fs_spark.spark.store import Store

    store = Store(spark, config.output) if config.output else None
    report = config.report or (default_report(config.output) if config.output else None)
    if report:
        check_report(report)
    with _hiding_secrets_of(config.filter):
        with progress.stage("read", "Opening the input"), explained(InputError, "cannot read the input"):
            source = open_input(spark, config, data)
            config = config.spelled_as(dict.fromkeys(source.frame.columns))
            fingerprint = source.fingerprint(config.filter, read=config.run_id is not None)
        if store and config.run_id and config.run_id in (finished := store.run_ids()):
            result = _already_finished(Result(store.read(config.run_id), spark), source, fingerprint, config, progress)
            # The first attempt may have died before it drew one. But the folder's own report is the newest run's.
            report = report if config.report or finished[-1] == config.run_id else None
            if report:
                result.report(report)
            return result, report
        prepared = Run(source, config, progress)
        if store:
            store.check_writable()
        result = Result(prepared.finish(fingerprint), spark)

    with ThreadPoolExecutor(1) as meanwhile:
        page = meanwhile.submit(result.report) if report else None  # Python draws while the JVM writes
        if store:
            with progress.stage("write", "Writing the tables"):
                if not store.write(result.tables, new_id=config.run_id is None):
                    stored = Result(store.read(config.run_id), spark)
                    result, page = _already_finished(stored, source, fingerprint, config, progress), None
        if report:
            with progress.stage("report", "Drawing the report"):
                write_report(report, page.result() if page else result.report())
    return result, report


def _already_finished(
    stored: Result, source: Source, fingerprint: str | None, config: Config, progress: Progress
) -> Result:
    """A retry gets the stored result. Any other question under its `run_id` is refused."""
    run, refusal = stored.run, f"run_id: {config.run_id!r} is finished"
    asked = config.public()
    done = load_config({**stored.config, **dict.fromkeys(("input", "output", "report")), "spark": {}}).public()
    if differing := [key for key in asked if asked[key] != done[key] and key not in _NO_EFFECT_ON_RESULT]:
        raise OutputError(f"{refusal}, with another {differing[0]!r}; choose a new run_id")
    if run["input"] != (source.name and redact(source.name)):
        raise OutputError(f"{refusal}, with another input, {run['input'] or 'a DataFrame'}; choose a new run_id")
    if run["fingerprint"] is None and source.stamp is None:
        raise OutputError(f"{refusal}, and nothing shows that these are its rows; load it, or choose a new run_id")
    if run["input_version"] != source.version or run["fingerprint"] not in (None, fingerprint):
        raise OutputError(f"{refusal}, on other rows than the input has now; load it, or choose a new run_id")
    progress.say(f"Run {config.run_id} is already finished, so nothing is added")
    return stored


@contextmanager
def _hiding_secrets_of(condition: str | None) -> Iterator[None]:
    """Spark quotes a filter's values in its errors, so those must not be chained to ours either."""
    secrets = condition_secrets(condition)
    try:
        yield
    except FsSparkError as error:
        if not secrets:
            raise
        raise type(error)(redact(str(error), secrets)) from None
