"""Planted tables, and the Spark-free objects that the maths and the methods take."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from fs_spark.inputs.columns import Binning, Features
from fs_spark.methods.base import Filter
from fs_spark.stats.codebook import Codebook, Encoder
from fs_spark.stats.plan import plan_scan
from fs_spark.stats.rows import Rows
from fs_spark.stats.statistics import conclude
from fs_spark.stats.tally import tally_rows

TASKS = {"binary": 2, "multiclass": 3, "regression": 0}
DRIVERS = {"amount", "grade", "gap"}
FILTERS_ONLY = {"methods": ["correlation", "iv"], "holdout": 0, "vote": {"rule": "majority"}}
QUICK = {"sampling": {"replicates": 1}, "boruta": {"trials": 12}, "boruta_shap": {"trials": 12}, "vote.folds": 2}
SCORECARD = {
    "model": "scorecard",
    "methods": ["iv", "beta", "rfe"],
    "sampling": {"replicates": 1},
    "rfe": {"step": 0.7},
}
ODD_NAMES = ('=1+1 "a" `b`.c', "select; -- it's\\", "Größe %s {x}", "@SUM(1)")
WORDS = ["Harbour", "HARBOUR", " harbour\t", "Harbour.", "Café", "Cafe\u0301", "\uff23afé", "Straße", "STRASSE"]
WORDS += ["İzmir", "izmir", "ΟΔΟΣ", "οδο\u03c3", "it's", 'a "b", c', "NA", "none", "", "=1+1", "x" * 300, "${x}"]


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


def with_target(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(y=np.random.default_rng(1).random(len(frame)) < 0.3).astype({"y": int})


def dirty_table(random, rows):
    """A column of each type, with values that lie on each other's edges."""

    def gaps(values):
        return pd.Series(values).mask(random.random(rows) < random.choice([0, 0.1, 0.6]))

    def some(values):
        return random.choice(np.array(values, object), rows, p=random.dirichlet(np.full(len(values), 0.7)))

    def amounts():
        return random.normal(0, 10.0 ** random.integers(-3, 7), rows).round(random.integers(0, 18))

    return with_target(
        double=gaps(np.where(random.random(rows) < 0.2, some([np.inf, -np.inf, -0.0, 1 / 3, -999]), amounts())).astype(
            float
        ),
        single=gaps(np.where(random.random(rows) < 0.3, 0.7, amounts())).astype(np.float32),
        thirds=gaps(random.integers(0, 9, rows) / 3 + 0.1),
        whole=gaps(random.integers(-9, random.choice([3, 500, 2**60]), rows)).astype("Int64"),
        money=gaps([Decimal(int(cents)) / 100 for cents in random.integers(0, 5000, rows)]).replace(np.nan, None),
        flag=gaps(random.random(rows) < 0.3).astype("boolean"),
        percent=gaps([f"{share:.1%}" for share in random.random(rows)]),
        words=gaps(some(WORDS)),
        many=gaps(some([form(f"town {number}") for number in range(40) for form in (str.lower, str.upper)])),
        postcode=gaps(some([f"{number:03}" for number in range(30)] + ["1", "2"])),
        code=gaps(some([*range(30), 2.5, 1e-5])).astype(float),
        day=gaps(pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 5, rows), "D")),
    )


def odd_table(seed=0, rows=3000):
    """Four drivers whose names and levels would be code, were they not text."""
    random = np.random.default_rng(seed)
    levels = [*WORDS, "back\\slash\\", "two\nlines", "${env:HOME}", "#N/A", "100%_", "\x1b[0m"]
    number, level, count, flag = (
        random.normal(size=rows),
        random.integers(len(levels), size=rows),
        *random.integers(3, size=(2, rows)),
    )
    risk = number + np.array([len(each.strip(" .\t")) % 3 for each in levels])[level] + count + flag - 3
    number[:200], number[200:400] = -9, np.nan
    columns = (
        number,
        np.take(levels, level).astype(object),
        count / 10,
        np.take(["=A1", "'", "+b"], flag).astype(object),
    )
    return pd.DataFrame(dict(zip(ODD_NAMES, columns, strict=True))).assign(y=coin(random, risk))


