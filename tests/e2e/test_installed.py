"""The package away from the checkout: from a wheel, and from a git URL."""

import json
import re
import subprocess
import sys

import pytest

from tests.bundle import arguments_of, job_for
from tests.conftest import ROOT
from tests.e2e.conftest import finish, install, start


@pytest.fixture(scope="module")
def wheel(source_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, source_copy], check=True)
    return next(folder.glob("*.whl"))


def test_the_demo_runs_from_a_git_url(source_copy, tmp_path):
    git = ["git", "-C", source_copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "fs_spark", "setup.py", "pyproject.toml"], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *step], check=True)
    variables, log = install(f"git+{source_copy.as_uri()}", tmp_path / "site"), tmp_path / "log"
    printed = finish(start([tmp_path / "site" / "bin" / "fs-spark", "demo"], log, **variables), log)
    assert "Noise selected: none" in printed
    assert re.findall(r" driver .* (yes|no) *$", printed, re.MULTILINE).count("yes") >= 8
    assert (tmp_path / "out" / "demo" / "report.html").is_file()


def test_the_bundles_task_runs_from_the_wheel_as_databricks_would_call_it(wheel, table, tmp_path):
    report, log = tmp_path / "volume" / "report.html", tmp_path / "log"
    job, given = job_for("serverless", output="spark_catalog.picked"), {"input": str(table), "target": "y"}
    given |= {"report": str(report), "settings": "{max_features: 2, methods: [iv, lasso], vote.folds: 2}"}
    task = job["tasks"][0]["python_wheel_task"]
    parameters = json.dumps(arguments_of(job, **given)).replace("{{job.run_id}}", "42")
    launcher = [sys.executable, ROOT / "tests" / "e2e" / "launcher.py", task["package_name"], task["entry_point"]]
    printed = finish(start([*launcher, parameters], log, **install(wheel, tmp_path / "site")), log)
    for line in (
        "raised: target: no column",
        "returned: None",
        "Selected 2 of 9",
        "retried: None",
        "settings changed: set()",
        "runs: ['job-42']",
    ):
        assert line in printed
    assert "amount" in report.read_text()
