"""Run independent Python tasks on the executors, through a pandas UDF."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import SparkSession

from fs_spark.spark.arrow import PICKLED, collect_pickled, freeze_imports, sendable

T = TypeVar("T")
_MOST_CORES = 100_000


@dataclass(frozen=True)
class SparkTasks:
    spark: SparkSession

    def __call__(self, tasks: Sequence[Callable[[int], T]]) -> list[T]:
        """Give each task a partition of a range: with no shuffle, nothing can merge them, and they start in order.

        The tasks travel as one closure, so a sample that they share is sent once to each executor.
        """
        numbers = self.spark.range(0, len(tasks), 1, len(tasks))
        run = sendable(self.spark, partial(_run, list(tasks)))
        results = dict(collect_pickled(numbers.mapInPandas(run, PICKLED)))
        return [results[number] for number in range(len(tasks))]

    def count_cores(self) -> int:
        """Spark gives a range a partition for each core. Spark Connect has no other way to tell."""
        return self.spark.range(_MOST_CORES).selectExpr("spark_partition_id()").distinct().count()


def _run(tasks: list[Callable[[int], T]], frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    context = TaskContext.get()
    threads = context.cpus() if context else 1
    for frame in frames:
        for number in frame["id"].tolist():
            yield pd.DataFrame({"payload": [pickle.dumps((number, tasks[number](threads)))]})
    freeze_imports()
