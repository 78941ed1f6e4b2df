"""Tell a weak signal from luck, when many features were tried."""

from __future__ import annotations

import numpy as np
from scipy import special

_GATE_ALPHA = 0.005  # for each of the three tests that can show a table to have any signal
_LEAST_ODDS = 4.0
_MOST_PRIOR = 0.75


def share_of_real(p_values: np.ndarray) -> float:
    """Estimate the share of features with signal, from how few p-values are large (Storey, 2002)."""
    count = len(p_values)
    noise = ((p_values > 0.3).sum() + 1) / 0.7
    # The estimate is rough, so it counts only by as much as it exceeds its own standard error.
    share = max(1 - (noise + np.sqrt(noise / 2)) / count, (p_values < 0.05 / count).mean())
    return float(np.clip(share, 0.5 / (count + 1), _MOST_PRIOR))


def credible(p_values: np.ndarray, real_share: float) -> np.ndarray:
    """Mark the features that are likelier real than lucky, by `_LEAST_ODDS`.

    Where most features are real a weak one probably is too; among hundreds of noise columns it is not. The odds are
    the table's prior odds times the Bayes factor bound of Sellke, Bayarri and Berger (2001).
    """
    p = np.clip(p_values, 1e-300, 1 / np.e)
    return real_share / (1 - real_share) / (-np.e * p * np.log(p)) >= _LEAST_ODDS


def any_beyond_chance(p_values: np.ndarray) -> bool:
    return bool(p_values.min(initial=1.0) * len(p_values) <= _GATE_ALPHA)


def luckiest_gain(features: int, sizes: np.ndarray) -> np.ndarray:
    """Bound, in standard errors, what the best of all lists of each size would gain on pure noise."""
    log_lists = special.gammaln(features + 1) - special.gammaln(sizes + 1) - special.gammaln(features - sizes + 1)
    return np.sqrt(2 * (log_lists - np.log(_GATE_ALPHA)))
