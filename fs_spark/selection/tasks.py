"""Hand work on samples to a cluster, without knowing of one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Protocol, TypeVar

from fs_spark.lots import in_lots
from fs_spark.stats.sample import Sample

T = TypeVar("T")
Task = Callable[[int], T]  # of the threads that it may use
Job = Callable[[Sample, int, int], T]  # of a sample, its number and those threads
_BATCH = 12
_BUNDLE_BYTES = 16 * 2**20  # each task receives all the samples of its bundle, and Spark plans for each bundle


class RunTasks(Protocol):
    def __call__(self, bundles: Iterable[Sequence[Task[T]]]) -> list[T]:
        """Run the tasks, the first ones first, and return their results in order. Those of a bundle share data."""


class Cluster(RunTasks, Protocol):
    @property
    def wave_bytes(self) -> int:
        """How much data may be on its way to the workers at once."""

    def on_each_core(self, task: Task[T]) -> list[T]: ...

    def count_cores(self) -> int: ...


def run_on_samples(jobs: Sequence[Job[T]], samples: Iterable[Sample], run_tasks: RunTasks) -> list[list[T]]:
    """Run each job on each sample as a task of its own, and return the results by job."""
    owners: list[int] = []

    def bundles() -> Iterator[list[Task[T]]]:
        for lot in in_lots(enumerate(samples), lambda each: each[1].bytes, _BUNDLE_BYTES):
            owners.extend(owner for owner in range(len(jobs)) for _ in lot)
            yield [partial(job, sample, number) for job in jobs for number, sample in lot]

    finished = run_tasks(bundles())
    results: list[list[T]] = [[] for _ in jobs]
    for owner, result in zip(owners, finished, strict=True):
        results[owner].append(result)
    return results


def run_in_batches(calls: Mapping[int, Callable[[], T]], run_tasks: RunTasks) -> dict[int, T]:
    """For calls too short to be a task each."""
    listed = list(calls.values())
    tasks = [partial(_call_all, listed[start : start + _BATCH]) for start in range(0, len(listed), _BATCH)]
    return dict(zip(calls, chain.from_iterable(run_tasks([tasks])), strict=True))


def _call_all(calls: Sequence[Callable[[], T]], _threads: int) -> list[T]:
    return [call() for call in calls]
