"""The ways in. The command, spark-submit, Databricks and notebooks all end up in `run`."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd

from fs_spark.config.loading import load_config
from fs_spark.config.settings import AMOUNTS, Config, Opening
from fs_spark.errors import ConfigError, FsSparkError, InputError, NotStoredError, OutputError, SetupError
from fs_spark.outputs.files import REPORT, check_report, write_report
from fs_spark.outputs.opening import open_output
from fs_spark.outputs.tracking import Tracker
from fs_spark.redaction import HIDDEN, condition_secrets, redact
from fs_spark.result import Result
from fs_spark.spark.session import get_session, names_tables
from fs_spark.stages import Call, Progress, Stages

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

    from fs_spark.inputs.source import Source
    from fs_spark.outputs.comparison import Comparison
    from fs_spark.outputs.store import Store
    from fs_spark.outputs.stored import StoredRuns

    Data: TypeAlias = DataFrame | pd.DataFrame | None

_NOT_INHERITED = {"output": None, "report": None, "mlflow": None, "run_id": None}


class _Input(NamedTuple):
    source: Source
    config: Config  # with the columns' names as the input spells them


class _Outputs(NamedTuple):
    store: Store | None
    report: str | None
    tracker: Tracker | None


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
    if data is not None and not isinstance(data, pd.DataFrame) and not hasattr(data, "sparkSession"):
        raise InputError(f"the data must be a Spark or pandas DataFrame, got {type(data).__name__}")
    if data is None and checked.input is None:
        raise ConfigError("input: is required; pass a DataFrame, a path or a table's name")
    if data is None or isinstance(data, pd.DataFrame):
        spark = get_session(checked.spark, lasting_names=names_tables(checked.input, checked.output))
    else:
        spark = data.sparkSession
    return run(spark, checked, Progress(), data)[0]


def load(
    output: str | Path, run_id: str | None = None, *, name: str | None = None, spark: SparkSession | None = None
) -> Result:
    """Read a saved run from a folder or a `catalog.schema`; by default the newest, of all or of the line `name`."""
    session = partial(get_session, lasting_names=names_tables(None, str(output)))
    return load_from(open_output(str(output), spark, session), run_id, name, spark)


def load_from(stored: StoredRuns, run_id: str | None, name: str | None, spark: SparkSession | None = None) -> Result:
    return Result(stored.read(run_id, name), spark, _refine_stored)


def compare(before: Result, after: Result) -> Comparison:
    """Tell what changed between two results: the list, its bins, the settings and the scores."""
    return before.compare(after)


def run(
    spark: SparkSession,
    config: Config,
    progress: Progress,
    data: Data = None,
    earlier: Sequence[Call] = (),
    same_rows_as: str | None = None,
) -> tuple[Result, str | None]:
    """Select, and if the config has an output, store the tables. Return the result, and where its report went."""
    from fs_spark.outputs.store import Store
    from fs_spark.spark.sql import explained

    stage = Stages(progress, earlier)
    with _hiding_secrets_of(config.filter), explained(FsSparkError, "Spark failed"):
        store = Store(spark, config.output) if config.output else None
        if store and config.run_id and config.run_id in (finished := store.run_ids()):
            return _show_finished(store, config, data, stage, is_newest=finished[-1] == config.run_id)
        report = _check_early(spark, store, config, stage)
        tracker = Tracker.start(config.mlflow) if config.mlflow else None
        with tracker.failing_with_the_block() if tracker else nullcontext():
            if tracker:
                tracker.check_artifacts(config.public())
            opened = _open(spark, config, data, stage)
            tables = _select(spark, opened, stage, same_rows_as, tracker)
            result = Result(tables, spark, _RefineInMemory(config, data, stage.calls))
            try:
                return _deliver(result, opened, _Outputs(store, report, tracker), progress), report
            except OutputError as error:
                raise NotStoredError(str(error), result) from error


def _check_early(spark: SparkSession, store: Store | None, config: Config, stage: Stages) -> str | None:
    """Try what the end of a run needs before the table is read, and return where the report goes."""
    from fs_spark.selection.libraries import check_libraries, libraries_for
    from fs_spark.spark.dispatch import SparkTasks

    with ThreadPoolExecutor(1) as meanwhile:  # the JVM tries the output while the workers load their libraries
        prepared = meanwhile.submit(store.prepare, config.input, config.report) if store else None
        if config.report and not store:
            check_report(config.report, lambda: spark)
        if config.needs_models or config.holdout or config.split or config.holdout_from or config.protected:
            try:
                stage("libraries", check_libraries, libraries_for(config.voters), SparkTasks(spark))
            except SetupError as error:
                if prepared and (refusal := prepared.exception()):
                    raise SetupError(f"{error}\n{refusal}") from refusal
                raise
    report = prepared.result() if prepared else config.report
    if store and not report:
        stage.progress.say(f"No report will be written, as {config.output} can hold no file; set `report` to get one")
    return report


def _open(spark: SparkSession, config: Config, data: Data, stage: Stages) -> _Input:
    from fs_spark.inputs.opening import open_input

    source = stage("read", open_input, spark, data, config.only(Opening), config.declared)
    return _Input(source, config.spelled_as(source.columns))


def _select(
    spark: SparkSession, opened: _Input, stage: Stages, same_rows_as: str | None, tracker: Tracker | None
) -> dict[str, pa.Table]:
    from fs_spark import pipeline
    from fs_spark.outputs.records import package_versions, tabulate
    from fs_spark.spark.dispatch import SparkTasks

    source, config = opened
    fingerprint = source.fingerprint(config.filter, read=bool(config.run_id or same_rows_as))
    if same_rows_as not in (None, fingerprint):
        raise InputError("the input no longer has the rows of this run, so it cannot be refined; run it afresh")
    decision = pipeline.run(source, config, stage, SparkTasks(spark))

    now = datetime.now(timezone.utc)
    origin = {
        "finished_at": now,
        "input": source.name and redact(source.name),
        "input_version": source.version,
        "name": redact(config.name) if config.name else source.line_name(config.filter),
        "fingerprint": fingerprint,
        "package_versions": package_versions(spark.version),
        "stage_times": json.dumps(stage.progress.seconds),
    }
    tracked = {"mlflow_run_id": tracker.run_id, "mlflow_link": tracker.link} if tracker else {}
    with stage.progress.stage("tabulate"):
        run_id = config.run_id or f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        return tabulate(decision, run_id, origin | tracked)


def _deliver(result: Result, opened: _Input, outputs: _Outputs, progress: Progress) -> Result:
    from fs_spark.retries import check_retry

    store, report, tracker = outputs
    with ThreadPoolExecutor(1) as meanwhile:
        page = meanwhile.submit(result.report) if report or tracker else None  # Python draws while the JVM writes
        if store:
            with progress.stage("write"):
                if not store.write(result.tables, new_id=opened.config.run_id is None):
                    stored = load_from(store, result.run_id, None, store.spark)
                    check_retry(stored, opened.source, result.run["fingerprint"], opened.config)
                    result, page = stored, page and meanwhile.submit(stored.report)
        if page and report:
            with progress.stage("report"):
                write_report(report, page.result(), lambda: result.spark)
        if page and tracker:
            with progress.stage("mlflow"):
                tracker.log(result.tables, page.result())
    return result


def _show_finished(
    store: Store, asked: Config, data: Data, stage: Stages, is_newest: bool
) -> tuple[Result, str | None]:
    """The first attempt may have died before it drew or logged. But the folder's own report is the newest run's."""
    from fs_spark.retries import check_retry

    source, config = _open(store.spark, asked, data, stage)
    result = Result(store.read(config.run_id), store.spark, _RefineInMemory(asked, data, stage.calls))
    check_retry(result, source, source.fingerprint(config.filter, read=True), config)
    stage.progress.say(f"Run {config.run_id} is already finished, so nothing is added")
    report = store.file_at(config.report) if config.report else store.file(REPORT) if is_newest else None
    if report:
        result.report(report)
    if config.mlflow and (logged_to := result.run["mlflow_run_id"]) and (tracker := Tracker.unfinished(logged_to)):
        tracker.log(result.tables, result.report())
    return result, report


@dataclass(frozen=True, eq=False)
class _RefineInMemory:
    config: Config
    data: Data
    calls: Sequence[Call]

    def __call__(self, result: Result, other: Data, settings: Mapping[str, Any]) -> Result:
        changed = load_config(settings, base=self.config.model_dump(exclude_unset=True) | _NOT_INHERITED)
        data, calls = (other, ()) if other is not None or "input" in settings else (self.data, self.calls)
        return run(result.spark, changed, Progress(), data, calls)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds no rows and no secrets, so it is refined as a stored run is."""
        return partial, (_refine_stored,)


