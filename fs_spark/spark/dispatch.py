"""Run independent Python tasks on the executors, through a pandas UDF."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import pandas as pd
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession

from fs_spark.config.thresholds import WAVE_BYTES
from fs_spark.lots import in_lots
from fs_spark.spark.arrow import MESSAGE_BYTES, PICKLED, collect_pickled, freeze_imports, sendable
from fs_spark.spark.session import is_connect

T = TypeVar("T")
_MOST_CORES = 100_000


class _Bundle(NamedTuple):
    tasks: int
    pickled: bytes


@dataclass(frozen=True)
class SparkTasks:
    spark: SparkSession

    @property
    def wave_bytes(self) -> int:
        return MESSAGE_BYTES if is_connect(self.spark) else WAVE_BYTES

    def __call__(self, bundles: Iterable[Sequence[Callable[[int], T]]]) -> list[T]:
        """A *wave* of bundles is one Spark job. A worker receives only the bundle of the task that it runs."""
        pickled = (_Bundle(len(tasks), cloudpickle.dumps(list(tasks))) for tasks in bundles if tasks)
        results = []
        for wave in in_lots(pickled, lambda bundle: len(bundle.pickled), self.wave_bytes):
            frames = [self._frame(place, bundle) for place, bundle in enumerate(wave)]
            by_place = dict(collect_pickled(reduce(lambda first, second: first.union(second), frames)))
            results += [by_place[place] for place in sorted(by_place)]
        return results

    def on_each_core(self, task: Callable[[int], T]) -> list[T]:
        """Spark gives a range a partition for each core. Spark Connect has no other way to tell their number."""
        return collect_pickled(self.spark.range(_MOST_CORES).mapInPandas(partial(_run_once, task), PICKLED))

    def count_cores(self) -> int:
        return len(self.on_each_core(int))

    def _frame(self, place: int, bundle: _Bundle) -> DataFrame:
        """Give each task a partition of a range: with no shuffle, nothing can merge them, and they start in order."""
        partitions = max(bundle.tasks, 2)  # Spark would run a union of single partitions as one task
        numbers = self.spark.range(0, bundle.tasks, 1, partitions)
        return numbers.mapInPandas(sendable(self.spark, partial(_run, place, bundle.pickled)), PICKLED)


def _run(place: int, pickled: bytes, frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for frame in frames:
        tasks = pickle.loads(pickled)
        for number in frame["id"].tolist():
            yield _payload(((place, number), tasks[number](_threads())))
    freeze_imports()


def _run_once(task: Callable[[int], Any], frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    if list(frames):  # a worker that leaves its input unread is not used again
        yield _payload(task(_threads()))
    freeze_imports()


def _threads() -> int:
    context = TaskContext.get()
    return context.cpus() if context else 1


def _payload(value: Any) -> pd.DataFrame:
    return pd.DataFrame({"payload": [pickle.dumps(value)]})
