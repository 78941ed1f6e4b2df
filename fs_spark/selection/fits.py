"""Run each sampled method on each replicate. A failure is a result, and this is the one place that catches it."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from fs_spark.config.settings import Replicates
from fs_spark.config.thresholds import MAX_PARTS, REPLICATE_CELLS
from fs_spark.errors import ConfigError, InputError, MethodError, list_problems
from fs_spark.inputs.columns import Ids
from fs_spark.methods import METHODS
from fs_spark.methods.base import Method, MethodParams, Selection
from fs_spark.stats.sample import Sample
from fs_spark.stats.seeds import derive_seed, uniform

T = TypeVar("T")
Setup = tuple[Method, MethodParams]


class RunTasks(Protocol):
    """How the selection hands work to a cluster without knowing of one."""

    def __call__(self, tasks: Sequence[Callable[[int], T]]) -> list[T]:
        """Call each task with the threads that it may use, the first ones first; return the results in order."""


@dataclass(frozen=True, eq=False)
class Fit:
    method: str
    replicate: int
    features: Ids  # those that the selection's arrays and details stand for
    rows: int
    seconds: float
    selection: Selection | None
    error: str | None


def check_methods(voters: Mapping[str, MethodParams], classes: int, width: int) -> None:
    if problems := [f"{name}.{fault}" for name, params in voters.items() for fault in params.problems(classes, width)]:
        raise ConfigError(list_problems(problems))


def sampled_methods(voters: Mapping[str, MethodParams]) -> list[Setup]:
    """The slowest come first."""
    setups = [(method, params) for name, params in voters.items() if isinstance(method := METHODS[name], Method)]
    return sorted(setups, key=lambda setup: -setup[0].cost)


def fit_methods(
    setups: Sequence[Setup], pool: Sample, modelled: Ids, settings: Replicates, seed: int, run_tasks: RunTasks
) -> list[list[Fit]]:
    """Return each method's fits."""
    count = settings.replicates if settings.column is None else len(np.unique(pool.part))
    if count > MAX_PARTS:
        raise InputError(f"sampling.column: has {count} values, and the limit is {MAX_PARTS}; set it as `group`")
    fit = partial(_fit, pool.select(modelled), settings, seed)
    fits = run_tasks([partial(fit, *setup, replicate) for setup in setups for replicate in range(count)])
    by_method = [fits[start : start + count] for start in range(0, len(fits), count)]
    failed = [own[-1] for own in by_method if all(each.error for each in own)]
    if failed:
        raise MethodError(list_problems([f"{each.method} failed on every replicate: {each.error}" for each in failed]))
    return by_method


def draw_replicate(sample: Sample, settings: Replicates, seed: int, replicate: int) -> Sample:
    own_seed = derive_seed(seed, "replicate", replicate)
    most_rows = min(settings.rows, max(REPLICATE_CELLS // sample.width, settings.rows // 2))
    if settings.scheme == "subsample":
        return sample.subsample(own_seed, most_rows, settings.fraction)
    if settings.scheme == "bootstrap":
        # Repeats are carried as weights: a row that stood twice would meet itself across a fold, and beat any shadow.
        units, index = np.unique(sample.unit, return_inverse=True)
        repeats = np.random.default_rng(own_seed).multinomial(len(units), np.full(len(units), 1 / len(units)))[index]
        return sample.take(np.flatnonzero(repeats), repeats[repeats > 0]).subsample(own_seed, most_rows)
    if settings.column is None:
        part = (uniform(sample.unit, derive_seed(seed, "partition")) * settings.replicates).astype(int)
    else:
        part = np.unique(sample.part, return_inverse=True)[1]
    return sample.take(np.flatnonzero(part == replicate)).subsample(own_seed, most_rows)


def _fit(
    pool: Sample, settings: Replicates, seed: int, method: Method, params: MethodParams, replicate: int, threads: int
) -> Fit:
    sample, start = draw_replicate(pool, settings, seed, replicate), time.perf_counter()
    selection, failure = None, None
    try:
        if len(np.unique(sample.target)) < 2:
            raise ValueError("the replicate holds only one value of the target")
        selection = method.select(sample, params, seed=derive_seed(seed, method.name, replicate), threads=threads)
    except Exception as error:
        failure = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    return Fit(method.name, replicate, sample.features, len(sample), time.perf_counter() - start, selection, failure)
