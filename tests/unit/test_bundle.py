import re

import pytest
from databricks.sdk.service.jobs import JobSettings

from tests.bundle import BUNDLE, arguments_of, job_for
from tests.conftest import ROOT

VARIABLES = {
    "input": "main.risk.loans",
    "target": "defaulted",
    "output": "main.picked",
    "report": "/Volumes/a/b/c/r.html",
}


@pytest.mark.parametrize("target", ["serverless", "job_cluster"])
def test_the_job_survives_a_round_trip_through_the_sdks_model(target):
    job = job_for(target, **VARIABLES)
    assert JobSettings.from_dict(job).as_dict() == job
    assert JobSettings.from_dict(job | {"enviroments": []}).as_dict() == job  # a misspelt key would have been lost


def test_every_reference_in_the_bundle_resolves():
    serverless, cluster = job_for("serverless", **VARIABLES), job_for("job_cluster", **VARIABLES)
    [environment], [task] = serverless["environments"], serverless["tasks"]
    assert task["environment_key"] == environment["environment_key"]
    assert isinstance(environment["spec"]["environment_version"], str)
    assert cluster["tasks"][0]["job_cluster_key"] == cluster["job_clusters"][0]["job_cluster_key"]
    libraries = [each.get("whl") or each["pypi"]["package"] for each in cluster["tasks"][0]["libraries"]]
    assert environment["spec"]["dependencies"] == libraries
    assert [re.split("[>-]", each)[0] for each in libraries] == ["./dist/*.whl", "xgboost", "mlflow"]
    assert set(re.findall(r"\$\{var\.(\w+)\}", (ROOT / "databricks.yml").read_text())) == set(BUNDLE["variables"])
    assert (ROOT / arguments_of(serverless)["config"]).is_file()
