"""The BorutaShap package. Arguments: a CSV of numbers with a binary target in `y`, the trials, and the trees' depth."""

import json
import sys
import time

import pandas as pd
from BorutaShap import BorutaShap
from xgboost import XGBClassifier

frame, trials, depth = pd.read_csv(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
selector = BorutaShap(XGBClassifier(max_depth=depth, n_jobs=1), importance_measure="shap", classification=True)
start = time.perf_counter()
selector.fit(frame.drop(columns="y"), frame["y"], n_trials=trials, random_state=0, verbose=False)
result = {"seconds": time.perf_counter() - start, "accepted": selector.accepted, "rejected": selector.rejected}
print("\n" + json.dumps(result))
