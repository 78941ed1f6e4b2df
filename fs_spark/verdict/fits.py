"""Run each method on each replicate. A failure is a result, and this is the one place that catches it."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from fs_spark.config import Config, Sampling
from fs_spark.errors import InputError, MethodError, list_problems
from fs_spark.maths.sample import Sample
from fs_spark.maths.seeds import derive_seed, uniform
from fs_spark.methods.base import Method, MethodParams, Selection
from fs_spark.verdict.tasks import RunTasks

_MOST_PARTS = 200
_MOST_CELLS = 3_000_000  # in a replicate; linear methods hold several float copies of it


@dataclass(frozen=True)
class Fit:
    method: str
    replicate: int | None
    rows: int
    seconds: float
    selection: Selection | None
    error: str | None = None


def fit_replicates(sample: Sample, config: Config, run_tasks: RunTasks) -> list[Fit]:
    methods = sorted((each for each in config.voters if each.family != "filter"), key=lambda each: -each.cost)
    count = config.sampling.replicates if sample.part is None else len(np.unique(sample.part))
    if count > _MOST_PARTS:
        raise InputError(f"sampling.column: has {count} values, and the limit is {_MOST_PARTS}; set it as `group`")
    fits = run_tasks(
        [
            partial(_fit, sample, method, config.section(method.name), config.sampling, config.seed, replicate)
            for method in methods
            for replicate in range(count)
        ]
    )
    finished = {fit.method for fit in fits if fit.selection}
    if failed := {fit.method: fit.error for fit in fits if fit.method not in finished}:
        raise MethodError(list_problems([f"{name} failed on every replicate: {why}" for name, why in failed.items()]))
    return fits


def draw_replicate(sample: Sample, sampling: Sampling, seed: int, replicate: int) -> Sample:
    own_seed = derive_seed(seed, "replicate", replicate)
    most_rows = min(sampling.rows, max(_MOST_CELLS // sample.width, sampling.rows // 2))
    if sampling.scheme == "subsample":
        return sample.subsample(own_seed, most_rows, sampling.fraction)
    if sampling.scheme == "bootstrap":
        # Repeats are carried as weights: a row that stood twice would meet itself across a fold, and beat any shadow.
        units, index = np.unique(sample.unit, return_inverse=True)
        repeats = np.random.default_rng(own_seed).multinomial(len(units), np.full(len(units), 1 / len(units)))[index]
        return sample.take(np.flatnonzero(repeats), repeats[repeats > 0]).subsample(own_seed, most_rows)
    if sample.part is None:
        part = (uniform(sample.unit, derive_seed(seed, "partition")) * sampling.replicates).astype(int)
    else:
        part = np.unique(sample.part, return_inverse=True)[1]
    return sample.take(np.flatnonzero(part == replicate)).subsample(own_seed, most_rows)


def _fit(
    pool: Sample, method: Method, params: MethodParams, sampling: Sampling, seed: int, replicate: int, threads: int
) -> Fit:
    sample, start = draw_replicate(pool, sampling, seed, replicate), time.perf_counter()
    try:
        if len(np.unique(sample.target)) < 2:
            raise ValueError("the replicate holds only one value of the target")
        selection = method.select(sample, params, seed=derive_seed(seed, method.name, replicate), threads=threads)
    except Exception as error:
        failure = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        return Fit(method.name, replicate, len(sample), time.perf_counter() - start, None, failure)
    return Fit(method.name, replicate, len(sample), time.perf_counter() - start, selection)
