"""Whole decisions on a frame of plain numbers and texts, with no JVM: it stands in for Spark's count and read."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fs_spark import pipeline
from fs_spark.config.loading import load_config
from fs_spark.config.thresholds import WAVE_BYTES
from fs_spark.inputs.columns import Features, in_name_order
from fs_spark.inputs.target import Size, infer_target
from fs_spark.outputs.records import tabulate
from fs_spark.result import Result
from fs_spark.spark.arrow import add_up
from fs_spark.spark.census import Census, HoldoutRule
from fs_spark.spark.hashing import collapse, hashed
from fs_spark.spark.table import Table
from fs_spark.stages import Progress, Stages
from fs_spark.stats.periods import cut_periods
from fs_spark.stats.rows import Rows, strata_of
from tests.samples import as_rows


@dataclass(frozen=True, eq=False)
class MemoryReader:
    rows: Rows
    features: Features
    partitions: int

    def read(self, work, size, summed=None):
        partitions = np.array_split(np.arange(len(self.rows)), self.partitions)
        parts = [part for rows in partitions for part in work(map(self.rows.take, np.array_split(rows, 2)))]
        return list(add_up(summed, parts))

    def with_copies_counted(self):
        return replace(self, rows=collapse(hashed(self.rows, self.features)))

    def narrowed(self, numbers):
        return replace(self, rows=replace(self.rows, numbers=self.rows.numbers[:, list(numbers)]))

    def refuse_changes(self):
        pass


@dataclass(frozen=True)
class Here:
    cores: int = 1
    wave_bytes: int = WAVE_BYTES

    def __call__(self, bundles):
        return [task(1) for tasks in bundles for task in tasks]

    def count_cores(self):
        return self.cores


def table_of(frame, config, partitions=3):
    """It knows `weight`, `group`, `sampling.column`, and a `time` of numbers without `group`."""
    values = frame.y.astype(float)
    target, index = infer_target("y", {value: Size(rows, rows) for value, rows in values.value_counts().items()})
    labels, periods, by, share = {}, None, "group" if config.group else "content", config.holdout
    for key, column in (("group", config.group), ("part", config.sampling.column)):
        if column:
            labels[key] = pd.util.hash_array(frame[column].astype(str).to_numpy())
    if config.weight:
        labels["row_weight"] = frame[config.weight].to_numpy(float)
    if config.time:
        labels["time"] = frame[config.time].to_numpy(float)
        periods = cut_periods(*np.unique(labels["time"], return_counts=True), False, share)
        labels["held"], by, share = labels["time"] >= periods.cutoff, "time", periods.holdout_share
    names = in_name_order(set(frame) - {"y", config.weight, config.group, config.time})
    rows, features = as_rows(frame[names].assign(y=values.map(index) if index else values), **labels)

    class_rows = np.bincount(rows.target.astype(int)) if target.classes else np.array([len(rows)])
    rule = HoldoutRule(by if share else "nothing", share, by, 1 - share, share)
    cluster_rows = frame.groupby(config.group).y.transform("size").mean() if config.group else np.inf
    census = Census(target, class_rows, 0, rule, periods, cluster_rows=cluster_rows)
    if config.sampling.column:
        strata = strata_of(rows.target, target.classes)
        trains = {int(part): (rows.part == part) & ~rows.held for part in np.unique(rows.part)}
        by_part = {part: np.bincount(strata[own], minlength=len(class_rows)) for part, own in trains.items()}
        census = replace(census, part_rows=by_part)
    return Table(features, census, MemoryReader(rows, features, partitions))


def decide(frame, partitions=3, tasks=None, **settings):
    config = load_config({"target": "y", **settings})
    table, progress = table_of(frame, config, partitions), Progress()
    decision = pipeline.decide(table, config, Stages(progress), tasks or Here())
    result = Result(tabulate(decision, "here", {}), None, None)
    result.decision, result.seconds = decision, progress.seconds
    return result
