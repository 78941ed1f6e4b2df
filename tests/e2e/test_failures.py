"""Real processes that race, are killed or are interrupted."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from fs_spark import pipeline, select_features
from fs_spark.cli import main
from fs_spark.outputs.schemas import SCHEMAS
from tests.e2e.conftest import BIN, ENVIRONMENT, finish, start, stored_verdict, wait_until
from tests.other_reader import read_table

FILTERS = ["--target", "y", "--set", "methods=[iv]", "--set", "vote.rule=majority", "--set", "holdout=0"]


def rows_by_run(output):
    return {name: read_table(output, name).run_id.value_counts().to_dict() for name in SCHEMAS}


def test_two_runs_into_a_new_output_both_land_whole_and_keep_their_secrets(tiny_tables, table, tmp_path):
    output, source, log = tmp_path / "out", tmp_path / "token=hunter2" / "rows.csv", tmp_path / "log"
    source.parent.mkdir()
    source.write_bytes(table.read_bytes())
    settings = ["--set=spark.my.password=hunter2", "--set=spark.master=local[1]"]
    process = start([BIN / "fs-spark", "run", "--input", source, "--output", output, *FILTERS, *settings], log)
    ours = select_features(source, target="y", methods=["iv"], holdout=0, vote={"rule": "majority"})
    wait_until(lambda: "Writing the tables" in log.read_text(), process, log)
    assert not (output / "runs").exists()
    ours.save(output)
    printed = finish(process, log)

    counts = rows_by_run(output)
    first, second = counts["runs"]
    assert all(rows.get(first) == rows.get(second) for rows in counts.values())
    assert stored_verdict(output, first) == stored_verdict(output, second)
    spark_log = Path(re.search(r"Spark log: (.*)", printed)[1]).read_text()
    assert "resolving dependencies" in spark_log
    assert "resolving dependencies" not in printed
    stored = read_table(output, "runs").to_json()
    assert "hunter2" not in "".join([printed, spark_log, stored, (output / "report.html").read_text()])


def test_a_driver_killed_while_it_writes_is_replaced_by_its_retry(tiny_tables, table, tmp_path):
    output, log = tmp_path / "out", tmp_path / "log"
    arguments = ["run", "--input", str(table), "--output", str(output), "--run-id", "nightly", *FILTERS]
    process = start([BIN / "fs-spark", *arguments], log)
    wait_until(lambda: any(output.glob("selection/_delta_log/*.json")), process, log)
    os.killpg(process.pid, signal.SIGKILL)
    assert not (output / "runs").exists()
    main(arguments)
    counts = rows_by_run(output)
    assert (counts["runs"], counts["selection"], counts["votes"]) == ({"nightly": 1}, {"nightly": 9}, {"nightly": 9})


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("spark.master=locl", "Master must either be"),
        ("spark.master=local[many]", "Could not parse Master URL"),
        ("spark.driver.memory=1k", "heap"),
    ],
)
def test_a_spark_that_does_not_start_gets_a_line_with_the_cause(table, tmp_path, setting, cause):
    log = tmp_path / "log"
    command = [BIN / "fs-spark", "run", "--input", table, "--target", "y", "--output", "out", "--set", setting]
    _, refusal = finish(start(command, log), log, 2).splitlines()
    assert cause in refusal


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_closed_pipe_gets_a_line(form):
    reader, writer = os.pipe()
    os.close(reader)
    without_a_query = (
        "from fs_spark.cli import commands, main\n"
        "commands.sql = lambda options: commands.print_rows(['feature'], [['amount']], options.format)\n"
        "main()"
    )
    command = [BIN / "python", "-c", without_a_query, "sql", "", "--output=out", f"--format={form}"]
    finished = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT, check=False)
    os.close(writer)
    assert finished.returncode == 141
    assert finished.stderr.splitlines()[-1] == "fs-spark: the pipe that it was printing to is closed"
    assert "Traceback" not in finished.stderr


@pytest.mark.parametrize(("fault", "cause"), [("ro", "Read-only file system"), ("size=40k", "No space left on device")])
def test_a_disk_that_fails_mid_run_gets_a_line_with_the_cause(
    spark, table, tmp_path, monkeypatch, capsys, fault, cause
):
    mount = ["mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    run = pipeline.run

    def fail_and_run(*arguments):
        subprocess.run(["mount", "-o", f"remount,{fault}", tmp_path], check=True)
        return run(*arguments)

    monkeypatch.setattr(pipeline, "run", fail_and_run)
    try:
        with pytest.raises(SystemExit, match="2"):
            main(["run", "--input", str(table), "--output", str(tmp_path / "out"), *FILTERS])
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
    assert re.fullmatch(f"fs-spark: cannot write to .*{cause}.*", capsys.readouterr().err.splitlines()[-1])


def test_ctrl_c_stops_cleanly(table, tmp_path):
    log = tmp_path / "log"
    process = start([BIN / "fs-spark", "run", "--input", table, "--target", "y", "--output", tmp_path / "out"], log)
    wait_until(lambda: "Opening the input" in log.read_text(), process, log)
    os.killpg(process.pid, signal.SIGINT)
    printed = finish(process, log, 130)
    assert "Traceback" not in printed
    assert printed.splitlines()[-1].startswith("fs-spark: stopped")
    assert not (tmp_path / "out").exists()
