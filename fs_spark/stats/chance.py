"""Tell a weak signal from luck, when many features were tried."""

import numpy as np
from scipy import special

from fs_spark.config import thresholds
from fs_spark.config.thresholds import CLEAR_ALPHA, SIGNAL_ALPHA

_SHARES_OF_MANY = np.linspace(0.05, 0.95, 19)


def null_share(p_values: np.ndarray) -> float:
    """Storey's estimate of the share of features that are noise: half of those have a p-value above 0.5."""
    return min(1.0, 2 * (np.count_nonzero(p_values > 0.5) + 1) / max(len(p_values), 1))


def local_fdr_bar(p_values: np.ndarray, odds: float) -> float:
    """Return the p-value at which a feature of this table has these `odds` of being lucky and not real.

    The clearly real features say nothing of the others, so they are left out. If the p-values of the rest lean
    towards 0, the table is full of weak effects, and one more weak feature is probably real too. If they are
    uniform, it is probably the luckiest of the noise. The share of weak effects is the posterior mean in a
    beta-uniform mixture (Pounds and Morris, 2003), whose prior is nearly all on "hardly any".
    """
    clear, shape, many = CLEAR_ALPHA / len(p_values), thresholds.WEAK_EFFECT_SHAPE, thresholds.MANY_WEAK_EFFECTS_PRIOR
    shares = np.r_[min(thresholds.FEW_WEAK_EFFECTS_SHARE, 2 / len(p_values)), _SHARES_OF_MANY]
    ratios = shape * p_values[p_values > clear, None] ** (shape - 1)
    prior = np.r_[1 - many, np.full(len(_SHARES_OF_MANY), many / len(_SHARES_OF_MANY))]
    share = shares @ special.softmax(np.log(prior) + np.log(1 - shares + shares * ratios).sum(axis=0))
    return float(np.clip((odds * shape * share / (1 - share)) ** (1 / (1 - shape)), clear, 1))


def any_beyond_chance(p_values: np.ndarray) -> bool:
    return bool(p_values.min(initial=1.0) * len(p_values) <= SIGNAL_ALPHA)


def luckiest_gain(features: int, size: int) -> float:
    """Bound, in standard errors, what the best of all lists of this size would gain on pure noise."""
    log_lists = special.gammaln(features + 1) - special.gammaln(size + 1) - special.gammaln(features - size + 1)
    return float(np.sqrt(2 * (log_lists - np.log(SIGNAL_ALPHA))))


def agreement(lists: np.ndarray) -> float | None:
    """Return 1 if all the (lists, features) masks are the same, and 0 if they agree as chance would.

    Nogueira, Sechidis and Brown, "On the Stability of Feature Selection Algorithms", JMLR 18, 2018.
    """
    if len(lists) < 2 or not lists.size:
        return None
    by_chance = lists.mean() * (1 - lists.mean())
    return float(1 - lists.var(axis=0, ddof=1).mean() / by_chance) if by_chance else 1.0