def as_rows(frame, **labels):
    """Return the rows and their features. The target is `y`."""
    columns = frame.drop(columns="y")
    numbers = tuple(columns.select_dtypes(["number", "bool"]))
    texts = tuple(name for name in columns if name not in numbers)
    features = Features(numbers, texts, dict.fromkeys(numbers, "double") | dict.fromkeys(texts, "string"))
    cells = pa.array(columns[list(texts)].fillna("").to_numpy(object).ravel(), pa.string())
    return Rows.of(columns[list(numbers)].to_numpy(float), cells, frame.y.to_numpy(float), **labels), features


def as_pool(frame, weight=None, unit=None):
    row_weight = np.ones(len(frame)) if weight is None else np.asarray(weight, float)
    unit = np.arange(len(frame)) if unit is None else np.asarray(unit)
    return as_rows(frame, row_weight=row_weight, unit=unit.astype(np.uint64))


def plan_for(pool, features, classes=2, specials=(), **binning):
    return plan_scan(pool, features, classes, None, Binning(special_values=specials, seek_codes=False, **binning))


def statistics_of(frame, classes=2, weight=None, unit=None, monotonic=False, **options):
    pool, features = as_pool(frame, weight, unit)
    plan = plan_for(pool, features, classes, **options)
    tally = tally_rows(plan, pool)
    statistics = conclude(plan, tally, pool, plan.many_levels.conclude(tally.level_sums), monotonic)
    return dict(zip(features.names, statistics, strict=True))


def sample_of(frame, classes=2, weight=None, unit=None):
    pool, features = as_pool(frame, weight, unit)
    plan = plan_for(pool, features, classes)
    codebook, effects = Codebook.of(pool, plan), plan.many_levels.conclude(tally_rows(plan, pool).level_sums)
    packed = codebook.pack(pool)
    return Encoder.of(packed, codebook, effects).sample(packed), features.names


def picks(method, frame, classes=2, weight=None, unit=None, **settings):
    params = method.params(**settings)
    if isinstance(method, Filter):
        statistics = statistics_of(frame, classes, weight, unit)
        names, selection = list(statistics), method.select(list(statistics.values()), params)
    else:
        sample, names = sample_of(frame, classes, weight, unit)
        selection = method.select(sample, params, seed=1, threads=1)
    assert selection.picked.shape == selection.score.shape == (len(names),)
    return {name for name, picked in zip(names, selection.picked, strict=True) if picked}


def panel(customers=300, months=20):
    """Six columns of noise are constant for each customer, and so is a part of the risk."""
    random, customer = np.random.default_rng(0), np.repeat(np.arange(customers), months)
    frame = pd.DataFrame(random.normal(size=(customers, 6))[customer], columns=list("abcdef"))
    month, real = np.tile(np.arange(months), customers), random.normal(size=len(frame))
    risk = real + 2 * random.normal(size=customers)[customer]
    return frame.assign(customer=customer, month=month, real=real, y=coin(random, risk))


def assert_same_tables(first, second, names, features=None):
    """Compare all but the run's name and its seconds; with `features`, only their rows."""
    for name in names:
        tables = [each.table(name).drop(columns=["run_id", "seconds"], errors="ignore") for each in (first, second)]
        if features is not None:
            tables = [rows[rows.feature.isin(features)].reset_index(drop=True) for rows in tables]
        pd.testing.assert_frame_equal(*tables, rtol=1e-9, obj=name)


def bin_rows(result, feature):
    """Return the rows in each of a feature's bins, by label."""
    bins = result.table("bins").query("feature == @feature").sort_values("bin")
    return dict(zip(bins.label, bins["count"], strict=True))


def by_feature(result, table="selection"):
    return result.table(table).set_index("feature")
