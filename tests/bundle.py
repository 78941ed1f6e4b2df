"""Read `databricks.yml` as the Databricks CLI does: merge a target into the job, and fill in the variables."""

import json
import re

import yaml

from tests.conftest import ROOT

BUNDLE = yaml.safe_load((ROOT / "databricks.yml").read_text())


def job_for(deployment, **variables):
    base, override = (
        layer["resources"]["jobs"]["select_features"] for layer in (BUNDLE, BUNDLE["targets"][deployment])
    )
    tasks = {task["task_key"]: task for task in base["tasks"]}
    job = base | override | {"tasks": [tasks[task["task_key"]] | task for task in override["tasks"]]}
    values = {f"var.{name}": variables.get(name, spec.get("default")) for name, spec in BUNDLE["variables"].items()}
    values["workspace.file_path"] = str(ROOT)
    return json.loads(re.sub(r"\$\{([^}]+)\}", lambda match: values[match[1]], json.dumps(job)))
