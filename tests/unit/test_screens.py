import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from fs_spark.inputs.columns import Target
from fs_spark.selection.leaks import why_leak
from fs_spark.stats.identifiers import why_identifier
from fs_spark.stats.measured import measure
from fs_spark.stats.tally import tally_rows
from tests.samples import as_pool, coin, plan_for

ROWS = 3000


def leaks(frame, classes=2):
    pool, features = as_pool(frame)
    target = Target("y", "binary" if classes else "regression", tuple(map(str, range(classes))))
    plan = plan_for(pool, features, classes)
    measured = measure(features, target, plan, tally_rows(plan, pool), pool, monotonic=False)
    return {name for feature, name in enumerate(features.names) if why_leak(feature, measured)}


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.02])
def test_leaks_of_a_class_are_found_and_strong_features_are_not(rate):
    random = np.random.default_rng(0)
    y, amount = random.random(ROWS) < rate, random.lognormal(size=ROWS)
    leaking = {
        "copy": y * 1,
        "flipped": (y ^ (random.random(ROWS) < 0.01)) * 1,
        "status": np.where(y, "written off", random.choice(["current", "repaid"], ROWS)),
        "score": y + random.normal(0, 0.05, ROWS),
        "recovered": np.where(y & (random.random(ROWS) < 0.6), amount, np.nan),
        "recovered_or_zero": np.where(y & (random.random(ROWS) < 0.6), amount, 0),
        "repaid_after": np.where(y, np.nan, amount),
    }
    honest = {
        "strong": 2.5 * y + random.normal(size=ROWS),
        "often_missing_for_events": np.where(random.random(ROWS) < np.where(y, 0.65, 0.02), np.nan, amount),
        "rare_flag": (y & (random.random(ROWS) < 0.05)) * 1,
        "sparse": np.where(random.random(ROWS) < 0.005, amount, np.nan),
    }
    assert leaks(pd.DataFrame({**leaking, **honest, "y": y})) == set(leaking)


def test_leaks_of_an_amount_are_found():
    random = np.random.default_rng(0)
    y = random.lognormal(size=ROWS)
    frame = pd.DataFrame({"log": np.log(y), "honest": y * random.lognormal(0, 0.3, ROWS), "y": y})
    assert leaks(frame.assign(mended=np.where(random.random(ROWS) < 0.02, 0, y)), 0) == {"log", "mended"}


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_iris, datasets.load_wine])
@pytest.mark.parametrize("seed", range(5))
def test_the_best_columns_of_easy_tables_survive(load, seed):
    frame = load(as_frame=True).frame.rename(columns={"target": "y"}).sample(frac=0.8, random_state=seed)
    assert leaks(frame, frame.y.nunique()) == set()


def test_identifiers_are_told_from_amounts():
    random = np.random.default_rng(0)
    identifiers = {
        "row": np.arange(ROWS),
        "with_gaps": np.cumsum(random.integers(1, 20, ROWS)),
        "in_tens": np.arange(ROWS) * 1000,
        "account": random.integers(10**9, 10**10, ROWS),
        "customer_id": random.integers(0, 300, ROWS),
        "text": [f"C-{number}" for number in range(ROWS)],
    }
    amounts = {
        "income": random.lognormal(11, 1, ROWS).round(),
        "turnover": random.lognormal(20, 2, ROWS).round(),
        "paid": random.integers(0, 5000, ROWS),
        "ratio": random.random(ROWS),
        "product_id": random.integers(0, 8, ROWS),
    }
    pool, features = as_pool(pd.DataFrame({**identifiers, **amounts, "y": coin(random, np.zeros(ROWS))}))
    found = {name for feature, name in enumerate(features.names) if why_identifier(name, pool.column(feature), ROWS)}
    assert found == set(identifiers)
