"""fs-spark as a stage of a Spark ML `Pipeline`, on classic Spark."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from fs_spark.api import select_features
from fs_spark.outputs.apply_spark import apply_to_spark
from fs_spark.outputs.encoding import Encoding
from fs_spark.result import Result


def _text_param(name: str, description: str) -> Param[str]:
    return Param(Params._dummy(), name, description, TypeConverters.toString)


class FeatureSelector(Estimator["FeatureSelectorModel"], DefaultParamsReadable, DefaultParamsWritable):
    """Takes the settings of `select_features`; with `woe`, its model encodes the features that it keeps."""

    settings = _text_param("settings", "The settings of select_features, as JSON.")
    woe: Param[bool] = Param(Params._dummy(), "woe", "Replace values by their WoE.", TypeConverters.toBoolean)

    def __init__(self, *, woe: bool = False, **settings: Any) -> None:
        super().__init__()
        self._set(woe=woe, settings=json.dumps(settings))

    def _fit(self, dataset: DataFrame) -> FeatureSelectorModel:
        settings = json.loads(self.getOrDefault(self.settings))
        result = select_features(dataset, **settings)
        encodings = result.encodings() if self.getOrDefault(self.woe) else {}
        read_as = {name: asdict(encoding) for name, encoding in encodings.items()}
        bins = {name: fields.pop("bins") for name, fields in read_as.items()}
        roles = (result.config[key] for key in ("target", "weight", "group", "time", "split"))
        passed = [*filter(None, roles), *result.config["exclude"], *result.config["protected"]]
        model = FeatureSelectorModel()
        model._set(plan=json.dumps({"selected": result.selected, "bins": bins, "read_as": read_as, "passed": passed}))
        model.result = result
        return model


class FeatureSelectorModel(Model, DefaultParamsReadable, DefaultParamsWritable):
    """Keeps the selected columns, and passes on the excluded and protected ones, and those in a role."""

    plan = _text_param("plan", "The selected features and their bins, as JSON.")
    result: Result | None = None  # of the fit; a model that was loaded has none

    @property
    def selected(self) -> list[str]:
        return list(json.loads(self.getOrDefault(self.plan))["selected"])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        plan = json.loads(self.getOrDefault(self.plan))
        passed = [name for name in dataset.columns if name in plan["passed"]]
        read_as = plan.get("read_as", {})
        encodings = {name: Encoding(bins, **read_as.get(name, {})) for name, bins in plan["bins"].items()}
        return apply_to_spark(dataset, plan["selected"], encodings, passed)
