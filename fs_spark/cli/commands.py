"""What each command does. Settings and paths are checked before a JVM is started."""

from __future__ import annotations

import os
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fs_spark.cli.exports import print_rows, print_text
from fs_spark.cli.progress import TerminalProgress
from fs_spark.cli.text import open_console, plain, table
from fs_spark.config.loading import load_config, parse_setting, parse_settings
from fs_spark.config.settings import Config
from fs_spark.errors import ConfigError, InputError, OutputError, did_you_mean, list_problems
from fs_spark.inputs.locations import local_path, name_parts, schema_parts
from fs_spark.outputs.files import REPORT
from fs_spark.outputs.opening import open_output
from fs_spark.redaction import condition_secrets, url_holds_secret
from fs_spark.spark.local import JARS_VARIABLE
from fs_spark.spark.session import count_tasks, get_session, names_tables, platform_provides_session, will_use_this_disk

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

    from fs_spark.outputs.stored import StoredRuns
    from fs_spark.result import Result

_SOME_TABLE = "new_data"
_BRIEF_BYTES = 20_000_000
_SLOW_IMPORTS = ("pandas", "pyarrow.parquet", "scipy.stats", "matplotlib.figure")


def run(options: Namespace) -> None:
    # Databricks passes a parameter that was left empty as an empty value.
    settings = parse_settings(options.settings or "{}")
    settings |= dict(parse_setting(assignment) for assignment in options.set if assignment)
    named = ("input", "target", "output", "exclude", "report", "run_id", "name", "mlflow")
    settings |= {key: getattr(options, key) for key in named if getattr(options, key)}
    config = load_config(settings, options.config)
    if absent := [f"{key}: is required; give --{key}" for key in ("input", "output") if not getattr(config, key)]:
        raise ConfigError(list_problems(absent))
    _run(config, options.verbose)


def demo(options: Namespace) -> None:
    from fs_spark import demo

    settings = dict(map(parse_setting, options.set)) | {"target": demo.TARGET, "output": options.output or "out/demo"}
    selected = set(_run(load_config(settings), options.verbose, demo.portfolio()).selected)
    console = open_console()
    truth = [*(("driver", *each) for each in demo.DRIVERS.items()), *(("trap", *each) for each in demo.TRAPS.items())]
    rows = [[name, role, why, "yes" if name in selected else "no"] for role, name, why in truth]
    noise = sorted(selected - {*demo.DRIVERS, *demo.TRAPS})
    console.print(
        "", plain("How the portfolio was made", "bold"), table(("Column", "Role", "Truth", "Selected"), rows), sep="\n"
    )
    console.print(plain(f"Every other column is noise. Noise selected: {', '.join(noise) or 'none'}."))


def sql(options: Namespace) -> None:
    spark = _session_to_read(options)
    from fs_spark.outputs.store import Store
    from fs_spark.spark.sql import explained

    with explained(OutputError, "the query failed"):
        frame = Store(spark, options.output).query(options.query)
        headers, rows = frame.columns, frame.collect()
    print_rows(headers, rows, options.format)


def delete(options: Namespace) -> None:
    spark = _session_to_read(options, finished=False)
    from fs_spark.outputs.store import Store

    Store(spark, options.output).delete(options.run)
    open_console().print(plain(f"Run {options.run} is removed from {options.output}"), soft_wrap=True)


def report(options: Namespace) -> None:
    if schema_parts(options.output) and not options.report:
        raise ConfigError(f"--report: is required, since {options.output} is not a folder")
    result, store = _load(options)
    place = _file_for(store, options.report, REPORT, "--report")
    result.report(place)
    open_console().print(plain(f"Report: {place}"), soft_wrap=True)


def export(options: Namespace) -> None:
    if options.file and not options.file.lower().endswith(f".{options.format}"):
        raise ConfigError(f"--file: must end in .{options.format}, got {options.file}")
    result, store = _load(options)
    from fs_spark.outputs.exports import as_json

    source = result.run["input"] or ""
    table = options.table or (source if name_parts(source) else _SOME_TABLE)
    sql = {"table": table, "dialect": options.dialect, "also": options.also}
    if options.file or options.format == "xlsx":
        place = _file_for(store, options.file, f"{result.run_id}.xlsx", "--file")
        result.export(place, **sql)
        open_console().print(plain(f"Export: {place}"), soft_wrap=True)
    else:
        print_text(as_json(result.tables) if options.format == "json" else f"{result.to_sql(**sql)}\n")


