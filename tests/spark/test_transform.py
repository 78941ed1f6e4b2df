"""A row gets the WoE that it trained with, whatever format and type it comes in."""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fs_spark import FsSparkWarning, select_features
from fs_spark.errors import InputError
from fs_spark.inputs.levels import fold
from fs_spark.inputs.values import folded
from fs_spark.ml import FeatureSelector, FeatureSelectorModel
from tests.samples import FILTERS_ONLY, WORDS, bin_rows, coin, dirty_table, with_target

pytestmark = pytest.mark.usefixtures("spark")


def train(data, features, **settings):
    return select_features(data, target="y", keep=list(features), **FILTERS_ONLY | settings)


def assert_reproduces_bins(result, encoded):
    for feature, bins in result.table("bins").groupby("feature"):
        assert encoded[feature].value_counts().to_dict() == bins.groupby("woe")["count"].sum().to_dict(), feature


@pytest.mark.parametrize("form", ["pandas", "csv", "parquet", "delta"])
@settings(max_examples=3)
@given(seed=st.integers(1, 2**32), rows=st.integers(150, 600), pool_rows=st.sampled_from([100, 50_000]))
def test_the_training_rows_reproduce_the_counts_in_bins(spark, tmp_path_factory, form, seed, rows, pool_rows):
    data = frame = dirty_table(np.random.default_rng([seed, len(form)]), rows)
    path, new = tmp_path_factory.mktemp(form) / f"t.{form}", [frame]
    if form == "csv":
        frame.to_csv(data := path, index=False)
        new = [frame.astype({"single": str}), spark.read.csv(str(path), header=True, escape='"')]
    elif form != "pandas":
        frame.to_parquet(data := path.with_suffix(".parquet"), coerce_timestamps="us")
        new.append(spark.read.parquet(str(data)))
        if form == "delta":
            new[-1].write.format("delta").save(str(data := path))
    result = train(data, frame.columns[:-1], categorical=["code", "day", "postcode"], sampling={"pool_rows": pool_rows})
    for each in new:
        encoded = result.transform(each, woe=True)
        assert_reproduces_bins(result, encoded if isinstance(each, pd.DataFrame) else encoded.toPandas())


@settings(max_examples=5)
@given(st.lists(st.text(st.characters(max_codepoint=0x52F, exclude_categories=["Cs"]), max_size=6), min_size=200))
def test_spark_and_arrow_fold_alike(spark, texts):
    texts = [*texts, *WORDS, "2024-01-31 00:00:00", "1.", "co.\n"]
    by_spark = spark.createDataFrame([(text,) for text in texts], "t STRING").selectExpr(folded("t")).collect()
    assert [row[0] for row in by_spark] == fold(pa.array(texts)).to_pylist()


def test_spellings_of_a_level_are_one_level_in_every_format(tmp_path):
    random = np.random.default_rng(0)
    frame = with_target(port=random.choice(["Harbour", "HARBOUR", "Inland"], 600, p=[0.4, 0.3, 0.3]))
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        result = train(tmp_path / name, ["port"])
        assert bin_rows(result, "port") == frame.port.str.title().value_counts().to_dict()
        assert_reproduces_bins(result, result.transform(frame, woe=True))
        assert_reproduces_bins(result, result.transform(frame.assign(port=frame.port.str.lower()), woe=True))
    assert len(bin_rows(train(frame, ["port"], csv={"spellings": "keep"}), "port")) == 3
    genotypes = train(with_target(gene=random.choice(["AA", "Aa", "aa"], 600)), ["gene"])
    assert set(bin_rows(genotypes, "gene")) == {"AA", "Aa", "aa"}


@pytest.fixture(scope="module")
def typed():
    random = np.random.default_rng(0)
    return with_target(
        rate=np.where(random.random(900) < 0.2, 0.7, random.integers(1, 60, 900) / 100),
        tenth=random.choice([0.1, 0.3, 0.7, -999.9], 900),
        code=random.choice([1, 2, 30], 900),
        band=random.choice([0.1, 0.7, 2.0], 900),
        flag=random.random(900) < 0.4,
        switch=random.random(900) < 0.4,
    )


