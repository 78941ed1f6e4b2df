"""How many independent rows a table is worth, given its weights, its groups and its repeated rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fs_spark.stats.binning import Bins
from fs_spark.stats.rows import Rows

_MOST_BINS = 64  # among more, the largest correlation is mostly chance, so the mean is taken
_NEGLIGIBLE = 1.01


@dataclass(frozen=True, eq=False)
class DesignEffect:
    """The variance of a score test, over what it would be for independent rows of weight 1."""

    least: float  # for a feature that varies freely within each unit
    most: float  # for one that is constant within each
    unit: np.ndarray  # of each row of the sample, from 0
    weight: np.ndarray

    @classmethod
    def of(cls, sample: Rows, strata: np.ndarray, stratum_weight: np.ndarray | None = None) -> DesignEffect:
        """With `stratum_weight`, each weight is first divided by its stratum's."""
        weight = sample.weight if stratum_weight is None else sample.weight / stratum_weight[strata]
        unit = np.unique(sample.unit, return_inverse=True)[1]
        alone = together = plain = 0.0
        for stratum in np.unique(strata):
            residual = (strata == stratum) - np.average(strata == stratum, weights=weight)
            terms = weight * residual
            alone += (terms**2 / sample.inflation / np.where(sample.separate, sample.copies, 1)).sum()
            together += max(0.0, (np.bincount(unit, terms) ** 2).sum() - (terms**2).sum())
            plain += weight @ residual**2
        return cls(alone / plain, (alone + together) / plain, unit, weight) if plain else cls(1.0, 1.0, unit, weight)

    def for_feature(self, bins: Bins, sample: Rows, feature: int) -> float:
        """Moulton's factor: a unit's rows repeat each other only as far as they also share the feature's bins."""
        if self.most <= _NEGLIGIBLE * self.least:
            return self.most
        located = np.unique(bins.locate(sample.column(feature)), return_inverse=True)[1]
        by_unit = sparse.csr_array((self.weight, (self.unit, located)))
        pairs = (by_unit.T @ by_unit).toarray() - np.diag(np.bincount(located, self.weight**2))
        root = np.sqrt(np.bincount(located, self.weight) / self.weight.sum())
        together = pairs / pairs.sum() / np.outer(root, root)
        if len(root) > _MOST_BINS:
            shared = (np.trace(together) - 1) / (len(root) - 1)
        else:  # the largest correlation, between two rows of a unit, that any scoring of the bins has
            centre = np.eye(len(root)) - np.outer(root, root)
            shared = np.linalg.eigvalsh(centre @ together @ centre)[-1]
        return self.least + float(np.clip(shared, 0, 1)) * (self.most - self.least)
