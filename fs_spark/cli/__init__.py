"""The command line. Nothing heavy is imported until the arguments have been read."""

import argparse
import atexit
import csv
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from fs_spark.errors import ConfigError, FsSparkError, did_you_mean
from fs_spark.redaction import redact

_INTERRUPTED = 130
_PIPE_CLOSED = 141
_REFUSED = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command; a refusal is printed in a line or two, and exits with 2."""
    # PySpark logs a bad query with its Java stack before raising it, and the refusal says the same in a line.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    atexit.register(gc.freeze)  # or Python takes the libraries apart at exit, which is a quarter of a short command
    previous = signal.signal(signal.SIGINT, _interrupt)
    try:
        execute(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except FsSparkError as error:
        _stop(str(error), _REFUSED)
    except BrokenPipeError:
        _stop("the pipe that it was printing to is closed", _PIPE_CLOSED)
    except OSError as error:
        _stop(redact(": ".join(map(str, filter(None, [error.filename, error.strerror or error])))), _REFUSED)
    except KeyboardInterrupt:
        print("\nfs-spark: stopped; an unfinished run shows in no view", file=sys.stderr)
        raise SystemExit(_INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGINT, previous)


def _stop(message: str, code: int) -> NoReturn:
    from fs_spark.cli.text import plain

    lines = "\n".join(plain(line).plain for line in message.splitlines())
    for stream, text in ((sys.stdout, ""), (sys.stderr, f"fs-spark: {lines}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            # The stream is what failed, and Python would try it again at exit, with a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise SystemExit(code) from None


def _interrupt(*_: object) -> NoReturn:
    logging.disable()  # Py4J would log the call that was cut short, with a traceback
    raise KeyboardInterrupt


def job() -> None:
    """The Databricks task. It takes the options of `run`; success must return, and failure must raise."""
    execute(["run", *sys.argv[1:]])


def execute(arguments: Sequence[str]) -> None:
    parser, commands = _build_parser()
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        word = unknown[0].partition("=")[0]
        hint = did_you_mean(word, commands[options.command]._option_string_actions)
        raise ConfigError(f"unknown option {word}{hint or f' (see fs-spark {options.command} --help)'}")

    from fs_spark.cli import commands as handlers

    getattr(handlers, options.command)(options)


def _names(text: str) -> list[str]:
    """Split at commas; a name that holds one goes in double quotes."""
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row]


def _build_parser() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(prog="fs-spark", description="Say which of a table's features to keep, and why.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, reads_runs: bool = True) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.add_argument("--output", required=reads_runs, help="a folder, or catalog.schema")
        subparser.add_argument("--verbose", action="store_true", help="show Spark's own log")
        return subparser

    run = command("run", "select features, and store the result", reads_runs=False)
    run.add_argument("--input", help="a CSV, Parquet or Delta path, or a catalog table")
    run.add_argument("--target", help="the column to predict")
    run.add_argument("--exclude", type=_names, action="extend", metavar="A,B", help="columns that are never candidates")
    run.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    run.add_argument("--report", metavar="FILE", help="where the report goes, if not in the output folder")
    run.add_argument("--run-id", help="name the run, so that a retry never doubles it")
    run.add_argument("--name", help="label a line of runs, of which the latest_ views show the newest")
    run.add_argument("--mlflow", metavar="EXPERIMENT", help="log the run to this MLflow experiment")
    run.add_argument("--settings", metavar="YAML", help="several settings at once, such as {time: month, iv.bins: 20}")
    demo = command("demo", "run on a generated credit portfolio whose drivers are known", reads_runs=False)
    for subparser in (run, demo):
        subparser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any setting; repeats")

    sql = command("sql", "query the stored runs")
    sql.add_argument("query", help="such as: SELECT feature, reason FROM latest_selection WHERE selected")
    sql.add_argument("--format", choices=("table", "csv", "json"), default="table")
    report = command("report", "draw a run's report again")
    report.add_argument("--report", metavar="FILE", help="where it goes, if not in the output folder")
    explain = command("explain", "tell why a feature was kept or dropped")
    explain.add_argument("feature")
    export = command("export", "write a run's bins as SQL, as a workbook or as JSON")
    export.add_argument("--format", choices=("sql", "xlsx", "json"), required=True)
    export.add_argument("--file", help="where it goes; by default it is printed, or a workbook is in the output folder")
    export.add_argument("--table", help="what the SQL reads; by default the run's catalog table, or else new_data")
    export.add_argument("--dialect", default="spark", help="of the SQL: any of sqlglot's, such as duckdb or postgres")
    export.add_argument("--also", type=_names, default=[], metavar="A,B", help="columns that the SQL passes on")
    for subparser in (report, explain, export):
        subparser.add_argument("--run-id", help="the run; by default the newest")
        subparser.add_argument("--name", help="the line of runs whose newest it is; by default any")
    command("compare", "tell what changed between two runs").add_argument("runs", nargs=2, metavar="RUN")
    command("delete", "remove a run, finished or not, from every table").add_argument("run", metavar="RUN")
    summary = "copy Delta's jars into a folder, for a machine that cannot fetch them"
    jars = subparsers.add_parser("jars", help=summary, description=summary, allow_abbrev=False)
    jars.add_argument("folder", type=Path)
    jars.add_argument("--verbose", action="store_true", help="show Spark's own log")
    return parser, subparsers.choices
