"""What the rivals pick. BorutaPy and GrootCV take hours, so their picks are kept between runs."""

import json
import tempfile

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.environments import run_peer
from benchmarks.tables import WORK, is_regression


def for_lightgbm(features):
    typed = features.astype(dict.fromkeys(features.select_dtypes(object), "category"))
    return typed.set_axis(range(features.shape[1]), axis=1)


def fit_lightgbm(matrix, frame):
    kind = lightgbm.LGBMRegressor if is_regression(frame) else lightgbm.LGBMClassifier
    return kind(n_estimators=200, learning_rate=0.05, verbose=-1, n_jobs=1).fit(matrix, frame.y)


def order_by_shap(frame):
    """One LightGBM on all features, and their mean absolute SHAP value on 2,000 rows."""
    features = frame.drop(columns="y")
    matrix = for_lightgbm(features)
    values = fit_lightgbm(matrix, frame).predict(matrix[:2_000], pred_contrib=True)
    sizes = np.abs(values).mean(axis=0).reshape(-1, features.shape[1] + 1)[:, :-1].sum(axis=0)
    return list(features.columns[np.argsort(-sizes)])


def as_numbers(frame):
    """Replace levels, and class labels, by their codes."""
    coded = frame.apply(lambda column: pd.factorize(column, sort=True)[0] if column.dtype == object else column)
    return coded if is_regression(frame) else coded.assign(y=pd.factorize(frame["y"], sort=True)[0])


def fit_borutapy(frame, early_stopping=False):
    """The package's documented set-up: a random forest of depth 7, sized by the package, and 100 trials."""
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    coded = as_numbers(frame)
    features = coded.drop(columns="y")
    forest = RandomForestRegressor(max_features=1 / 3) if is_regression(frame) else RandomForestClassifier()
    selector = BorutaPy(forest.set_params(max_depth=7), "auto", random_state=0, early_stopping=early_stopping)
    selector.fit(features.fillna(features.min() - 1).to_numpy(), coded["y"].to_numpy())
    return list(features.columns[selector.support_])


def fit_grootcv(frame):
    names = list(frame.columns.drop("y"))
    plain = as_numbers(frame).rename(columns={name: f"f{number}" for number, name in enumerate(names)})
    objective = "rmse" if is_regression(frame) else "binary" if frame["y"].nunique() == 2 else "softmax"
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        plain.to_csv(file.name, index=False)
        return [names[int(name[1:])] for name in run_peer("arfs", "grootcv.py", file.name, objective)]


RIVALS = {"borutapy": lambda frame: fit_borutapy(frame, early_stopping=True), "grootcv": fit_grootcv}


def picks(rival, table, seed, frame):
    file = WORK / "rivals" / f"{rival}_{table}_{seed}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(RIVALS[rival](frame)))
    return json.loads(file.read_text())
