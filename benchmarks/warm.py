"""How fast is it where users run it: on Delta, in a session with Spark's default settings, after a first call?

python -m benchmarks.warm
"""

import argparse
import json
import os
import sys

import lightgbm
import pandas as pd
from pyspark.ml.feature import QuantileDiscretizer, VectorAssembler
from pyspark.ml.stat import Correlation
from pyspark.sql import SparkSession, functions

import fs_spark
from benchmarks import generated, long_tables, tables
from benchmarks.speed import MODEL_STAGES, timed
from fs_spark.spark.local import DELTA_SETTINGS, delta_package

FILTERS = {"methods": ["correlation", "iv"], "iv": {"bins": 20}, "holdout": 0, "vote": {"rule": "majority"}}
BUDGETS = (5, 20, 160)


def as_delta(spark, folder):
    copy = folder.with_name(f"{folder.name}_delta")
    spark.read.parquet(str(folder)).write.format("delta").mode("ignore").save(str(copy))
    return spark.read.format("delta").load(str(copy))


def mllib(frame):
    names = frame.columns[:-1]
    Correlation.corr(VectorAssembler(inputCols=frame.columns, outputCol="all").transform(frame), "all").collect()
    binned = [f"{name}_bin" for name in names]
    bins = QuantileDiscretizer(numBuckets=20, inputCols=names, outputCols=binned).fit(frame).transform(frame)
    bins.select("y", functions.posexplode(functions.array(*binned))).groupBy("pos", "col", "y").count().collect()


def second_call(work):
    work()
    return timed(work)


def filters(spark):
    frame = as_delta(spark, tables.big_parquet(1_000_000, 200)[0])
    bare, _ = second_call(lambda: frame.write.format("noop").mode("overwrite").save())
    ours, result = second_call(lambda: fs_spark.select_features(frame, target="y", **FILTERS))
    mllib(spark.read.parquet(frame.inputFiles()[0]))  # one file warms it up
    theirs, _ = timed(lambda: mllib(frame))
    print(f"Filters: {ours:.1f} s {result.run['stage_times']}; a bare scan {bare:.1f} s", flush=True)
    print(f"Filters: MLlib {theirs:.0f} s, {theirs / ours:.1f}x", flush=True)


def one_lightgbm(frame):
    features = frame.drop(columns="y")
    model = lightgbm.LGBMClassifier(n_estimators=250, num_leaves=63, verbose=-1).fit(features, frame.y)
    model.predict(features[:2_000], pred_contrib=True)


def weak(spark):
    folder = long_tables.as_parquet(generated.weak_drivers, 1_000_000, {})
    frame = as_delta(spark, folder)
    fs_spark.select_features(frame, target="y", time_budget=1)
    in_memory = pd.read_parquet(folder)
    theirs, _ = timed(lambda: one_lightgbm(in_memory))
    print(f"One LightGBM: {theirs:.0f} s", flush=True)
    for budget in (None, *BUDGETS):
        ours, result = timed(lambda budget=budget: fs_spark.select_features(frame, target="y", time_budget=budget))
        stages, config = json.loads(result.run["stage_times"]), result.config
        print(
            f"time_budget={budget}: {ours:.0f} s, {theirs / ours:.2f}x; "
            f"models {sum(stages[stage] for stage in MODEL_STAGES):.0f} s; {stages}\n"
            f"  {config['sampling']} {config['vote']}\n{long_tables.judge(result, generated.weak_drivers, {})}",
            flush=True,
        )


PARTS = {"filters": filters, "weak": weak}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parts = parser.parse_args().only
    tables.WORK.mkdir(exist_ok=True)
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {"spark.jars.packages": delta_package(), "spark.driver.memory": "4g"}  # MLlib fails in the default heap
    session = SparkSession.builder.config(map={**DELTA_SETTINGS, **settings}).getOrCreate()
    for part in parts:
        PARTS[part](session)
