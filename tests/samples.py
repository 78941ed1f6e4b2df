"""Planted tables, and the Spark-free objects that the maths and the methods take."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fs_spark.stats.rows import Pool, Rows
from fs_spark.stats.sample import encode
from fs_spark.stats.statistics import conclude
from fs_spark.stats.tally import ScanPlan

TASKS = {"binary": 2, "multiclass": 3, "regression": 0}
DRIVERS = {"amount", "grade", "gap"}
FILTERS_ONLY = {"methods": ["correlation", "iv"], "holdout": 0, "vote": {"rule": "majority"}}
QUICK = {"sampling": {"replicates": 1}, "boruta": {"trials": 12}, "boruta_shap": {"trials": 12}}


def coin(random, logit):
    return (random.random(len(logit)) < 1 / (1 + np.exp(-np.asarray(logit)))).astype(int)


def planted(task="binary", rows=1200, seed=0):
    """A number, a category and a number with gaps drive `y`; six columns of the same kinds do not."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)), columns=["amount", "gap", "n1", "n2", "n3", "noise_gap"])
    frame["grade"], frame["noise_level"] = random.choice(list("abcd"), (2, rows))
    frame["noise_flag"] = (random.random(rows) < 0.1).astype(float)
    signal = 1.2 * frame.amount + 1.2 * frame.gap + frame.grade.map({"a": 1.2, "b": -1.2, "c": 1.0, "d": -1.0})
    for name in ("gap", "noise_gap"):
        frame.loc[random.random(rows) < 0.1, name] = np.nan
    latent = signal + random.logistic(size=rows)
    frame["y"] = {"binary": (latent > 0.5).astype(int), "multiclass": np.digitize(latent, [-1, 1])}.get(task, latent)
    return frame


def as_pool(frame, weight=None, unit=None):
    """Return the pool and its features' names. The target is `y`."""
    features, rows = frame.drop(columns="y"), len(frame)
    numbers = list(features.select_dtypes("number"))
    texts = [name for name in features if name not in numbers]
    columns = [pa.array(features[name].fillna(""), pa.string()) for name in texts]
    weight = np.ones(rows) if weight is None else np.asarray(weight, float)
    labels = np.zeros(rows, int), np.zeros(rows, bool), np.ones(rows, int)
    packed = Rows(features[numbers].to_numpy(float), columns, frame.y.to_numpy(float), weight, *labels)
    unit = np.arange(rows) if unit is None else np.asarray(unit)
    return Pool(packed, unit.astype(np.uint64), np.ones(rows)), numbers + texts


def plan_for(pool, classes=2, specials=(), bins=10, **options):
    return ScanPlan.of(pool.rows, [specials] * pool.rows.numbers.shape[1], classes=classes, bins=bins, **options)


def statistics_of(frame, classes=2, weight=None, unit=None, monotonic=False, **options):
    pool, names = as_pool(frame, weight, unit)
    plan = plan_for(pool, classes, **options)
    found = conclude(plan, plan.tally(pool.rows), pool, training_periods=1, monotonic=monotonic)
    return dict(zip(names, found, strict=True))


def sample_of(frame, classes=2, weight=None, unit=None):
    pool, names = as_pool(frame, weight, unit)
    return encode([pool], range(len(names)), plan_for(pool, classes).bins, classes)[0], names


def picks(method, frame, classes=2, weight=None, unit=None, **settings):
    params = method.params(**settings)
    if method.family == "filter":
        statistics = statistics_of(frame, classes, weight, unit)
        names, selection = list(statistics), method.select(list(statistics.values()), params)
    else:
        sample, names = sample_of(frame, classes, weight, unit)
        selection = method.select(sample, params, seed=1, threads=1)
    assert selection.picked.shape == selection.score.shape == (len(names),)
    return {name for name, picked in zip(names, selection.picked, strict=True) if picked}


def bin_rows(result, feature):
    """Return the rows in each of a feature's bins, by label."""
    bins = result.table("bins").query("feature == @feature").sort_values("bin")
    return dict(zip(bins.label, bins["count"], strict=True))


def by_feature(result, table="selection"):
    return result.table(table).set_index("feature")