def _refine_stored(result: Result, data: Data, settings: Mapping[str, Any]) -> Result:
    """The tables hold no rows, so the input is read again, as it was."""
    stored = result.run
    same_input = not any(key.partition(".")[0] in Opening.model_fields for key in settings)
    pinned = {"input": stored["input"], "input_version": stored["input_version"]} if "input" not in settings else {}
    base = result.config
    for section, key in AMOUNTS if "time_budget" in settings else ():
        base[section].pop(key, None)  # or the stored amounts would overrule the new budget
    config = load_config(settings, base=base | _NOT_INHERITED | pinned)
    if data is None and config.input is None:
        raise InputError("this run was on a DataFrame, which is not stored; pass it, as in result.refine(loans, ...)")
    if HIDDEN in (config.filter or ""):
        raise ConfigError("filter: its secrets were not stored; give it again")
    same_rows_as = stored["fingerprint"] if same_input and config.input_version is None else None
    return run(result.spark, config, Progress(), data, same_rows_as=same_rows_as)[0]


@contextmanager
def _hiding_secrets_of(condition: str | None) -> Iterator[None]:
    """Spark quotes a filter's values in its errors, so those must not be chained to ours either."""
    hidden = condition_secrets(condition)
    try:
        yield
    except FsSparkError as error:
        if not hidden:
            raise
        error.args = (redact(str(error), hidden),)
        raise error from None
