"""fs-spark as a step of a scikit-learn `Pipeline`. Only `fit` needs Spark."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fs_spark.api import select_features
from fs_spark.errors import ConfigError, InputError
from fs_spark.inputs.columns import free_name


class FeatureSelector(TransformerMixin, BaseEstimator):
    """Keep the columns that `select_features` selects, in the order of the input.

    Parameters
    ----------
    woe
        Replace each value by the WoE of its bin.
    **settings
        Any key of the config. `set_params` reaches into a section with two underscores, as in ``iv__bins``.

    Attributes
    ----------
    result_
        The whole `Result` of the fit.
    """

    def __init__(self, woe: bool = False, **settings: Any) -> None:
        self.woe, self._settings = woe, settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"woe": self.woe, **self._settings}

    def set_params(self, **params: Any) -> FeatureSelector:
        self.woe = params.pop("woe", self.woe)
        self._settings = self._settings | params
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> FeatureSelector:
        """`y` may be left out if the setting `target` names a column of `X`."""
        frame, settings = _as_frame(X), {key.replace("__", "."): value for key, value in self._settings.items()}
        names = list(frame.columns)
        if y is None and "target" not in settings and "config" not in settings:
            raise ConfigError("fit needs y, or the setting `target` to name a column of X")
        for key, values in (("target", y), ("weight", sample_weight)):
            if values is None:
                continue
            if len(values) != len(frame) or np.size(values) != len(frame):
                raise InputError(f"X has {len(frame):,} rows, but the {key} has the shape {np.shape(values)}")
            # A column of X that the settings name is replaced, so that it can never stand as a feature.
            name = settings.setdefault(key, free_name(str(getattr(values, "name", None) or key), list(frame)))
            frame[name] = values.array if isinstance(values, pd.Series) else np.ravel(values)
        self.result_ = select_features(frame, **settings)
        self.n_features_in_, self._names = len(names), names
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = np.array(names, object)
        return self

    def transform(self, X: Any) -> Any:
        """A DataFrame gives a DataFrame, and needs only the selected columns."""
        names = list(self.get_feature_names_out())
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            return self.result_.transform(_as_frame(X), woe=self.woe)[names]
        frame = _as_frame(X)
        if frame.shape[1] != self.n_features_in_:
            raise InputError(f"X has {frame.shape[1]} features, but the selector was fitted on {self.n_features_in_}")
        return self.result_.transform(frame.set_axis(self._names, axis=1), woe=self.woe)[names].to_numpy()

    def get_support(self, indices: bool = False) -> np.ndarray:
        check_is_fitted(self)
        mask = np.isin(self._names, self.result_.selected)
        return np.flatnonzero(mask) if indices else mask

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        support = self.get_support()
        names = np.array(self._names if input_features is None else input_features, object)
        if len(names) != len(support) or (names != getattr(self, "feature_names_in_", names)).any():
            raise ValueError("input_features is not equal to the features that the selector was fitted on")
        return names[support]


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.rename(columns=str)
    if np.ndim(X) != 2 or hasattr(X, "toarray"):
        raise InputError("X must be a DataFrame or a dense array of two dimensions")
    return pd.DataFrame(X).infer_objects().add_prefix("x")
