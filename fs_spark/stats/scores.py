"""Scores of predictions. A prediction has a column per response: the value, the event or each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fs_spark.stats.binning import mid_ranks
from fs_spark.stats.sample import Sample

Z_95 = 1.959964
_LEAST_PROBABILITY = 1e-4
_CURVE_POINTS = 7


@dataclass(frozen=True)
class Score:
    metric: str
    value: float
    low: float
    high: float


def row_losses(sample: Sample, predicted: np.ndarray) -> np.ndarray:
    """Return each row's log loss or, for regression, its squared error."""
    if not sample.classes:
        return (sample.target - predicted[:, 0]) ** 2
    own = _class_probabilities(predicted)[np.arange(len(sample)), sample.strata]
    return -np.log(np.clip(own, _LEAST_PROBABILITY, 1))


def baseline(sample: Sample, rows: int) -> np.ndarray:
    """Return what a model of `sample` without features predicts."""
    return np.tile(np.average(sample.responses, axis=0, weights=sample.weight), (rows, 1))


def named_score(scoring: str, sample: Sample, predicted: np.ndarray) -> float:
    """Score by name; higher is always better, so errors are negated."""
    from sklearn import metrics

    weight, truth = sample.weight, sample.target
    if scoring in ("auto", "log_loss"):
        return -float(np.average(row_losses(sample, predicted), weights=weight))
    if scoring in ("auc", "r2"):
        return headline_score(sample, predicted).value
    if scoring == "rmse":
        return -float(np.sqrt(np.average(row_losses(sample, predicted), weights=weight)))
    if scoring == "mae":
        return -float(np.average(np.abs(truth - predicted[:, 0]), weights=weight))
    if scoring == "average_precision":
        scored = [(hits, scores) for hits, scores in zip(sample.responses.T, predicted.T, strict=True) if hits.any()]
        return float(np.mean([metrics.average_precision_score(*each, sample_weight=weight) for each in scored] or 0))
    guess = _class_probabilities(predicted).argmax(axis=1)
    if scoring == "accuracy":
        return float(np.average(guess == truth, weights=weight))
    average = "binary" if sample.classes == 2 else "macro"
    return float(metrics.f1_score(sample.strata, guess, average=average, sample_weight=weight, zero_division=0))


def headline_score(sample: Sample, predicted: np.ndarray) -> Score:
    """Return AUC, its mean over classes, or R^2, with a 95% interval that treats a unit as one observation."""
    weight = sample.population_weight / sample.population_weight.sum()
    if not sample.classes:
        errors = row_losses(sample, predicted)
        spread = (sample.target - weight @ sample.target) ** 2
        if not weight @ spread > 0:
            return Score("r2", np.nan, np.nan, np.nan)
        unexplained = (weight @ errors) / (weight @ spread)
        margin = Z_95 * np.linalg.norm(sample.sum_by_unit(weight * (errors - unexplained * spread))) / (weight @ spread)
        return Score("r2", 1 - unexplained, 1 - unexplained - margin, min(1.0, 1 - unexplained + margin))

    metric = "auc" if sample.classes == 2 else "macro_auc"
    contrasts = zip(sample.responses.T > 0, predicted.T, strict=True)
    parts = [_auc_and_influence(hits, scores, weight) for hits, scores in contrasts if hits.any() and not hits.all()]
    if not parts:
        return Score(metric, np.nan, np.nan, np.nan)
    value = float(np.mean([auc for auc, _ in parts]))
    error = np.linalg.norm(sample.sum_by_unit(np.mean([influence for _, influence in parts], axis=0)))
    if not 1e-9 < value < 1 - 1e-9:
        return Score(metric, value, value, value)
    low, high = special.expit(special.logit(value) + np.array([-1, 1]) * Z_95 * error / (value * (1 - value)))
    return Score(metric, value, float(low), float(high))


def kolmogorov_smirnov(sample: Sample, predicted: np.ndarray) -> float | None:
    """Return the widest gap between the distributions of the events' scores and the others'; for two classes only."""
    hits, weight = sample.target == 1, sample.population_weight
    if sample.classes != 2 or hits.all() or not hits.any():
        return None
    place = np.unique(predicted[:, 0], return_inverse=True)[1]
    gaps = np.bincount(place, weight * hits / (weight @ hits) - weight * ~hits / (weight @ ~hits))
    return float(np.abs(np.cumsum(gaps)).max())


def mean_score(scores: Sequence[Score], independent: int) -> Score:
    """Average the scores of several models, whose rows are worth so many `independent` sets."""
    known = np.array([(each.value, each.low, each.high) for each in scores if not np.isnan(each.value)])
    value, low, high = known.mean(axis=0) if len(known) else (np.nan,) * 3
    narrowing = np.sqrt(independent)
    return Score(scores[0].metric, value, value - (value - low) / narrowing, value + (high - value) / narrowing)


def spaced_sizes(largest: int) -> list[int]:
    """Return the lengths of list that a curve shows, closer together among the short ones."""
    if largest <= _CURVE_POINTS:
        return list(range(1, largest + 1))
    return sorted({round(size) - 3 for size in np.geomspace(4, largest + 3, _CURVE_POINTS).tolist()})


def _auc_and_influence(hits: np.ndarray, scores: np.ndarray, weight: np.ndarray) -> tuple[float, np.ndarray]:
    """DeLong's method, with weights."""
    place = np.unique(scores, return_inverse=True)[1]
    events, others = weight * hits / (weight @ hits), weight * ~hits / (weight @ ~hits)
    others_below = (mid_ranks(np.bincount(place, others)) + 0.5)[place]
    events_above = (0.5 - mid_ranks(np.bincount(place, events)))[place]
    auc = float(events @ others_below)
    return auc, events * (others_below - auc) + others * (events_above - auc)


def _class_probabilities(predicted: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - predicted[:, 0], predicted[:, 0]]) if predicted.shape[1] == 1 else predicted