OTHER_TYPES = {
    "text": lambda frame: frame.astype(str),
    "padded": lambda frame: frame.astype(str).map(" {}\u00a0".format).assign(code=frame.code.map("{:03}".format)),
    "double": lambda frame: frame.astype(float),
    "float": lambda frame: frame.astype(np.float32),
    "decimal": lambda frame: frame.astype(float).map(lambda value: Decimal(str(value))),
    "category": lambda frame: frame.astype("category"),
}


@pytest.mark.parametrize("trained_as", ["csv", "double", "float", "text"])
def test_the_same_values_in_another_type_get_the_same_woe(typed, tmp_path, trained_as):
    features, data = typed.drop(columns="y"), tmp_path / "t.csv"
    if trained_as == "csv":
        typed.to_csv(data, index=False)
    else:
        data = OTHER_TYPES[trained_as](features).assign(y=typed.y)
    result = train(data, features, categorical=["code", "band", "switch"], special_values={"tenth": [-999.9]})
    assert bin_rows(result, "tenth")["code -999.9"] == (typed.tenth == -999.9).sum()
    expected = result.transform(features, woe=True)
    assert_reproduces_bins(result, expected)
    for name, change in OTHER_TYPES.items():
        pd.testing.assert_frame_equal(result.transform(change(features), woe=True), expected, obj=name)


def test_a_csv_that_another_reader_read_gets_the_woe_that_it_trained_with(spark, tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "t.csv"
    frame = with_target(
        long=random.normal(size=900) / 100,
        postcode=random.choice(["02134", "00501", "90210", "NA"], 900),
        alley=random.choice(["NA", "paved", "gravel"], 900),
        money=[f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")) for amount in random.lognormal(7, 1, 900)],
        age=random.choice(["unknown", "?", *map(str, range(18, 90))], 900),
    )
    frame.to_csv(path, index=False)
    result = train(path, frame.columns[:-1], csv={"missing": ["unknown"]})
    assert_reproduces_bins(result, result.transform(pd.read_csv(path), woe=True))
    assert_reproduces_bins(result, result.transform(spark.read.csv(str(path), header=True), woe=True).toPandas())


def test_a_declared_code_that_training_never_saw_gets_no_evidence(spark, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 100, 900)}).assign(y=lambda rows: coin(random, 2 - rows.x / 20))
    new = spark.createDataFrame([(-9,), (0,)], "x INT")
    for codes in ([-9], {"x": [-9]}):
        unseen, lowest = train(frame, ["x"], special_values=codes).transform(new, woe=True).toPandas().x
        assert unseen == 0 < lowest
    selector = FeatureSelector(target="y", woe=True, special_values=[-9], **FILTERS_ONLY)
    selector.fit(spark.createDataFrame(frame)).save(str(tmp_path / "model"))
    assert FeatureSelectorModel.load(str(tmp_path / "model")).transform(new).toPandas().x.tolist() == [0, lowest]


def test_values_that_miss_their_bins_are_named(spark):
    random = np.random.default_rng(0)
    frame = with_target(
        term=random.choice(["36", "60"], 900),
        income=np.where(random.random(900) < 0.1, np.nan, random.normal(size=900)),
        age=random.integers(18, 90, 900),
        town=[f"town {number}" for number in random.zipf(1.5, 900)],
    )
    result = train(frame, frame.columns[:-1])
    with warnings.catch_warnings():
        warnings.simplefilter("error", FsSparkWarning)
        result.transform(frame, woe=True)
        result.transform(frame[frame.income.isna()][:1], woe=True)
        result.transform(frame[:0], woe=True)
    changes = {
        "term": (frame.term + " months", "100% of the rows match no bin"),
        "age": (None, "100% of the rows match no bin"),
        "income": (np.nan, "100% of the rows are missing"),
        "town": (frame.town.str.replace("town", "city"), "100% of the rows have a level without a bin"),
    }
    for name, (values, message) in changes.items():
        with pytest.warns(FsSparkWarning, match=f"'{name}'.*{message}"):
            result.transform(frame.assign(**{name: values}), woe=True)
    with pytest.warns(FsSparkWarning, match="'age'.*holds no values"):
        result.transform(spark.createDataFrame(frame).drop("age").selectExpr("*", "NULL AS age"), woe=True)
    with pytest.raises(InputError, match=r"'age' was a number in training.* years"):
        result.transform(frame.assign(age=frame.age.astype(str) + " years"), woe=True)
