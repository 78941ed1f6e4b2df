"""A real tracking server, with its own database and store of artifacts."""

import json
import urllib.request

import mlflow
import pytest

import fs_spark
from fs_spark.outputs.tracking import Tracker
from tests.e2e.conftest import BIN, free_port
from tests.platforms.conftest import from_pypi, serving
from tests.samples import SCORECARD, planted


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port, site = tmp_path_factory.mktemp("mlflow"), free_port(), from_pypi(f"mlflow=={mlflow.__version__}")
    command = [BIN / "python", "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (
        serving(
            [*command, "--backend-store-uri", "sqlite:///runs.db"], port, folder / "log", PYTHONPATH=str(site), **quiet
        ),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("MLFLOW_TRACKING_URI", f"http://modeller:hunter2@127.0.0.1:{port}")
        yield f"http://127.0.0.1:{port}"


def test_settings_scores_list_and_report_are_logged_and_runs_holds_the_link(spark, server, tmp_path):
    frame, settings = planted().assign(api_token="hunter2"), SCORECARD | {"filter": "api_token = 'hunter2'"}
    with mlflow.start_run() as own:
        result = fs_spark.select_features(frame, "y", mlflow="credit risk", output=tmp_path / "out", **settings)
        assert mlflow.active_run().info.run_id == own.info.run_id
    client, stored = mlflow.MlflowClient(), fs_spark.load(tmp_path / "out").run
    logged = client.get_run(stored["mlflow_run_id"])
    assert client.get_experiment(logged.info.experiment_id).name == "credit risk"
    assert stored["mlflow_link"] == f"{server}/#/experiments/{logged.info.experiment_id}/runs/{logged.info.run_id}"
    assert urllib.request.urlopen(stored["mlflow_link"]).status == 200
    assert (logged.info.status, logged.info.run_name) == ("FINISHED", result.run_id)
    assert (logged.data.params["model"], logged.data.params["iv.bins"]) == ("scorecard", "10")
    scores = result.table("validation").set_index("subset").loc["selected"]
    assert (logged.data.metrics["selected_auc"], logged.data.metrics["selected_ks"]) == (scores.value, scores.ks)

    files = tmp_path / "artifacts"
    mlflow.artifacts.download_artifacts(run_id=logged.info.run_id, dst_path=str(files))
    assert json.loads((files / "selected.json").read_text()) == result.selected
    assert (files / "report.html").read_text() == result.report()
    assert "hunter2" not in repr(logged.data) + repr(stored) + (files / "config.json").read_text()
    assert result.refine(max_features=2).run["mlflow_link"] is None


def test_a_failed_run_shows_as_failed_and_a_retry_logs_what_its_attempt_could_not(spark, server, tmp_path, monkeypatch):
    settings = {"mlflow": "retries", "output": tmp_path, "run_id": "nightly", **SCORECARD}

    def statuses():
        client = mlflow.MlflowClient()
        return sorted(
            run.info.status for run in client.search_runs([client.get_experiment_by_name("retries").experiment_id])
        )

    with monkeypatch.context() as patch:
        patch.setattr(mlflow.MlflowClient, "log_text", lambda *_: 1 / 0)
        with pytest.raises(fs_spark.NotStoredError, match="mlflow: division by zero"):
            fs_spark.select_features(planted(), "y", **settings)
    assert statuses() == ["FAILED"]
    result = fs_spark.select_features(planted(), "y", **settings)
    assert statuses() == ["FINISHED"]
    assert Tracker.unfinished(result.run["mlflow_run_id"]) is None
