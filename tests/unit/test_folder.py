"""Stored runs in a local folder are read with no JVM."""

import os
import shutil
import subprocess
import sys

import pytest

import fs_spark
from fs_spark.errors import OutputError
from tests.conftest import ROOT

COMMANDS = """
import sys, fs_spark
from fs_spark.cli import main
for command in (["explain", "amount"], ["compare", "csv", "frame"], ["report"], ["export", "--format=xlsx"]):
    main([*command, "--output", sys.argv[1]])
print("loaded:", fs_spark.load(sys.argv[1], name="a DataFrame").run_id, "pyspark" in sys.modules)
"""


@pytest.fixture
def output(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "format_1" / "stored.zip", tmp_path)
    return (tmp_path / "out").rename(tmp_path / "rés 100% [it's] #1")


def test_the_commands_and_load_need_no_java(output, tmp_path):
    without_java = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK")}
    without_java["JAVA_HOME"] = str(tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", COMMANDS, output], env=without_java, text=True)
    assert "amount is selected, rank 1, in run frame" in printed
    assert "loaded: frame False" in printed
    assert "amount" in (output / "report.html").read_text()
    assert (output / "frame.xlsx").is_file()


def test_a_damaged_or_missing_table_is_named(output):
    for file in (output / "votes").rglob("*.parquet"):
        file.write_text("cut")
    with pytest.raises(OutputError, match=r"cannot read .*votes"):
        fs_spark.load(output)
    shutil.rmtree(output / "votes")
    with pytest.raises(OutputError, match="it has no table 'votes'"):
        fs_spark.load(output)
    with pytest.raises(OutputError, match="there is no finished run in"):
        fs_spark.load(output / "nothing")
