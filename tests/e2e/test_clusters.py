"""Other processes, other core counts and Spark Connect give the selection that a local session gives."""

import os
import signal
import socket

import psutil

from tests.conftest import ROOT
from tests.e2e.conftest import (
    ALL_TABLES_LARGE,
    BIN,
    QUICK_OPTIONS,
    finish,
    free_port,
    spark_options,
    start,
    stored_verdict,
    wait_until,
)


def test_spark_submit_on_separate_executors_survives_the_loss_of_one(table, classic_verdict, tmp_path):
    log, output = tmp_path / "log", tmp_path / "out"
    job = [ROOT / "jobs" / "select_features.py", "--input", table, "--target", "y", "--output", output, *QUICK_OPTIONS]
    submit = [BIN / "spark-submit", "--master", "local-cluster[2,1,1024]", *spark_options(), *job]
    process = start(
        submit, log, SPARK_WORKER_DIR=str(tmp_path / "work"), SPARK_SCALA_VERSION="2.13", **ALL_TABLES_LARGE
    )
    wait_until(lambda: "Fitting the methods" in log.read_text(), process, log)
    children = [child for child in psutil.Process(process.pid).children() if child.name() == "java"]
    executors = [child for child in children if any("ExecutorBackend" in word for word in child.cmdline())]
    assert len(executors) == 2
    executors[0].kill()
    assert "Lost executor" in finish(process, log)
    assert stored_verdict(output) == classic_verdict


def test_the_whole_job_runs_over_spark_connect_in_ansi_mode(table, classic_verdict, tmp_path):
    port, server_log, log = free_port(), tmp_path / "server.log", tmp_path / "log"
    settings = {
        "connect.grpc.binding.port": port,
        "connect.grpc.binding.address": "127.0.0.1",
        "sql.ansi.enabled": "true",
    }
    server = [BIN / "spark-submit", "--master", "local[3]", *spark_options()]
    server += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    process = start(
        [*server, "--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"], server_log
    )

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def over_connect(*arguments):
        # Serverless also forbids what a local server allows, so the client loses those abilities too.
        client = (
            "import sys; from pyspark.sql.connect import conf, dataframe; from fs_spark.cli import main\n"
            "conf.RuntimeConf.set = dataframe.DataFrame.cache = dataframe.DataFrame.persist = None\n"
            "main(sys.argv[1:])"
        )
        command = [BIN / "python", "-c", client, *arguments, "--output", tmp_path / "out"]
        return finish(start(command, log, SPARK_REMOTE=f"sc://127.0.0.1:{port}", **ALL_TABLES_LARGE), log)

    try:
        wait_until(listening, process, server_log)
        over_connect("run", "--input", table, "--target", "y", "--run-id", "remote", *QUICK_OPTIONS)
        assert "amount" in over_connect("sql", "SELECT feature FROM latest_selection WHERE selected")
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    assert stored_verdict(tmp_path / "out") == classic_verdict
