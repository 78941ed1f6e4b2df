"""A time budget becomes amounts of work, which are stored and repeat the run."""

import json

import pytest

from fs_spark.config.loading import load_config
from fs_spark.config.thresholds import WAVE_BYTES
from fs_spark.outputs.schemas import SCHEMAS
from fs_spark.selection.work import Job, amounts_for_budget, amounts_for_table
from tests.samples import DRIVERS, assert_same_tables, planted
from tests.without_spark import Here, decide


def bought(budget, cores=2, wave_bytes=WAVE_BYTES, **settings):
    job, config = Job(800_000, 200, 100, 2, True, cores, wave_bytes), load_config({"target": "y", **settings})
    config = config.with_amounts(amounts_for_budget(config, job, budget))
    return config, job.seconds(config)


def test_a_larger_budget_buys_more_rows_and_replicates_and_is_nearly_spent():
    budgets = [15, 60, 240, 960]
    configs, seconds = zip(*map(bought, budgets), strict=True)
    for amounts in ([each.sampling.rows for each in configs], [each.sampling.replicates for each in configs]):
        assert amounts == sorted(set(amounts))
    assert all(0.7 * budget < each <= budget for budget, each in zip(budgets, seconds, strict=True))


def test_many_cores_get_work_from_a_budget_or_from_a_huge_table():
    few, many = (bought(60, cores)[0].sampling for cores in (2, 400))
    assert many.replicates * many.rows > 10 * few.replicates * few.rows
    config = load_config({"target": "y"})
    assert amounts_for_table(config, 30_000_000) == {}
    assert amounts_for_table(config, 10**9) == {("sampling", "replicates"): 65}


def test_a_budget_buys_less_where_fewer_samples_can_travel_at_once():
    small, large = (bought(60, 400, wave_bytes)[0].sampling for wave_bytes in (WAVE_BYTES // 10, WAVE_BYTES))
    assert small.replicates * small.rows < large.replicates * large.rows


@pytest.mark.parametrize("given", [{"replicates": 3, "rows": 10_000}, {"scheme": "partition"}])
def test_amounts_that_are_given_hold(given):
    config, _ = bought(600, sampling=given)
    assert (config.sampling.replicates, config.sampling.rows) == (3, 10_000)
    assert config.vote.rounds > 3


def test_the_stored_settings_repeat_the_run_on_any_number_of_cores():
    first = decide(planted(), time_budget=1, methods=["iv", "lasso", "rfe"])
    stored = json.loads(first.run["config"])
    assert set(first.selected) == DRIVERS
    assert (stored["sampling"]["replicates"], stored["vote"]["rounds"]) == (1, 1)
    assert_same_tables(decide(planted(), tasks=Here(cores=400), **stored), first, SCHEMAS.keys() - {"runs", "fits"})
