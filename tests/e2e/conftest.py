"""These tests start processes of their own, as users do."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fs_spark.spark.local import DELTA_SETTINGS, delta_package
from tests.conftest import ROOT
from tests.other_reader import read_table
from tests.samples import planted

BIN = Path(sys.executable).parent
ENVIRONMENT = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
QUICK_SETTINGS = (
    "sampling.replicates=2",
    "sampling.pool_rows=1200",
    "boruta.trials=12",
    "boruta_shap.trials=12",
    "vote.folds=2",
)
ALL_TABLES_LARGE = {"PYTHONPATH": str(ROOT / "tests" / "e2e" / "all_tables_large")}
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m -XX:MetaspaceSize=256m"
QUICK_OPTIONS = [f"--set={setting}" for setting in QUICK_SETTINGS]


def spark_options():
    settings = {
        **DELTA_SETTINGS,
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.driver.extraJavaOptions": QUICK_JAVA,
        "spark.executor.extraJavaOptions": QUICK_JAVA,
    }
    return ["--packages", delta_package(), *(f"--conf={key}={value}" for key, value in settings.items())]


def start(command, log, cwd=None, **variables):
    with open(log, "w") as stream:
        options = {"stdout": stream, "stderr": subprocess.STDOUT, "start_new_session": True}
        return subprocess.Popen(list(map(str, command)), cwd=cwd or log.parent, env=ENVIRONMENT | variables, **options)


def finish(process, log, code=0):
    process.wait(timeout=600)
    assert process.returncode == code, log.read_text()[-4000:]
    return log.read_text()


def wait_until(condition, process, log):
    deadline = time.monotonic() + 400
    while not (found := condition()):
        assert process.poll() is None, log.read_text()[-4000:]
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def stored_verdict(output, run_id=None):
    rows = read_table(output, "selection", run_id)
    return rows.sort_values("rank")[["feature", "selected", "votes", "rank"]].to_numpy().tolist()


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "rows.csv"
    planted(rows=2000).round(5).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def classic_verdict(tiny_tables, table, tmp_path_factory):
    from fs_spark.cli import main

    output = tmp_path_factory.mktemp("classic")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fs_spark.config.thresholds.SMALL_TABLE_ROWS", 0)
        main(["run", "--input", str(table), "--target", "y", "--output", str(output), *QUICK_OPTIONS])
    return stored_verdict(output)


@pytest.fixture(scope="session")
def source_copy(tmp_path_factory):
    """What a clone holds of the package, as it is in the working tree."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "fs_spark", folder / "fs_spark", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    return folder


def install(requirement, folder):
    """Install fs-spark alone into a folder; return the variables under which that copy is the one imported."""
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, requirement], check=True
    )
    variables = {"PYTHONPATH": str(folder)}
    where = [sys.executable, "-c", "import fs_spark; print(fs_spark.__file__)"]
    assert subprocess.check_output(where, cwd=folder.parent, env=ENVIRONMENT | variables, text=True).startswith(
        str(folder)
    )
    return variables