def jars(options: Namespace) -> None:
    spark = get_session(log=_log_file(options.verbose), brief=True)
    listed = spark.sparkContext.getConf().get("spark.jars", "")
    files = [path for jar in listed.split(",") if jar and (path := local_path(jar))]
    options.folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        (options.folder / file.name).write_bytes(file.read_bytes())
    advice = f"set {JARS_VARIABLE} to that folder on a machine with the same versions of pyspark and delta-spark"
    open_console().print(plain(f"{len(files)} jars are in {options.folder}; {advice}"), soft_wrap=True)


def explain(options: Namespace) -> None:
    result, store = _load(options)
    from fs_spark.cli.results import print_explanation

    newest = {(run.name, run.target): run.run_id for run in store.finished()}
    print_explanation(open_console(), result, options.feature, newest)


def compare(options: Namespace) -> None:
    from fs_spark.api import load_from
    from fs_spark.cli.results import print_comparison

    stored = _open(options)
    before, after = (load_from(stored, run_id, None) for run_id in options.runs)
    print_comparison(open_console(), before.compare(after))


def _run(config: Config, verbose: bool, data: pd.DataFrame | None = None) -> Result:
    source, output = config.input or "", str(config.output)
    brief = not source or (will_use_this_disk(config.spark) and _is_brief(source))
    progress, log = TerminalProgress(open_console(stderr=True)), _log_file(verbose)
    with progress.stage("start"):
        hidden, lasting = condition_secrets(config.filter), names_tables(source, output)
        spark = get_session(
            config.spark, lasting_names=lasting, log=log, secrets=hidden, brief=brief, preload=_SLOW_IMPORTS
        )
        from fs_spark import api
        from fs_spark.cli.results import print_result
    progress.count_tasks = partial(count_tasks, spark)
    result, report = api.run(spark, config, progress, data)
    places = {"Tables": output, "Report": report, "Spark log": log}
    print_result(open_console(), result, places)
    return result


def _is_brief(source: str) -> bool:
    """Tell whether the input is a small local file, and refuse one that is plainly not there."""
    path = local_path(source)
    if path is None or name_parts(source) or any(mark in source for mark in "*?[{"):
        return False
    if not path.exists():
        nearby = did_you_mean(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""
        raise InputError(f"input: there is no file at {source}{nearby}")
    files = [path] if path.is_file() else path.rglob("*")
    return sum(file.stat().st_size for file in files) < _BRIEF_BYTES


def _open(options: Namespace) -> StoredRuns:
    _refuse_secrets(options.output)
    return open_output(options.output, None, partial(_session_to_read, options))


def _load(options: Namespace) -> tuple[Result, StoredRuns]:
    from fs_spark.api import load_from

    stored = _open(options)
    return load_from(stored, options.run_id, options.name), stored


def _file_for(store: StoredRuns, given: str | None, usual_name: str, option: str) -> str:
    place = store.file_at(given) if given else store.file(usual_name)
    if place is None:
        raise ConfigError(f"{option}: is required, since {store.output} can hold no file")
    return place


def _refuse_secrets(output: str) -> None:
    if url_holds_secret(output):
        raise ConfigError("--output: a URL may hold no password or query string; give credentials in Spark's settings")


def _session_to_read(options: Namespace, *, finished: bool = True) -> SparkSession:
    _refuse_secrets(options.output)
    schema, folder = schema_parts(options.output), local_path(options.output)
    if folder and not schema and will_use_this_disk({}) and not (folder / "runs" if finished else folder).is_dir():
        raise OutputError(f"there is no finished run in {options.output}")
    return get_session(lasting_names=bool(schema), log=_log_file(options.verbose), brief=True)


def _log_file(verbose: bool) -> Path | None:
    if verbose or platform_provides_session():
        return None
    with tempfile.NamedTemporaryFile(prefix="fs-spark-", suffix=".log", delete=False) as file:
        return Path(file.name)
