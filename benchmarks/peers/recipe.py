"""The notebook recipe's eight methods on the stock packages, on every core. Arguments: the Taiwan CSV, its target."""

import json
import sys
import time

import numpy as np
import pandas as pd
from boruta import BorutaPy
from BorutaShap import BorutaShap
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

frame = pd.read_csv(sys.argv[1]).drop(columns="ID")
x, y = frame.drop(columns=sys.argv[2]), frame[sys.argv[2]]
scaled = (x - x.mean()) / x.std()


def information_value(column):
    shares = pd.crosstab(pd.qcut(column, 10, duplicates="drop"), y, normalize="columns")
    return ((shares[1] - shares[0]) * np.log(shares[1] / shares[0])).sum()


STEPS = {
    "correlation": lambda: x.corrwith(y),
    "iv": lambda: x.apply(information_value),
    "beta": lambda: LogisticRegression().fit(scaled, y),
    "lasso": lambda: LogisticRegression(penalty="l1", solver="liblinear", C=0.01).fit(scaled, y),
    "rfe": lambda: RFECV(XGBClassifier(), step=2, cv=5, scoring="f1").fit(x, y),
    "sfs": lambda: SequentialFeatureSelector(LogisticRegression(), 10, forward=False, cv=0, n_jobs=-1).fit(scaled, y),
    "boruta": lambda: BorutaPy(XGBClassifier(max_depth=7), "auto", max_iter=11, random_state=0).fit(x.values, y.values),
    "boruta_shap": lambda: BorutaShap(XGBClassifier(max_depth=7), "shap").fit(x, y, n_trials=10, verbose=False),
}
seconds = {}
for name, step in STEPS.items():
    start = time.perf_counter()
    step()
    seconds[name] = time.perf_counter() - start
print("\n" + json.dumps(seconds))
