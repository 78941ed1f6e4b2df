"""Is the scorecard as good as optbinning's? Each is scored by its own coefficients, on rows that neither was given.

python -m benchmarks.scorecard --data FOLDER
"""

import argparse
import time
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fs_spark
from benchmarks import tables
from fs_spark.spark.session import get_session

SPLITS = (0, 1, 2)
SIX = {"heloc": tables.HELOC, "lending_club": tables.LENDING_CLUB}
SIX |= {name: tables.PUBLIC[name] for name in ("german", "hmeq", "taiwan", "telco")}
# Known only after the outcome, set by the lender, or geography and employers.
NOT_ON_THE_APPLICATION = (
    "total_pymnt|total_rec_|.*recover|last_|.*settlement|funded_|grade|sub_grade|int_rate|installment"
    "|zip_code|addr_state|emp_title"
)
HELOC_CODES = [-9, -8, -7]


def splits(name, frame):
    """Lending Club's last three months are the test; the others' is a random 30%."""
    if name != "lending_club":
        event = "Bad" if name == "heloc" else frame.y.value_counts().idxmin()
        return [tables.split(frame.assign(y=(frame.y == event).astype(int)), seed) for seed in SPLITS]
    months = pd.to_datetime(frame.issue_d)
    is_late = months >= sorted(months.unique())[-3]
    frame = frame.drop(columns=["issue_d", "earliest_cr_line"])
    frame = frame.loc[:, ~frame.columns.str.match(NOT_ON_THE_APPLICATION)]
    return [(frame[~is_late], frame[is_late])]


def ours(training, testing, codes):
    result = fs_spark.select_features(training, target="y", model="scorecard", holdout=0, special_values=codes)
    terms = result.table("coefficients").dropna(subset="feature").set_index("feature").coefficient
    bins = result.table("bins").query("feature in @result.selected")
    smallest = bins[~bins.kind.isin(["missing", "special"])]["count"].min() / len(training)
    return result.transform(testing, woe=True)[terms.index] @ terms, len(terms), int((terms <= 0).sum()), smallest


def optbinning(training, testing, codes, own_woe):
    """Monotone bins of 5%, and the top 15 by IV. Its `Scorecard` gives missing values and codes WoE 0 by default."""
    from optbinning import BinningProcess

    names = list(training.columns.drop("y"))
    numbers = training[names].select_dtypes("number").columns
    process = BinningProcess(
        names,
        min_bin_size=0.05,
        special_codes=({str(code): [code] for code in codes} if own_woe else codes) or None,
        selection_criteria={"iv": {"strategy": "highest", "top": min(15, len(names))}},
        binning_fit_params={name: {"monotonic_trend": "auto_asc_desc"} for name in numbers},
    ).fit(training[names], training.y)

    def encoded(rows):
        woe = "empirical" if own_woe else 0
        return -process.transform(rows[names], metric_missing=woe, metric_special=woe)

    model = LogisticRegression(C=1e6, max_iter=1000).fit(encoded(training), training.y)
    bins = [process.get_binned_variable(name).binning_table for name in process.get_support(names=True)]
    smallest = min(each.build()["Count (%)"].iloc[: -2 - max(len(codes) * own_woe, 1)].min() for each in bins)
    return model.decision_function(encoded(testing)), model.coef_.size, int((model.coef_ < 0).sum()), smallest


def compare(named_tables, folder, selectors):
    rows = []
    for name, table in named_tables.items():
        for training, testing in splits(name, table.load(folder)):
            for label, selector in selectors.items():
                scores, *facts = selector(training, testing, HELOC_CODES if name == "heloc" else [])
                rows.append((name, label, 2 * roc_auc_score(testing.y, scores) - 1, *facts))
    columns = {"Gini": "mean", "features": "mean", "wrong signs": "mean", "smallest bin": "min"}
    by_table = pd.DataFrame(rows, columns=["table", "by", *columns]).groupby(["table", "by"], sort=False).agg(columns)
    print(by_table.round(4).to_string(), by_table.groupby("by").agg(columns).round(4).to_string(), sep="\n", flush=True)


def refining(folder):
    def timed(work, *arguments, **settings):
        start = time.perf_counter()
        return work(*arguments, **settings), time.perf_counter() - start

    frame = tables.HELOC.load(folder)
    fs_spark.select_features(frame, target="y", model="scorecard")
    result, whole = timed(fs_spark.select_features, frame, target="y", model="scorecard")
    changes = {"binning": {"cuts": {"ExternalRiskEstimate": [65, 72.5, 80]}}, "exclude": result.selected[-1:]}
    for key, value in changes.items():
        refined, seconds = timed(result.refine, **{key: value})
        changed = result.compare(refined).changes[["change", "feature"]].to_numpy().tolist()
        print(f"A change of {key}: {seconds:.1f} s, {seconds / whole:.2f} of a warm run of {whole:.1f} s; {changed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--only", nargs="+", choices=("six", "fresh", "refine"), default=("six", "fresh", "refine"))
    options = parser.parse_args()
    tables.WORK.mkdir(exist_ok=True)
    get_session(log=tables.WORK / "spark.log")
    rivals = {"optbinning": partial(optbinning, own_woe=False), "with own WoE": partial(optbinning, own_woe=True)}
    for part, named_tables in (("six", SIX), ("fresh", tables.FRESH)):
        if part in options.only:
            compare(named_tables, options.data, {"fs-spark": ours, **rivals})
    if "refine" in options.only:
        refining(options.data)
