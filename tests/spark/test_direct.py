"""Workers that read Parquet for themselves get what Spark would have given them, or leave the reading to Spark."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from pyarrow import parquet
from pyspark.sql import functions

from fs_spark import select_features
from fs_spark.errors import FsSparkError
from fs_spark.maths.xxhash import chances, continue_hashes
from fs_spark.spark import packing
from fs_spark.spark.direct import DirectRead
from fs_spark.spark.stored_columns import stored_numbers
from tests.samples import FILTERS_ONLY, coin

ROWS, PLENTY = 13_000, 10**6
SCANNED = FILTERS_ONLY | {"sampling": {"pool_rows": 2_000}}
RARE = "place % 10 != 0"  # all but the common row
ODD_DOUBLES = np.r_[
    [0.0, -0.0, np.inf, -np.inf, 5e-324, 1.5, np.nan],
    np.array([0xFFF8 << 48, 2**64 - 1], np.uint64).view(float),  # more NaNs
]


def dirty_file(seed):
    random = np.random.default_rng(seed)
    row = np.arange(ROWS)
    repeated = np.select([row % 10 == 0, row % 10 == 1], [0, row + 1], row)  # a common row, and some twice

    def column(values, kind=None):
        return pa.array(values[repeated], kind, mask=(random.random(ROWS) < 0.1)[repeated])

    signal = random.normal(size=ROWS)
    columns = {f"x{number}": column(random.normal(size=ROWS).round(number % 5)) for number in range(20)}
    columns |= {
        "a.b `c`": column(signal),
        "odd": column(random.choice(ODD_DOUBLES, ROWS)),
        "flag": column(random.random(ROWS) < 0.3),
        "single": column(random.normal(size=ROWS).astype(np.float32)),
        "byte": column(random.integers(-128, 128, ROWS), pa.int8()),
        "huge": column(random.integers(-(2**63), 2**63, ROWS)),
        "money": column(random.integers(0, 10**5, ROWS), pa.int32()).cast(pa.decimal128(12, 2)),
        "unsigned": column(random.integers(0, 2**32, ROWS), pa.uint32()),
        "level": column(random.choice([" a", "b", "é"], ROWS)),
        **({"not everywhere": column(random.normal(size=ROWS))} if seed else {}),
    }
    labels = {"y": pa.array(coin(random, signal), mask=row % 97 == 0), "month": row % 12, "place": row}
    labels["customer"] = pa.array(row // 9, mask=row % 31 == 0)
    return pa.table({name: columns[name] for name in sorted(columns, reverse=bool(seed))} | labels)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers") / "loans 100% é#"
    for seed, group_rows in enumerate((ROWS, 4_000)):
        (part := folder / f"year={2020 + seed}").mkdir(parents=True)
        parquet.write_table(dirty_file(seed), part / "rows.parquet", row_group_size=group_rows)
    return folder


@pytest.fixture
def direct_reads(monkeypatch):
    """Treat every table as a large one, and list the reads that the workers do themselves."""
    reads = []

    def record(name, read):
        monkeypatch.setattr(DirectRead, name, lambda *arguments: reads.append(name) or read(*arguments))

    monkeypatch.setattr(packing, "SMALL_TABLE_CELLS", 0)
    record("draw", DirectRead.draw)
    record("map", DirectRead.map)
    return reads


@pytest.fixture
def small_pieces(spark):
    """Split files among tasks, and make batches so short that some have no row drawn."""
    small = {"spark.sql.files.maxPartitionBytes": "500k", "spark.sql.execution.arrow.maxRecordsPerBatch": "30"}
    before = {key: spark.conf.get(key) for key in small}
    for key, value in small.items():
        spark.conf.set(key, value)
    yield
    for key, value in before.items():
        spark.conf.set(key, value)


def test_the_hash_of_doubles_is_sparks(spark):
    columns = np.random.default_rng(0).choice(np.r_[ODD_DOUBLES, np.linspace(-1e9, 1, 9)], (4, 200))
    rows = spark.createDataFrame(list(enumerate(columns.T.tolist())), "seed INT, numbers ARRAY<DOUBLE>")
    before, after = np.array(rows.selectExpr("xxhash64(seed)", "xxhash64(seed, numbers)").collect()).T
    np.testing.assert_array_equal(continue_hashes(before, columns), after)


def test_the_chance_of_longs_and_doubles_is_sparks(spark):
    rows = spark.range(200).selectExpr("xxhash64(id) AS key", "sin(id) AS weight")
    table = rows.selectExpr("*", f"{packing.chance('key', 'weight')} AS chance").toPandas()
    np.testing.assert_array_equal(chances(table.key.to_numpy(), table.weight.to_numpy()), table.chance)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("settings", "reads"),
    [
        ({"filter": f"{RARE} AND customer > 450", "weight": "month"}, ["draw", "map"]),
        ({"filter": RARE, "group": "customer", "task": "regression"}, ["draw", "map"]),
        (
            {
                "filter": RARE,
                "time": "month",
                "sampling": {"pool_rows": 2_000, "scheme": "partition", "column": "year"},
            },
            ["draw", "map"],
        ),
        ({"exclude": ["customer", "month", "place"]}, ["draw"]),
        ({"group": "customer", "time": "month"}, []),
    ],
    ids=["skipped row group", "group", "time", "repeated rows", "group and time"],
)
def test_the_result_is_the_one_that_spark_gives(spark, folder, direct_reads, settings, reads):
    settings = SCANNED | {"holdout": 0.2} | settings
    frame = spark.read.option("mergeSchema", True).parquet(str(folder))
    direct = select_features(folder, target="y", **settings)
    through_spark = select_features(frame.coalesce(3), target="y", **settings)
    assert list(dict.fromkeys(direct_reads)) == reads
    assert direct.selected == ["a.b `c`"]
    for name in ("selection", "statistics", "bins", "correlations", "drift", "validation"):
        pd.testing.assert_frame_equal(
            *(each.table(name).drop(columns="run_id") for each in (direct, through_spark)), rtol=1e-9
        )


def test_a_column_that_was_changed_is_measured_as_changed(spark, folder, direct_reads):
    frame = spark.read.parquet(str(folder)).fillna(-7.0, ["x4"]).withColumn("x9", functions.expr("x9 * 2 + y"))
    statistics = select_features(frame, target="y", **SCANNED).table("statistics").set_index("feature")
    assert "map" in direct_reads
    written = pd.concat(dirty_file(seed).select(["x4", "x9", "x14", "y"]).to_pandas() for seed in (0, 1))
    expected = written.assign(x4=written.x4.fillna(-7), x9=written.x9 * 2 + written.y).dropna(subset="y")
    for name in ("x4", "x9", "x14"):
        assert statistics.correlation[name] == pytest.approx(expected[name].corr(expected.y))
        assert statistics.missing_rate[name] == pytest.approx(expected[name].isna().mean())


def test_a_catalog_table_and_a_column_called_metadata_are_read_by_the_workers(spark, folder, direct_reads):
    spark.read.parquet(str(folder)).write.saveAsTable("readers")
    frame = spark.table("readers").withColumn("_metadata", functions.expr("struct(0L AS row_index)"))
    assert select_features(frame, target="y", **SCANNED).selected == ["a.b `c`"]
    assert "map" in direct_reads
    spark.sql("DROP TABLE readers")


@pytest.mark.usefixtures("spark", "direct_reads")
def test_a_damaged_page_is_an_error(tmp_path):
    table, path = dirty_file(0), tmp_path / "rows.parquet"
    parquet.write_table(table, path, compression="none", write_page_checksum=True)
    page = parquet.read_metadata(path).row_group(0).column(table.column_names.index("x4")).dictionary_page_offset
    with path.open("r+b") as file:
        file.seek(page + 1_000)
        file.write(b"damage")
    with pytest.raises(FsSparkError, match="checksum"):
        select_features(path, target="y", **SCANNED)


@pytest.fixture
def plain(tmp_path):
    parquet.write_table(pa.table({"a": [1.0, 2.0], "b": [3.0, None], "c": [5, 6]}), tmp_path / "rows.parquet")
    return str(tmp_path)


@pytest.mark.parametrize(
    ("change", "stored"),
    [
        (lambda frame: frame.where("a > 1").drop("c"), "ab"),
        (lambda frame: frame.fillna(0, ["b"]), "ac"),
        (lambda frame: frame.toDF("b", "a", "c"), "c"),
        (lambda frame: frame.union(frame), ""),
        (lambda frame: frame.dropDuplicates(["a"]), ""),
        (lambda frame: frame.join(frame.sparkSession.range(1), functions.expr("id = a"), "right"), ""),
        (lambda frame: frame.orderBy("b"), ""),
        (lambda frame: frame.cache().drop("c"), ""),
        (lambda frame: frame.createOrReplaceTempView("plain") or frame.sparkSession.table("plain"), ""),
    ],
    ids=["filtered", "filled", "swapped", "union", "deduplicated", "joined", "sorted", "cached", "view"],
)
def test_only_columns_that_come_straight_from_the_files_are_stored(spark, plain, change, stored):
    frame = change(spark.read.parquet(plain))
    assert stored_numbers(frame, PLENTY) == set(stored)
    spark.catalog.clearCache()


def test_a_schema_or_a_folder_that_overrules_the_file_is_left_to_spark(spark, plain, tmp_path):
    assert stored_numbers(spark.read.schema("A DOUBLE, b DOUBLE, c INT").parquet(plain), PLENTY) == {"b"}
    by_id = spark.read.parquet(plain).schema
    by_id["a"].metadata["parquet.field.id"] = 2
    assert stored_numbers(spark.read.schema(by_id).parquet(plain), PLENTY) == {"b", "c"}
    (tmp_path / "a=9.5").mkdir()
    (tmp_path / "rows.parquet").rename(tmp_path / "a=9.5" / "rows.parquet")
    assert stored_numbers(spark.read.parquet(plain), PLENTY) == {"b", "c"}


def test_other_formats_and_unusual_files_are_left_to_spark(spark, plain, tmp_path_factory, tmp_path):
    frame, other = spark.read.parquet(plain), tmp_path_factory.mktemp("other")
    frame.write.format("delta").save(str(other / "delta"))
    assert not stored_numbers(spark.read.format("delta").load(str(other / "delta")), PLENTY)
    frame.select("*", "_metadata").write.parquet(str(other / "with metadata"))
    assert not stored_numbers(spark.read.parquet(str(other / "with metadata")), PLENTY)
    (tmp_path / "torn.parquet").write_bytes(b"PAR1")
    assert not stored_numbers(spark.read.option("ignoreCorruptFiles", True).schema(frame.schema).parquet(plain), PLENTY)


def test_row_groups_too_short_to_gain_from_or_too_large_to_hold_are_left_to_spark(spark, plain, monkeypatch):
    frame = spark.read.parquet(plain)
    assert stored_numbers(frame, PLENTY) == {"a", "b", "c"}
    assert not stored_numbers(frame, 2)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=100_000))
    assert not stored_numbers(frame, PLENTY)
