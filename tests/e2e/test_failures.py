"""Real processes that race, are killed or are interrupted."""

import os
import re
import signal
from pathlib import Path

from fs_spark.cli import main
from fs_spark.schemas import SCHEMAS
from tests.e2e.conftest import BIN, finish, start, stored_verdict, wait_until
from tests.other_reader import read_table

FILTERS = ["--target", "y", "--set", "methods=[iv]", "--set", "vote.rule=majority", "--set", "holdout=0"]


def rows_by_run(output):
    return {name: read_table(output, name).run_id.value_counts().to_dict() for name in SCHEMAS}


def test_two_runs_into_a_new_output_both_land_whole_and_keep_their_secrets(table, tmp_path):
    output, source = tmp_path / "out", tmp_path / "token=hunter2" / "rows.csv"
    source.parent.mkdir()
    source.write_bytes(table.read_bytes())
    run = [
        BIN / "fs-spark",
        "run",
        "--input",
        source,
        "--output",
        output,
        *FILTERS,
        "--set",
        "spark.my.password=hunter2",
    ]
    racing = {tmp_path / f"{cores}.log": [*run, "--set", f"spark.master=local[{cores}]"] for cores in (1, 2)}
    processes = {log: start(command, log) for log, command in racing.items()}
    printed = [finish(process, log) for log, process in processes.items()]

    counts = rows_by_run(output)
    first, second = counts["runs"]
    assert all(rows.get(first) == rows.get(second) for rows in counts.values())
    assert stored_verdict(output, first) == stored_verdict(output, second)
    spark_logs = [Path(re.search(r"Spark log: (.*)", text)[1]).read_text() for text in printed]
    assert "resolving dependencies" in spark_logs[0]
    assert "resolving dependencies" not in printed[0]
    stored = read_table(output, "runs").to_json()
    assert "hunter2" not in "".join([*printed, *spark_logs, stored, (output / "report.html").read_text()])


def test_a_driver_killed_while_it_writes_is_replaced_by_its_retry(spark, table, tmp_path):
    output, log = tmp_path / "out", tmp_path / "log"
    arguments = ["run", "--input", str(table), "--output", str(output), "--run-id", "nightly", *FILTERS]
    process = start([BIN / "fs-spark", *arguments], log)
    wait_until(lambda: any(output.glob("selection/_delta_log/*.json")), process, log)
    os.killpg(process.pid, signal.SIGKILL)
    assert not (output / "runs").exists()
    main(arguments)
    counts = rows_by_run(output)
    assert (counts["runs"], counts["selection"], counts["votes"]) == ({"nightly": 1}, {"nightly": 9}, {"nightly": 9})


def test_ctrl_c_stops_cleanly(table, tmp_path):
    log = tmp_path / "log"
    process = start([BIN / "fs-spark", "run", "--input", table, "--target", "y", "--output", tmp_path / "out"], log)
    wait_until(lambda: "Drawing the sample" in log.read_text(), process, log)
    os.killpg(process.pid, signal.SIGINT)
    printed = finish(process, log, 130)
    assert "Traceback" not in printed
    assert printed.splitlines()[-1].startswith("fs-spark: stopped")
    assert not (tmp_path / "out").exists()
