"""Special codes are told from amounts by the values alone."""

import numpy as np
import pytest

from fs_spark.stats.codes import find_codes

ROWS = 5000
RANDOM = np.random.default_rng(0)
AMOUNTS = {
    "count": RANDOM.poisson(1.5, ROWS),
    "flag": RANDOM.integers(0, 2, ROWS),
    "days": RANDOM.integers(0, 900, ROWS),
    "income": RANDOM.lognormal(11, 0.6, ROWS).round(),
    "round income": RANDOM.lognormal(11, 0.6, ROWS).round(-3),
    "ratio": RANDOM.random(ROWS),
    "days before": -RANDOM.integers(0, 9000, ROWS),
    "percent": RANDOM.integers(0, 101, ROWS),
    "capped": np.minimum(RANDOM.lognormal(9, 1, ROWS).round(), 40_000),
    "zero or large": RANDOM.integers(50_000, 60_000, ROWS) * (RANDOM.random(ROWS) < 0.5),
    "months late": RANDOM.choice(np.arange(-2, 9), ROWS, p=[0.1, 0.2, 0.5, 0.1, 0.04, *[0.01] * 6]),
    "temperature": RANDOM.normal(12, 4, ROWS).round(),
    "term": RANDOM.choice([12, 24, 36, 360], ROWS),
    "price": RANDOM.choice([49, 99, 199, 499, 999], ROWS),
    "heavy tail": (RANDOM.pareto(0.7, ROWS)).round(),
    "sign": RANDOM.choice([-1, 0, 1], ROWS),
}


@pytest.mark.parametrize("name", AMOUNTS)
def test_amounts_have_no_codes(name):
    assert find_codes(AMOUNTS[name].astype(float)) == ()


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("count", (-9, -8, -7)),
        ("count", (96, 98)),
        ("flag", (99,)),
        ("flag", (-9,)),
        ("days", (-1,)),
        ("days", (999,)),
        ("days", (-999, 9998, 9999)),
        ("income", (99_999,)),
        ("round income", (99_999,)),
        ("income", (-2, -1)),
        ("ratio", (-1,)),
        ("ratio", (999.99,)),
        ("days before", (365_243,)),
        ("temperature", (-999,)),
    ],
)
def test_codes_are_found_unless_declared(name, codes):
    values = AMOUNTS[name].astype(float)
    values[:200] = np.resize(codes, 200)
    assert find_codes(values) == codes
    assert find_codes(values, codes) == ()
