"""Hand work on samples to a cluster, without knowing of one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Protocol, TypeVar

from fs_spark.stats.sample import Sample

T = TypeVar("T")
Job = Callable[[Sample, int, int], T]  # of a sample, its number and the threads that it may use
_BATCH = 12
_WAVE_BYTES = 96 * 2**20  # every task of a wave receives all of its samples, and Spark Connect sends up to 128 MB


class RunTasks(Protocol):
    def __call__(self, tasks: Sequence[Callable[[int], T]]) -> list[T]:
        """Call each task with the threads that it may use, the first ones first; return the results in order."""


def run_on_samples(jobs: Sequence[Job[T]], samples: Iterable[Sample], run_tasks: RunTasks) -> list[list[T]]:
    """Run each job on each sample as a task of its own, and return the results by job."""
    results: list[list[T]] = [[] for _ in jobs]
    for wave in _waves(samples):
        finished = iter(run_tasks([partial(job, sample, number) for job in jobs for number, sample in wave]))
        for own in results:
            own += [next(finished) for _ in wave]
    return results


def run_in_batches(calls: Mapping[int, Callable[[], T]], run_tasks: RunTasks) -> dict[int, T]:
    """For calls too short to be a task each."""
    listed = list(calls.values())
    tasks = [partial(_call_all, listed[start : start + _BATCH]) for start in range(0, len(listed), _BATCH)]
    return dict(zip(calls, chain.from_iterable(run_tasks(tasks) if tasks else ()), strict=True))


def samples_in_a_wave(sample_bytes: float) -> int:
    return max(1, int(_WAVE_BYTES // sample_bytes))


def _call_all(calls: Sequence[Callable[[], T]], _threads: int) -> list[T]:
    return [call() for call in calls]


def _waves(samples: Iterable[Sample]) -> Iterator[list[tuple[int, Sample]]]:
    wave: list[tuple[int, Sample]] = []
    for number, sample in enumerate(samples):
        if wave and sample.bytes + sum(each.bytes for _, each in wave) > _WAVE_BYTES:
            yield wave
            wave = []
        wave.append((number, sample))
    yield wave
