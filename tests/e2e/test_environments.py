"""A default file system that is not the disk, another Spark in the environment, and a silent repository."""

import signal
import socket

import psutil
import pytest

from tests.e2e.conftest import BIN, finish, start, wait_until

OWN_SESSION = """
import sys, fs_spark
from fs_spark.outputs.store import Store
from fs_spark.spark.session import get_session
mount = {"spark.hadoop.fs.defaultFS": "viewfs://cluster/"}
mount["spark.hadoop.fs.viewfs.mounttable.cluster.link./fs-spark-mount"] = sys.argv[1]
spark = get_session(mount | {"spark.sql.codegen.factoryMode": "NO_CODEGEN"}, brief=True)
settings = {"methods": ["iv"], "vote.rule": "majority", "holdout": 0, "run_id": "nightly"}
output = "/fs-spark-mount/out"
attempt = fs_spark.select_features("/fs-spark-mount/rows.csv", "y", **settings)
Store(spark, output)._write_table("selection", attempt.tables["selection"], None)  # as if it had died there
fs_spark.select_features("/fs-spark-mount/rows.csv", "y", output=output, **settings)
print("rows:", len(fs_spark.load(output).table()))
"""


def test_plain_paths_lie_on_sparks_file_system_and_the_environments_spark_is_not_used(table, tmp_path):
    mount, log = tmp_path / "mount", tmp_path / "log"
    mount.mkdir()
    (mount / "rows.csv").write_bytes(table.read_bytes())
    foreign = {"SPARK_HOME": str(tmp_path), "PYSPARK_PYTHON": "/bin/false"}
    assert "rows: 9" in finish(start([BIN / "python", "-c", OWN_SESSION, mount.as_uri()], log, **foreign), log)
    assert "amount" in (mount / "out" / "report.html").read_text()


@pytest.mark.parametrize("ending", ["stall", "sigterm"])
def test_a_repository_that_never_answers_leaves_no_jvm_behind(table, tmp_path, ending):
    command = f"from fs_spark.spark import launch; launch.STALL_SECONDS = {12 if ending == 'stall' else 600}; "
    command += "from fs_spark.cli import main; main()"
    run = ["run", "--input", table, "--target", "y", "--output", "out", f"--set=spark.jars.ivy={tmp_path / 'ivy'}"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        log, mirror = tmp_path / "log", f"http://127.0.0.1:{silent.getsockname()[1]}/"
        process = start([BIN / "python", "-c", command, *run], log, DEFAULT_ARTIFACT_REPOSITORY=mirror)
        silent.settimeout(120)
        with silent.accept()[0]:
            jvms = wait_until(lambda: psutil.Process(process.pid).children(recursive=True), process, log)
            if ending == "sigterm":
                process.send_signal(signal.SIGTERM)
            printed = finish(process, log, 2 if ending == "stall" else 143)
            alive = psutil.wait_procs(jvms, timeout=5)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert ("has fetched nothing" in printed) == (ending == "stall")
