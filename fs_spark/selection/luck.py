"""What may be luck on a list, and what is relevant beside it, for either model."""

from typing import NamedTuple

import numpy as np

from fs_spark.config.thresholds import RELEVANT_ODDS
from fs_spark.selection.candidates import ids_of
from fs_spark.selection.nomination import Field, Nomination


class Luck(NamedTuple):
    decoys: np.ndarray  # the importances of those that reach the list
    as_lucky: np.ndarray  # by feature: the chance that any decoy has so small a p-value
    noise: float  # the share of the features that are no better than their decoys


def limit_false_picks(
    listed: np.ndarray, doubtful: np.ndarray, importance: np.ndarray, luck: Luck, rate: float
) -> tuple[np.ndarray, float]:
    """Drop the least of the doubtful until few enough decoys get as far. Mark them, and count the false picks left."""
    unproven, decoys = np.zeros(len(listed), bool), luck.decoys
    left = sorted(ids_of(doubtful), key=importance.__getitem__)
    while left:
        # One set of decoys cannot count less than one. There the p-values say how often one would get as far.
        expected = min(len(left), luck.noise * max(len(decoys), luck.as_lucky[left].max()))
        if expected <= rate * (listed & ~unproven).sum():
            return unproven, float(expected)
        unproven[left.pop(0)] = True
        decoys = decoys[decoys >= importance[left].min(initial=np.inf)]
    return unproven, 0.0


def find_relevant(chosen: np.ndarray, field: Field, nomination: Nomination) -> np.ndarray:
    significance = field.significance
    real = significance.p_values <= significance.bar(RELEVANT_ODDS)
    # Boruta confirms the luckiest noise now and then, and more often among those that a first cut picked for luck.
    confirmed = nomination.confirmed & (real | (len(field.modelled) == len(significance.tested)))
    relevant = chosen | confirmed | (nomination.proposed & real)
    return relevant | relevant[nomination.leader]
