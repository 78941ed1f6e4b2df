"""Read `databricks.yml` as the Databricks CLI does: merge a target into the job, and fill in the variables."""

import json
import re

import yaml

from tests.conftest import ROOT

BUNDLE = yaml.safe_load((ROOT / "databricks.yml").read_text())


def arguments_of(job, **given):
    """Return what a run's task gets: its own parameters, and the job's with the values of that run."""
    assert given.keys() <= {each["name"] for each in job["parameters"]}
    defaults = {each["name"]: each["default"] for each in job["parameters"]}
    return job["tasks"][0]["python_wheel_task"]["named_parameters"] | defaults | given


def job_for(deployment, **variables):
    base, override = (
        layer["resources"]["jobs"]["select_features"] for layer in (BUNDLE, BUNDLE["targets"][deployment])
    )
    tasks = {task["task_key"]: task for task in base["tasks"]}
    job = base | override | {"tasks": [tasks[task["task_key"]] | task for task in override["tasks"]]}
    values = {f"var.{name}": variables.get(name, spec.get("default")) for name, spec in BUNDLE["variables"].items()}
    values["workspace.file_path"] = str(ROOT)
    return json.loads(re.sub(r"\$\{([^}]+)\}", lambda match: values[match[1]], json.dumps(job)))
