"""Who stands in the vote, and the verdict that a step leaves on each feature that it decides."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fs_spark.inputs.columns import Ids
from fs_spark.methods.base import mask_of


class Verdict(NamedTuple):
    status: str
    reason: str


Verdicts = dict[int, Verdict]  # by feature id


@dataclass(frozen=True)
class Candidates:
    names: tuple[str, ...]  # of all features
    ids: Ids  # those that passed the screens
    kept: Ids  # those that must be selected
    max_features: int | None
    room: int | None  # what that leaves, beside the kept columns that are no features

    def mask(self, ids: Iterable[int]) -> np.ndarray:
        return mask_of(list(ids), len(self.names))

    def best_first(self, *scores: np.ndarray) -> list[int]:
        """Order by the scores, each breaking the ties of the one before; screened features trail, unless kept."""
        descending = [-np.asarray(score, float) for score in scores]
        return np.lexsort((*descending[::-1], ~self.mask({*self.ids, *self.kept}))).tolist()

    def within_room(self, wanted: np.ndarray, *scores: np.ndarray) -> np.ndarray:
        """Mark the kept features, and as many of the best other `wanted` ones as `max_features` leaves room for."""
        return wanted & self.mask(self.best_first(self.mask(self.kept), wanted, *scores)[: self.room])


def ids_of(mask: np.ndarray) -> Ids:
    return tuple(np.flatnonzero(mask).tolist())
