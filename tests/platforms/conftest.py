"""Real servers on loopback, and other builds of Spark. What they need is installed into `.platforms` on first use."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pyspark
import pytest

from tests.conftest import ROOT
from tests.e2e.conftest import BIN, ENVIRONMENT, QUICK_JAVA, start, table, wait_until

__all__ = ["table"]
CACHE = ROOT / ".platforms"
SPARK_JARS = Path(pyspark.__file__).parent / "jars"
HADOOP = next(SPARK_JARS.glob("hadoop-client-api-*.jar")).stem.rpartition("-")[2]


def installed(name, command):
    """Run `command`, in which {} stands for a folder, unless an earlier test run has. Return the folder."""
    folder, done = CACHE / name, CACHE / f"{name}.done"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        CACHE.mkdir(exist_ok=True)
        subprocess.run([str(word).replace("{}", str(folder)) for word in command], env=ENVIRONMENT, check=True)
        done.touch()
    return folder


def from_maven(artifact):
    ivy = ["java", "-jar", next(SPARK_JARS.glob("ivy-*.jar")), "-confs", "default", "-types", "jar"]
    dependency = ["-dependency", "org.apache.hadoop", artifact, HADOOP]
    return installed(f"{artifact}-{HADOOP}", [*ivy, *dependency, "-retrieve", "{}/[artifact]-[revision].[ext]"])


def from_pypi(requirement, *options):
    """Install beside the environment, for PYTHONPATH."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", "{}", *options, requirement]
    return installed(requirement.replace("==", "-").removesuffix(".*"), pip)


def from_conda_forge(package):
    if shutil.which("micromamba") is None:
        pytest.fail(f"this needs micromamba, to install {package}")
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", "{}", "--channel", "conda-forge", package]
    return installed(package.replace("=", "-"), create) / "bin"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, log, **variables):
    process = start(command, log, **variables)
    try:
        wait_until(lambda: is_listening(port), process, log)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)


def quick_java():
    return {"JAVA_TOOL_OPTIONS": QUICK_JAVA.replace("-XX:+UseSerialGC ", "")}


@pytest.fixture(scope="session")
def delta_jars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jars")
    subprocess.run([BIN / "fs-spark", "jars", folder], env=ENVIRONMENT, check=True)
    return folder
