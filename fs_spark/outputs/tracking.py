"""Log a run to MLflow. It goes through a client of its own, so that the caller's active run is left alone."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from fs_spark.errors import OutputError, SetupError
from fs_spark.outputs.exports import as_json

_LONGEST_PARAMETER = 500  # older servers take no more; config.json has every value whole
_PARAMETERS_AT_ONCE = 100
_FIGURES = ("rows", "training_rows", "features", "selected", "stability", "expected_false_picks")
_TAGS = ("run_id", "input", "input_version", "target", "name", "holdout")


@dataclass(frozen=True)
class Tracker:
    client: Any
    run_id: str  # MLflow's

    @classmethod
    def start(cls, experiment: str) -> Tracker:
        """Create the experiment if need be, and a run in it, which shows that both can be written."""
        with _client() as client:
            from mlflow.exceptions import MlflowException

            if client.get_experiment_by_name(experiment) is None:
                try:
                    client.create_experiment(experiment)
                except MlflowException as error:
                    if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another run was quicker
                        raise
            run = client.create_run(client.get_experiment_by_name(experiment).experiment_id)
        return cls(client, run.info.run_id)

    @classmethod
    def unfinished(cls, run_id: str) -> Tracker | None:
        """An attempt may have died after its tables were stored, and before it had logged them."""
        with _client() as client:
            return None if client.get_run(run_id).info.status == "FINISHED" else cls(client, run_id)

    @contextmanager
    def failing_with_the_block(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with _explained():
                self.client.set_terminated(self.run_id, "FAILED")
            raise

    def check_artifacts(self, config: Mapping[str, Any]) -> None:
        """They go to another store than the run, with rights of its own."""
        with _explained():
            self.client.log_dict(self.run_id, config, "config.json")

    @property
    def link(self) -> str:
        with _explained():
            server, experiment = self.client.tracking_uri, self.client.get_run(self.run_id).info.experiment_id
            if server.startswith("databricks"):
                from mlflow.utils.databricks_utils import get_databricks_host_creds, get_workspace_url

                host = get_workspace_url() or get_databricks_host_creds(server).host
                return f"{host.rstrip('/')}/ml/experiments/{experiment}/runs/{self.run_id}"
        if server.startswith(("http://", "https://")):
            without_login = re.sub(r"(?<=//)[^/]*@", "", server).partition("?")[0].rstrip("/")
            return f"{without_login}/#/experiments/{experiment}/runs/{self.run_id}"
        return f"runs:/{self.run_id}"

    def log(self, tables: Mapping[str, pa.Table], report: str) -> None:
        from mlflow.entities import Metric, Param, RunTag

        run, selection = tables["runs"].to_pylist()[0], tables["selection"].drop(["run_id"]).to_pandas()
        [settings] = pd.json_normalize(json.loads(run["config"]), max_level=1).to_dict("records")
        parameters = [Param(re.sub(r"[^\w.-]", "_", key)[:250], _shown(value)) for key, value in settings.items()]
        parameters = list({each.key: each for each in parameters}.values())
        now = int(time.time() * 1000)
        metrics = [Metric(key, value, now, step) for key, value, step in _metrics(tables) if value is not None]
        tags = [RunTag(f"fs_spark.{key}", _shown(run[key])) for key in _TAGS if run[key] is not None]
        with _explained():
            self.client.log_batch(self.run_id, metrics, tags=[*tags, RunTag("mlflow.runName", run["run_id"])])
            for start in range(0, len(parameters), _PARAMETERS_AT_ONCE):
                self.client.log_batch(self.run_id, params=parameters[start : start + _PARAMETERS_AT_ONCE])
            self.client.log_dict(self.run_id, list(selection.feature[selection.selected]), "selected.json")
            self.client.log_text(self.run_id, selection.to_json(orient="records", indent=1), "selection.json")
            self.client.log_text(self.run_id, as_json(tables), "bins.json")
            self.client.log_text(self.run_id, report, "report.html")
            self.client.set_terminated(self.run_id)


def _metrics(tables: Mapping[str, pa.Table]) -> Iterator[tuple[str, float | None, int]]:
    """A curve's step is the length of its list."""
    run = tables["runs"].to_pylist()[0]
    yield from ((key, run[key], 0) for key in _FIGURES)
    for row in tables["validation"].to_pylist():
        subset, step = row["subset"], row["size"] if row["subset"].endswith("curve") else 0
        yield f"{subset}_{row['metric']}", row["value"], step
        if subset == "selected":
            yield from ((f"selected_{key}", row[key], 0) for key in ("gini", "ks"))


def _shown(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:_LONGEST_PARAMETER]


@contextmanager
def _client() -> Iterator[Any]:
    try:
        from mlflow import MlflowClient
    except ModuleNotFoundError as error:
        raise SetupError('mlflow: it is not installed; install fs-spark with its "mlflow" extra') from error
    with _explained():
        yield MlflowClient()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each of MLflow's stores raises its own library's errors
        raise OutputError(f"mlflow: {' '.join(str(error).split())[:400]}") from error
