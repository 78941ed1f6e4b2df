"""Tell a weak signal from luck, when many features were tried."""

from __future__ import annotations

import numpy as np
from scipy import special

_GATE_ALPHA = 0.005  # for each of the three tests that can show a table to have any signal
_CLEAR_ALPHA = 0.01
_WEAK_SHAPE = 0.3  # a weak effect's p-value is taken to follow Beta(0.3, 1): below 0.05 two times in five
_PRIOR_OF_MANY = 0.1


def credible_level(p_values: np.ndarray) -> float:
    """Return the p-value below which a feature of this table is likelier real than lucky.

    The clearly real features say nothing of the others, so they are left out. If the p-values of the rest lean
    towards 0, the table is full of weak effects, and one more weak feature is probably real too. If they are
    uniform, it is probably the luckiest of the noise. The share of weak effects is the posterior mean in a
    beta-uniform mixture (Pounds and Morris, 2003), whose prior is nearly all on "hardly any".
    """
    clear = _CLEAR_ALPHA / len(p_values)
    shares = np.r_[min(0.02, 2 / len(p_values)), np.linspace(0.05, 0.95, 19)]
    ratios = _WEAK_SHAPE * p_values[p_values > clear, None] ** (_WEAK_SHAPE - 1)
    prior = np.r_[1 - _PRIOR_OF_MANY, np.full(19, _PRIOR_OF_MANY / 19)]
    share = shares @ special.softmax(np.log(prior) + np.log(1 - shares + shares * ratios).sum(axis=0))
    return float(np.clip((_WEAK_SHAPE * share / (1 - share)) ** (1 / (1 - _WEAK_SHAPE)), clear, 1))


def any_beyond_chance(p_values: np.ndarray) -> bool:
    return bool(p_values.min(initial=1.0) * len(p_values) <= _GATE_ALPHA)


def luckiest_gain(features: int, sizes: np.ndarray) -> np.ndarray:
    """Bound, in standard errors, what the best of all lists of each size would gain on pure noise."""
    log_lists = special.gammaln(features + 1) - special.gammaln(sizes + 1) - special.gammaln(features - sizes + 1)
    return np.sqrt(2 * (log_lists - np.log(_GATE_ALPHA)))
