"""Settle how many rows and fits the models get, before they start. No clock has a say, so a run can be repeated."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fs_spark.config.settings import Amounts, Config
from fs_spark.config.thresholds import (
    BUDGETED_BAG_CELLS,
    BUDGETED_REPLICATE_CELLS,
    FEWEST_BUDGETED_ROWS,
    HOLDOUT_MODEL_ROWS,
    MOST_SCALED_REPLICATES,
    SHADOWS_KEPT,
    TABLE_ROWS_PER_REPLICATE,
)
from fs_spark.selection.bagging import bag_rows
from fs_spark.selection.fits import replicate_rows, sampled_methods

_SCALES = (2 ** (np.arange(-16, 49) / 8)).tolist()  # of the usual amounts; a step is about a fifth more work
_MOST_REPLICATES, _MOST_ROUNDS = 199, 50
# Seconds of one core: for a task, and for each of its cells. docs/benchmarks.md sets them beside the clock.
_METHOD, _METHOD_CELL = 0.03, 0.2e-6  # times the method's `cost`
_BAG, _BAG_CELL = 0.7, 0.25e-6
_SCORE, _SCORE_CELL = 0.2, 0.32e-6
_TASK = 0.1
_SCORED_LISTS = 9
_NOISE_LASTS = 0.25  # the share of the trees' fits that a noise column stays for


class Tasks(NamedTuple):
    total: float
    longest: float
    at_once: int


@dataclass(frozen=True)
class Job:
    """What is known of the models' work once every row has been tested."""

    pool_rows: int
    width: int
    likely: int  # features that will probably be nominated
    classes: int
    scored: bool  # there is a hold-out
    cores: int
    wave_bytes: int

    def seconds(self, config: Config) -> float:
        stages = [self._fits(config)]
        if config.model == "boosting":
            stages += [self._bags(config)] * (config.vote.rule == "evidence") + [self._scores(config)] * self.scored
        trees_a_round = np.sqrt(2 * self.classes) if self.classes > 2 else 1
        return trees_a_round * sum(max(each.total / min(self.cores, each.at_once), each.longest) for each in stages)

    def describe(self, config: Config) -> str:
        sampling, vote = config.sampling, config.vote
        return (
            f"The time budget buys sampling.replicates={sampling.replicates}, sampling.rows={sampling.rows}, "
            f"vote.rounds={vote.rounds} and vote.rows={vote.rows}: about {self.seconds(config):.0f} s"
        )

    def _fits(self, config: Config) -> Tasks:
        sampling, costs = config.sampling, [method.cost for method, _ in sampled_methods(config.voters)]
        rows = min(replicate_rows(sampling.rows, self.width), self.pool_rows * sampling.fraction)
        lasting = min(self.width, self.likely + SHADOWS_KEPT / 2 + _NOISE_LASTS * self.width)
        each, with_decoys = _METHOD + _METHOD_CELL * rows * lasting, 1.3 * (config.vote.rule == "evidence")
        total = (sampling.replicates + with_decoys) * (each * sum(costs) + _TASK * len(costs))
        at_once = max(len(costs), 1) * self._samples_in_a_wave(rows * self.width)
        return Tasks(total, each * max(costs, default=0) * max(with_decoys, 1), at_once)

    def _bags(self, config: Config) -> Tasks:
        cells = min(bag_rows(config.vote, self.pool_rows, self.likely), self.pool_rows) * self.likely
        each = _TASK + _BAG + _BAG_CELL * cells
        return Tasks(config.vote.rounds * config.vote.folds * each, each, self._samples_in_a_wave(cells))

    def _scores(self, config: Config) -> Tasks:
        rows = min(HOLDOUT_MODEL_ROWS, config.vote.rows or self.pool_rows, self.pool_rows)
        columns = self.width + _SCORED_LISTS / 2 * self.likely
        total = _SCORED_LISTS * (_TASK + _SCORE) + _SCORE_CELL * rows * columns
        return Tasks(total, _SCORE + _SCORE_CELL * rows * self.width, _SCORED_LISTS)

    def _samples_in_a_wave(self, cells: float) -> int:
        return max(1, int(self.wave_bytes // cells))  # a cell is a byte


def amounts_for_table(config: Config, table_rows: int) -> Amounts:
    """A huge table is read by many cores, which then have time for more replicates."""
    replicates = min(table_rows // TABLE_ROWS_PER_REPLICATE, MOST_SCALED_REPLICATES) | 1
    is_more = replicates > config.sampling.replicates and config.sampling.scheme != "partition"
    return {("sampling", "replicates"): replicates} if is_more else {}


def amounts_for_budget(config: Config, job: Job, budget: float) -> Amounts:
    """Rows and fits grow together as far as the budget goes. Then fits alone do, if there are cores to spare."""

    def fits(row_scale: float, fit_scale: float) -> bool:
        return job.seconds(config.with_amounts(_scaled(config, job, row_scale, fit_scale))) <= budget

    row_scale = max((scale for scale in _SCALES if fits(scale, scale)), default=_SCALES[0])
    fit_scale = max((scale for scale in _SCALES if fits(row_scale, scale)), default=_SCALES[0])
    return _scaled(config, job, row_scale, fit_scale)


def _scaled(config: Config, job: Job, row_scale: float, fit_scale: float) -> Amounts:
    def rows(usual: int, most_cells: int) -> int:
        most = max(usual, min(job.pool_rows, most_cells // job.width))
        # Below the usual amounts there are few fits left to spare, so the rows shrink faster.
        return int(round(np.clip(usual * min(row_scale, row_scale**2), FEWEST_BUDGETED_ROWS, most), -2))

    sampling, vote = config.sampling, config.vote
    amounts = {
        ("vote", "rounds"): int(np.clip(round(vote.rounds * fit_scale), 1, _MOST_ROUNDS)),
        ("vote", "rows"): rows(bag_rows(vote, job.pool_rows, job.likely), BUDGETED_BAG_CELLS),
    }
    if sampling.scheme == "partition":  # the pool was drawn for its parts already
        return amounts
    replicates = min(int(sampling.replicates * fit_scale), _MOST_REPLICATES) | 1  # odd, since a tie is no vote
    return amounts | {
        ("sampling", "replicates"): replicates,
        ("sampling", "rows"): rows(sampling.rows, BUDGETED_REPLICATE_CELLS),
    }
