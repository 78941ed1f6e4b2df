"""How good are the lists? A fixed LightGBM judges them on rows that no selector was given.

python -m benchmarks.quality --data FOLDER
"""

import argparse
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics

import fs_spark
from benchmarks import rivals, tables
from fs_spark.spark.session import get_session

SPLITS = (0, 1, 2)
CREDIT_AND_CHURN = ["taiwan", "german", "telco", "hmeq", "adult", "bank", "polish"]


def judge(training, testing, features):
    """Return AUC, macro AUC or R^2."""
    if not features:
        return 0.0 if tables.is_regression(training) else 0.5
    both = pd.concat([training, testing])[sorted(features)]
    both = both.astype(dict.fromkeys(both.select_dtypes(object), "category")).set_axis(range(both.shape[1]), axis=1)
    seen, unseen = both[: len(training)], both[len(training) :]
    settings = {"n_estimators": 200, "learning_rate": 0.05, "verbose": -1, "n_jobs": 1}
    if tables.is_regression(training):
        return metrics.r2_score(testing.y, lightgbm.LGBMRegressor(**settings).fit(seen, training.y).predict(unseen))
    predicted = lightgbm.LGBMClassifier(**settings).fit(seen, training.y).predict_proba(unseen)
    return metrics.roc_auc_score(
        testing.y, predicted[:, 1] if predicted.shape[1] == 2 else predicted, multi_class="ovr"
    )


def flagged(result, column):
    selection = result.table("selection")
    return list(selection.feature[selection[column]])


def public(options):
    rows = []
    for name, table in tables.PUBLIC.items():
        frame = table.load(options.data)
        for seed in SPLITS:
            training, testing = tables.split(frame, seed)
            result = fs_spark.select_features(training, target="y")
            lists = {
                "all": list(frame.columns.drop("y")),
                "fs-spark": result.selected,
                "majority": flagged(result, "majority"),
            }
            lists |= {rival: rivals.picks(rival, name, seed, training) for rival in options.rivals}
            for selector, features in lists.items():
                rows.append((name, seed, selector, judge(training, testing, features), len(features)))
            if name == "madelon":
                relevant = set(flagged(result, "relevant"))
                found = len(relevant & tables.MADELON_RELEVANT)
                print(f"Madelon, split {seed}: relevant holds {found} of the 20, and {len(relevant) - found} others")
    scores = pd.DataFrame(rows, columns=["table", "split", "selector", "score", "size"])
    scores.to_csv(tables.WORK / "quality.csv", index=False)
    summarise(scores)


def summarise(scores):
    means = scores.groupby(["table", "selector"], sort=False)[["score", "size"]].mean()
    cells = means.apply(lambda row: f"{row['score']:.3f} ({row['size']:.0f})", axis=1).unstack(sort=False)
    print(f"\nScore (features), mean of {scores.split.nunique()} splits\n{cells.to_string()}")
    score, size = (means[column].unstack(sort=False).loc[CREDIT_AND_CHURN] for column in ("score", "size"))
    lost, share = score.rsub(score["all"], axis=0), size.div(size["all"], axis=0)
    summary = pd.DataFrame({"mean AUC lost": lost.mean(), "most AUC lost": lost.max(), "share kept": share.mean()})
    print(f"\nOver {', '.join(CREDIT_AND_CHURN)}\n{summary.round(4).to_string()}", flush=True)


def noise(options):
    def count_empty(label, frames):
        empty = [not fs_spark.select_features(frame, target="y").selected for frame in frames]
        print(f"{label}: an empty list in {sum(empty)} of {len(empty)} runs", flush=True)

    random = np.random.default_rng(0)
    public_tables = [table.load(options.data) for table in tables.PUBLIC.values()]
    count_empty("Shuffled targets", (frame.assign(y=random.permutation(frame.y)) for frame in public_tables))
    shapes = [(500, 20, 0.5), (2_000, 50, 0.2), (5_000, 30, 0.05), (1_000, 100, 0.3), (300, 10, 0.2)] * 2
    count_empty(
        "Pure noise",
        (
            pd.DataFrame({**tables.noise_columns(random, rows, columns), "y": random.random(rows) < rate})
            for rows, columns, rate in shapes
        ),
    )


def planted(_):
    found = wanted = picked = 0
    for seed, rows in enumerate([5_000, 5_000, 10_000] * 2):
        frame, drivers = tables.planted(rows, seed)
        selected = set(fs_spark.select_features(frame, target="y").selected)
        found, wanted, picked = found + len(selected & drivers), wanted + len(drivers), picked + len(selected)
    print(f"Planted: {found} of {wanted} drivers found; {picked - found} of {picked} picks false", flush=True)


PARTS = {"public": public, "planted": planted, "noise": noise}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rivals", nargs="*", choices=rivals.RIVALS, default=list(rivals.RIVALS))
    arguments = parser.parse_args()
    tables.WORK.mkdir(exist_ok=True)
    get_session(log=tables.WORK / "spark.log")
    for part in arguments.only:
        PARTS[part](arguments)
