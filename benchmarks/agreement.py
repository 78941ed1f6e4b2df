"""Does `boruta_shap` agree with the BorutaShap package on planted data? Exits with 1 if not.

python -m benchmarks.agreement
"""

import sys

import numpy as np
import pandas as pd

import fs_spark
from benchmarks.environments import run_peer
from benchmarks.tables import WORK
from fs_spark.spark.session import get_session

TRIALS = 30


def planted(seed, rows=2_000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 20)), columns=[f"x{number}" for number in range(20)])
    risk = 1.2 * frame.x0 - frame.x1 + frame.x2**2 + 2 * (frame.x3 > 0.5) + 1.5 * frame.x0 * frame.x4 - 1.5
    return frame.assign(y=(random.random(rows) < 1 / (1 + np.exp(-risk))).astype(int)), {f"x{n}" for n in range(5)}


def agrees(seed):
    """Both must confirm every driver, and we nothing more than the package, which confirms some noise too."""
    frame, drivers = planted(seed)
    frame.to_csv(WORK / "agreement.csv", index=False)
    package = run_peer("borutashap", "borutashap_fit.py", WORK / "agreement.csv", TRIALS, 4)
    settings = {
        "methods": ["boruta_shap"],
        "boruta_shap": {"trials": TRIALS},
        "holdout": 0,
        "vote": {"rule": "majority"},
    }
    ours, theirs = set(fs_spark.select_features(frame, target="y", **settings).selected), set(package["accepted"])
    print(f"Table {seed}: fs-spark {sorted(ours)}, BorutaShap {sorted(theirs)}")
    return drivers <= ours <= theirs


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    get_session(log=WORK / "spark.log", brief=True)
    verdicts = [agrees(seed) for seed in range(3)]
    sys.exit(0 if all(verdicts) else 1)
