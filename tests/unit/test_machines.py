"""Machines on which a local session could go wrong."""

import subprocess
import sys

import pytest

from fs_spark.cli.text import open_console
from fs_spark.config.loading import parse_settings
from fs_spark.errors import ConfigError, SetupError
from fs_spark.spark import local


@pytest.mark.parametrize(
    ("spark", "java", "message"),
    [
        ((4, 2), "1.7.0_80", "Java 7 is too old; install Java 17 or 21 or 25"),
        ((4, 2), "26.0.1", "Java 26 is too new for Spark 4.2"),
        ((3, 5), "21.0.2", "Java 21 is too new for Spark 3.5; install Java 8 or 11 or 17"),
    ],
)
def test_a_java_that_does_not_fit_gets_one_line(tmp_path, monkeypatch, spark, java, message):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "java").write_text(f"#!/bin/sh\necho 'java version \"{java}\"' >&2\n")
    (tmp_path / "bin" / "java").chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr(local, "_spark_version", lambda: spark)
    with pytest.raises(SetupError, match=f"^{message}.*$"):
        local.check_java()


@pytest.mark.parametrize(("limit", "is_less"), [("3221225472\n", True), ("max\n", False)])
def test_the_heap_fits_a_container(tmp_path, monkeypatch, limit, is_less):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(local, "_MEMORY_LIMITS", [tmp_path / "memory.max", tmp_path / "absent"])
    assert (local.local_settings()["spark.driver.memory"] == "1024m") == is_less


def test_a_folder_of_jars_must_hold_the_delta_that_fits(tmp_path, monkeypatch):
    monkeypatch.setenv("FS_SPARK_JARS", str(tmp_path))
    (tmp_path / "io.delta_delta-spark_2.11-1.0.jar").touch()
    with pytest.raises(SetupError, match=r"FS_SPARK_JARS: .* has no delta-spark.*fs-spark jars"):
        local.start_local(local.local_settings(), None, ())


def test_a_jobs_log_is_printed_although_it_looks_like_a_notebook(monkeypatch, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    open_console().print("a line")
    assert capsys.readouterr().out == "a line\n"


def test_the_command_imports_no_spark_before_it_needs_one():
    script = "import sys, fs_spark.cli.commands; assert 'pyspark' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_several_settings_come_in_one_parameter():
    expected = {"model": "scorecard", "exclude": ["a", "b"]}
    assert parse_settings("{model: scorecard, exclude: [a, b]}") == expected
    assert (
        parse_settings("model: scorecard, exclude: [a, b]")
        == parse_settings("model: scorecard\nexclude: [a, b]")
        == expected
    )
    with pytest.raises(ConfigError, match="takes a YAML mapping"):
        parse_settings("iv.bins=20")
