import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
os.environ.setdefault("OMP_NUM_THREADS", "1")  # test files run side by side
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
# Each of the many JVMs starts sooner if it takes Spark's classes on trust.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from fs_spark.spark.session import get_session

    folder = tmp_path_factory.mktemp("spark")
    settings = {"spark.sql.warehouse.dir": str(folder / "warehouse"), "spark.driver.memory": "3g"}
    return get_session(settings, log=folder / "spark.log", brief=True)


@pytest.fixture(scope="module")
def tiny_tables(spark):
    """Spare Spark the generating of code, which is a quarter of the time that Delta takes over a few rows."""
    spark.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    yield
    spark.conf.unset("spark.sql.codegen.factoryMode")


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture
def large_tables(monkeypatch):
    """Every table goes the way of one that the driver cannot hold."""
    from fs_spark.config import thresholds

    monkeypatch.setattr(thresholds, "SMALL_TABLE_ROWS", 0)
