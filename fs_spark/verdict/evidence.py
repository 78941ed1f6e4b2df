"""The evidence rule: nominate generously, let twins give way, trim by cross-validation, and refuse mere luck.

All indices here are those of the modelled features.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from fs_spark.config import Vote
from fs_spark.maths.metrics import Score, headline_score, row_losses
from fs_spark.verdict.judge import CrossValidation

MOST_NOMINEES = 200
_GATE_ALPHA = 0.005  # for each of three tests
_LEAST_ODDS = 4.0
_CURVE_POINTS = 12


@dataclass(frozen=True)
class Trim:
    signal: bool  # the table as a whole is beyond chance
    order: np.ndarray  # the nominees that stood up, most important first
    size: int  # how many of them are selected
    importance: dict[int, float] = field(default_factory=dict)
    curve: list[tuple[int, Score]] = field(default_factory=list)


def credible(p_values: np.ndarray, real_share: float) -> np.ndarray:
    """Mark the features that are likelier real than luck, by `_LEAST_ODDS`.

    Where most features are real a weak one probably is too; among hundreds of noise columns it is not. The odds are
    the table's prior odds times the Bayes factor bound of Sellke, Bayarri and Berger (2001).
    """
    p = np.clip(p_values, 1e-300, 1 / np.e)
    return real_share / (1 - real_share) / (-np.e * p * np.log(p)) >= _LEAST_ODDS


def share_of_real(p_values: np.ndarray) -> float:
    """Estimate the share of features with signal, from how few p-values are large (Storey, 2002)."""
    count = len(p_values)
    noise = ((p_values > 0.3).sum() + 1) / 0.7
    return float(np.clip(max(1 - noise / count, (p_values < 0.05 / count).mean()), 0.5 / (count + 1), 0.9))


def beyond_chance_alone(p_values: np.ndarray) -> bool:
    return bool(p_values.min(initial=1.0) * len(p_values) <= _GATE_ALPHA)


def trim(
    validation: CrossValidation,
    nominees: np.ndarray,
    kept: np.ndarray,
    p_values: np.ndarray,
    real_share: float,
    signal: bool,
    vote: Vote,
    max_features: int | None,
) -> Trim:
    """`nominees` come best first; `kept` marks those that must stay; `signal` is what simpler tests have shown."""
    sample = validation.sample
    gain, error = validation.importances(nominees)
    own_p = special.ndtr(-gain / np.maximum(error, 1e-300))
    stands = kept[nominees] | credible(np.minimum(p_values[nominees], own_p), real_share)
    order = nominees[stands][np.lexsort((-gain[stands], ~kept[nominees][stands]))]

    sizes = _sizes(int(kept.sum()), len(order), max_features)
    predicted = validation.predictions([order[:size] for size in sizes])
    losses = np.array([row_losses(sample, each) for each in predicted])
    gains = np.array([sample.mean_and_error(losses[0] - each) for each in losses])
    # The luckiest of all lists of a size would gain this many standard errors.
    luck = np.sqrt(2 * (_log_choose(sample.searched, sizes) - np.log(_GATE_ALPHA)))
    signal = signal or bool((gains[1:, 0] > luck[1:] * gains[1:, 1]).any())

    explained = max(gains[:, 0].max(), 1e-300)
    allowed = np.flatnonzero((sizes >= max(kept.sum(), 1)) & (sizes <= (max_features or len(order))))
    size = int(kept.sum())
    if signal and len(allowed):
        best = allowed[gains[allowed, 0].argmax()]
        size = next(
            sizes[step]
            for step in allowed
            if sum(sample.mean_and_error(losses[step] - losses[best])) <= vote.tolerance * explained
        )
    importance = dict(zip(nominees.tolist(), (gain / explained).tolist(), strict=True)) if signal else {}
    curve = [(int(size), headline_score(sample, each)) for size, each in zip(sizes[1:], predicted[1:], strict=True)]
    return Trim(signal, order, int(size), importance, curve)


def spaced_sizes(largest: int, points: int) -> np.ndarray:
    """Return about `points` sizes up to `largest`, closer together among the small ones."""
    if largest <= points:
        return np.arange(1, largest + 1)
    return np.unique(np.round(np.geomspace(3, largest + 2, points) - 2).astype(int))


def _sizes(kept: int, largest: int, max_features: int | None) -> np.ndarray:
    sizes = np.r_[0, kept, kept + spaced_sizes(largest - kept, _CURVE_POINTS), min(max_features or 0, largest)]
    return np.unique(sizes)


def _log_choose(total: int, sizes: np.ndarray) -> np.ndarray:
    return special.gammaln(total + 1) - special.gammaln(sizes + 1) - special.gammaln(total - sizes + 1)
