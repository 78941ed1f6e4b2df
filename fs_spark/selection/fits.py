"""Run each sampled method on each replicate. A failure is a result, and this is the one place that catches it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fs_spark.config.settings import Replicates
from fs_spark.config.thresholds import REPLICATE_CELLS
from fs_spark.errors import ConfigError, MethodError, list_problems
from fs_spark.inputs.columns import Ids
from fs_spark.methods import METHODS
from fs_spark.methods.base import Method, MethodParams, Selection
from fs_spark.selection.tasks import RunTasks, run_on_samples
from fs_spark.stats.decoys import Decoys
from fs_spark.stats.sample import Sample
from fs_spark.stats.seeds import derive_seed, uniform

Setup = tuple[Method, MethodParams]


@dataclass(frozen=True, eq=False)
class Fit:
    method: str
    replicate: int
    features: Ids  # those that the selection's arrays and details stand for
    rows: int
    seconds: float
    selection: Selection | None
    error: str | None

    @property
    def of_decoys(self) -> bool:
        return self.replicate < 0


def check_methods(voters: Mapping[str, MethodParams], classes: int, width: int) -> None:
    if problems := [f"{name}.{fault}" for name, params in voters.items() for fault in params.problems(classes, width)]:
        raise ConfigError(list_problems(problems))


def sampled_methods(voters: Mapping[str, MethodParams]) -> list[Setup]:
    """The slowest come first."""
    setups = [(method, params) for name, params in voters.items() if isinstance(method := METHODS[name], Method)]
    return sorted(setups, key=lambda setup: -setup[0].cost)


def fit_methods(
    setups: Sequence[Setup],
    decoys: Decoys,
    modelled: Ids,
    shuffled: Ids,
    searched: int,
    settings: Replicates,
    seed: int,
    run_tasks: RunTasks,
) -> list[list[Fit]]:
    """Return each method's fits. The decoys of `shuffled` get one of their own, so that they sway no vote."""
    pool = replace(decoys.pool, searched=searched)
    count = settings.replicates if settings.column is None else len(np.unique(pool.part))

    def samples() -> Iterator[Sample]:
        if shuffled:
            alike = settings.model_copy(update={"scheme": "subsample"}) if settings.scheme == "partition" else settings
            yield decoys.beside(draw_replicate(pool, modelled, alike, seed, count), shuffled)
        yield from (draw_replicate(pool, modelled, settings, seed, replicate) for replicate in range(count))

    jobs = [partial(_fit, *setup, modelled, shuffled, seed) for setup in setups]
    by_method = run_on_samples(jobs, samples(), run_tasks)
    failed = [own[-1] for own in by_method if all(each.error for each in own if not each.of_decoys)]
    if failed:
        raise MethodError(list_problems([f"{each.method} failed on every replicate: {each.error}" for each in failed]))
    return by_method


def replicate_rows(most: int, width: int) -> int:
    return min(most, max(REPLICATE_CELLS // width, most // 2))


def draw_replicate(pool: Sample, features: Ids, settings: Replicates, seed: int, replicate: int) -> Sample:
    own_seed = derive_seed(seed, "replicate", replicate)
    most_rows = replicate_rows(settings.rows, len(features))
    if settings.scheme == "subsample":
        return pool.subsample(own_seed, most_rows, settings.fraction).select(features)
    labels = pool.select(())  # most rows will go, so their codes are not copied yet
    if settings.scheme == "bootstrap":
        # Repeats are carried as weights: a row that stood twice would meet itself across a fold, and beat any shadow.
        units, index = np.unique(pool.unit, return_inverse=True)
        repeats = np.random.default_rng(own_seed).multinomial(len(units), np.full(len(units), 1 / len(units)))[index]
        labels = labels.take(np.flatnonzero(repeats), repeats[repeats > 0])
    elif settings.column is None:
        part = (uniform(pool.unit, derive_seed(seed, "partition")) * settings.replicates).astype(int)
        labels = labels.take(part == replicate)
    else:
        labels = labels.take(pool.part == np.unique(pool.part)[replicate])
    drawn = labels.subsample(own_seed, most_rows)
    return replace(pool.take(drawn.row), population_weight=drawn.population_weight).select(features)


def _fit(
    method: Method,
    params: MethodParams,
    modelled: Ids,
    shuffled: Ids,
    seed: int,
    sample: Sample,
    number: int,
    threads: int,
) -> Fit:
    replicate = number - bool(shuffled)  # the decoys' fit is the longest, and comes first
    start, selection, failure = time.perf_counter(), None, None
    try:
        if len(np.unique(sample.target)) < 2:
            raise ValueError("the replicate holds only one value of the target")
        selection = method.select(sample, params, seed=derive_seed(seed, method.name, replicate), threads=threads)
    except Exception as error:
        failure = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    fit = Fit(method.name, replicate, modelled, len(sample), time.perf_counter() - start, selection, failure)
    if not fit.of_decoys:
        return fit
    # A failure must not make the decoys look unlucky.
    picked = selection.picked[len(modelled) :] if selection else np.ones(len(shuffled), bool)
    return replace(fit, features=shuffled, selection=Selection(picked, np.zeros(len(shuffled))))
