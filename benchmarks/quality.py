"""How good are the lists? A fixed LightGBM judges them on rows that no selector was given.

python -m benchmarks.quality --data FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import fs_spark
from benchmarks import rivals, tables
from benchmarks.generated import weak_drivers, with_target
from fs_spark.methods import METHODS
from fs_spark.spark.session import get_session

SPLITS = (0, 1, 2)
PLANTED_ROWS = [5_000, 5_000, 10_000] * 2
LARGEST = ("madelon", "flights")
CREDIT_AND_CHURN = ["taiwan", "german", "telco", "hmeq", "adult", "bank", "polish"]


def judge(training, testing, features):
    """Return AUC, macro AUC or R^2."""
    if not features:
        return 0.0 if tables.is_regression(training) else 0.5
    matrix = rivals.for_lightgbm(pd.concat([training, testing])[sorted(features)])
    model, unseen = rivals.fit_lightgbm(matrix[: len(training)], training), matrix[len(training) :]
    if tables.is_regression(training):
        return metrics.r2_score(testing.y, model.predict(unseen))
    predicted = model.predict_proba(unseen)
    return metrics.roc_auc_score(
        testing.y, predicted[:, 1] if predicted.shape[1] == 2 else predicted, multi_class="ovr"
    )


def flagged(result, column):
    selection = result.table("selection")
    return list(selection.feature[selection[column]])


def overlap(first, second):
    """The Jaccard index of two lists."""
    return len(set(first) & set(second)) / len({*first, *second}) if first or second else 1.0


def compare(named_tables, summed, options, peers=()):
    rows, overlaps = [], {}
    for name, table in named_tables.items():
        frame = table.load(options.data)
        for seed in SPLITS:
            training, testing = tables.split(frame, seed)
            result = fs_spark.select_features(training, target="y")
            lists = {
                "all": list(frame.columns.drop("y")),
                "fs-spark": result.selected,
                "top-k SHAP": rivals.order_by_shap(training)[: len(result.selected)],
                "majority": flagged(result, "majority"),
            }
            lists |= {rival: rivals.picks(rival, name, seed, training) for rival in peers}
            for selector, features in lists.items():
                rows.append((name, seed, selector, judge(training, testing, features), len(features)))
            if seed == 0:
                overlaps[name] = steadiness(result)
            if name == "madelon":
                relevant = set(flagged(result, "relevant"))
                found = len(relevant & tables.MADELON_RELEVANT)
                print(f"Madelon, split {seed}: relevant holds {found} of the 20, and {len(relevant) - found} others")
    summarise(pd.DataFrame(rows, columns=["table", "split", "selector", "score", "size"]), summed)
    overlaps = pd.DataFrame(overlaps).T
    print(f"\nOverlap\n{pd.concat([overlaps, overlaps.agg(['mean'])]).round(2).to_string()}", flush=True)


def steadiness(result):
    last = result.table().dropna(subset="support").query("status not in ('constant', 'identifier', 'leak')").iloc[-1]
    return {
        "another seed": overlap(result.selected, result.refine(seed=1).selected),
        "without the last": overlap(result.selected, result.refine(exclude=[last.feature]).selected),
        "runs.stability": result.run["stability"],
    }


def summarise(scores, summed):
    means = scores.groupby(["table", "selector"], sort=False)[["score", "size"]].mean()
    cells = means.apply(lambda row: f"{row['score']:.3f} ({row['size']:.0f})", axis=1).unstack(sort=False)
    print(f"\nScore (features), mean of {scores.split.nunique()} splits\n{cells.to_string()}")
    score, size = (means[column].unstack(sort=False).loc[summed] for column in ("score", "size"))
    lost, share = score.rsub(score["all"], axis=0), size.div(size["all"], axis=0)
    summary = pd.DataFrame({"mean AUC lost": lost.mean(), "most AUC lost": lost.max(), "share kept": share.mean()})
    print(f"\nOver {', '.join(summed)}\n{summary.round(4).to_string()}", flush=True)


def public(options):
    compare(tables.PUBLIC, CREDIT_AND_CHURN, options, options.rivals)


def fresh(options):
    compare(tables.FRESH, list(tables.FRESH), options)


def families(options):
    """Give each family's votes no weight, and then all but that family's."""
    rows, names = [], sorted({method.family for method in METHODS.values()})
    voting = {"all": names} | {f"no {name}": set(names) - {name} for name in names} | {name: [name] for name in names}
    frames = {name: tables.PUBLIC[name].load(options.data) for name in [*CREDIT_AND_CHURN, "madelon"]}
    for name, frame in (frames | {"planted": tables.planted(10_000, 0)[0]}).items():
        training, testing = tables.split(frame, 0)
        result = fs_spark.select_features(training, target="y")
        for label, counted in voting.items():
            weights = {method.name: float(method.family in counted) for method in METHODS.values()}
            selected = result.refine(vote={"weights": weights}).selected
            rows.append(
                (
                    name if name not in CREDIT_AND_CHURN else "the seven",
                    label,
                    judge(training, testing, selected),
                    len(selected),
                )
            )
    means = pd.DataFrame(rows, columns=["table", "voting", "AUC", "size"]).groupby(["voting", "table"], sort=False)
    print(f"\nBy the families that vote\n{means.mean().unstack().round(4).to_string()}", flush=True)


def count_false(label, frames):
    """Columns named `noise_...` are known to be false."""
    counts = []
    for frame in frames:
        result = fs_spark.select_features(frame, target="y")
        false = sum(name.startswith("noise_") for name in result.selected)
        counts.append((len(result.selected), false, result.run["expected_false_picks"]))
    picks, false, expected = np.array(counts).T
    print(
        f"{label}, {len(counts)} runs: {false.sum():.0f} of {picks.sum():.0f} picks are false, and "
        f"{expected.sum():.1f} were expected; the worst list is {(false / np.maximum(picks, 1)).max():.0%} false",
        flush=True,
    )


def shuffled(options):
    frames = [table.load(options.data) for name, table in (tables.PUBLIC | tables.FRESH).items() if name not in LARGEST]
    count_false("With shuffled copies", (tables.with_shuffled_copies(frame, 0) for frame in frames))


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
    count_false("Seven planted drivers", (tables.planted(rows, seed)[0] for seed, rows in enumerate(PLANTED_ROWS)))
    randoms = map(np.random.default_rng, range(6))
    count_false("Weak drivers, too few rows", (with_target(*weak_drivers(12_000, each), each) for each in randoms))


PARTS = {part.__name__: part for part in (public, fresh, families, shuffled, planted, noise)}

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
