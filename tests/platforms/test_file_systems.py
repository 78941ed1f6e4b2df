"""The whole job, two at once, a kill and its retry, `load` and `explain`: on HDFS as the default, and on S3."""

import json
import os
import shutil
import signal
import time
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
import pyarrow.fs
import pytest
from py4j.java_gateway import JavaGateway

from tests.e2e.conftest import BIN, QUICK_OPTIONS, finish, free_port, start, wait_until
from tests.platforms.conftest import SPARK_JARS, from_conda_forge, from_maven, quick_java, serving
from tests.samples import DRIVERS

FILTERS = ["--settings", "{methods: [iv], vote.rule: majority, holdout: 0}"]
READ_BACK = """
import json, sys, fs_spark
from fs_spark.outputs.schemas import SCHEMAS
output = sys.argv[1]
result = fs_spark.load(output, "one")
result.export(sys.argv[2])
tables = {name: result.spark.read.format("delta").load(f"{output}/{name}") for name in SCHEMAS}
counts = {name: dict(rows.groupBy("run_id").count().collect()) for name, rows in tables.items()}
print("read:", json.dumps({"selected": result.selected, "counts": counts}))
"""


class FileSystem(NamedTuple):
    root: str  # as a user would type it
    uri: str
    variables: dict
    put: Callable
    exists: Callable


def hadoop_conf(folder, settings):
    properties = "".join(
        f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items()
    )
    (folder / "core-site.xml").write_text(f"<configuration>{properties}</configuration>")
    return {"HADOOP_CONF_DIR": str(folder)}


@pytest.fixture
def hdfs(tmp_path):
    jars = [*from_maven("hadoop-client-minicluster").glob("*.jar"), *SPARK_JARS.glob("*.jar")]
    gateway = JavaGateway.launch_gateway(classpath=os.pathsep.join(map(str, jars)), die_on_exit=True)
    hadoop = gateway.jvm.org.apache.hadoop
    settings = hadoop.conf.Configuration()
    settings.set("hdfs.minidfs.basedir", str(tmp_path / "dfs"))
    cluster = hadoop.hdfs.MiniDFSCluster.Builder(settings).numDataNodes(1).build()
    files, uri, root = cluster.getFileSystem(), cluster.getURI().toString(), "/fs-spark-on-hdfs"
    yield FileSystem(
        root,
        uri + root,
        hadoop_conf(tmp_path, {"fs.defaultFS": uri, "dfs.replication": 1}),
        lambda source, name: files.copyFromLocalFile(hadoop.fs.Path(source.as_uri()), hadoop.fs.Path(f"{root}/{name}")),
        lambda name: files.exists(hadoop.fs.Path(f"{root}/{name}")),
    )
    cluster.shutdown()
    gateway.shutdown()
    assert not os.path.exists(root)


@pytest.fixture
def s3(tmp_path, delta_jars):
    weed = from_conda_forge("seaweedfs") / "weed"
    jars = shutil.copytree(delta_jars, tmp_path / "jars")
    for jar in from_maven("hadoop-aws").glob("*.jar"):
        (jars / jar.name).symlink_to(jar)
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    (tmp_path / "store").mkdir()
    server = [weed, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={tmp_path / 'store'}"]
    server += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        *(f"-{key}={port}" for key, port in ports.items()),
    ]
    endpoint, keys = f"http://127.0.0.1:{ports['s3.port']}", {"access_key": "test", "secret_key": "test"}
    with serving(
        server, ports["s3.port"], tmp_path / "weed.log", AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test"
    ):
        files = pyarrow.fs.S3FileSystem(
            endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True, **keys
        )
        files.create_dir("risk")
        settings = {"endpoint": endpoint, "endpoint.region": "us-east-1", "path.style.access": "true"}
        settings |= {"aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"}
        settings |= {key.replace("_", "."): value for key, value in keys.items()}
        yield FileSystem(
            "s3a://risk",
            "s3a://risk",
            hadoop_conf(tmp_path, {f"fs.s3a.{key}": value for key, value in settings.items()})
            | {"FS_SPARK_JARS": str(jars)},
            lambda source, name: pyarrow.fs.copy_files(str(source), f"risk/{name}", destination_filesystem=files),
            lambda name: files.get_file_info(f"risk/{name}").type != pyarrow.fs.FileType.NotFound,
        )


@pytest.mark.parametrize("kind", ["hdfs", "s3"])
def test_runs_land_whole_and_are_read_back(kind, request, table, tmp_path):
    system = request.getfixturevalue(kind)
    output = f"{system.root}/out"
    pd.read_csv(table).to_parquet(tmp_path / "part")
    system.put(table, "rows.csv")
    system.put(tmp_path / "part", "hive/000000_0")

    def launch(name, *command):
        return start(command, tmp_path / f"{name}.log", **system.variables, **quick_java()), tmp_path / f"{name}.log"

    def run(name, source, *options):
        named = ["--input", f"{system.root}/{source}", "--target", "y", "--output", output, "--run-id", name]
        return launch(name, BIN / "fs-spark", "run", *named, *options)

    for started in [run(name, "rows.csv", *QUICK_OPTIONS) for name in ("one", "two")]:
        assert f"Report:    {system.uri}/out/report.html" in finish(*started)

    process, log = run("killed", "hive", *FILTERS)
    wait_until(lambda: time.sleep(0.1) or system.exists("out/fits/run_id=killed"), process, log)
    os.killpg(process.pid, signal.SIGKILL)
    assert not system.exists("out/runs/run_id=killed")
    assert "already finished" not in finish(*run("killed", "hive", *FILTERS))

    reading = launch("load", BIN / "python", "-c", READ_BACK, output, f"{system.uri}/model.xlsx")
    explaining = launch("explain", BIN / "fs-spark", "explain", "amount", "--output", output)
    read = json.loads(finish(*reading).partition("read:")[2].splitlines()[0])
    assert "amount is selected, rank" in finish(*explaining)
    assert set(read["selected"]) == DRIVERS
    assert read["counts"]["runs"] == {"one": 1, "two": 1, "killed": 1}
    assert read["counts"]["selection"] == {"one": 9, "two": 9, "killed": 9}
    assert all(rows.get("one") == rows.get("two") for rows in read["counts"].values())
    assert system.exists("out/report.html")
    assert system.exists("model.xlsx")
