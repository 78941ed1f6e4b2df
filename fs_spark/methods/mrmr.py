"""Pick features one by one, for the most mutual information with the target and the least with those already picked.

Peng, Long and Ding, "Feature Selection Based on Mutual Information", IEEE TPAMI 27(8), 2005.
"""

import numpy as np
from pydantic import Field
from scipy import special

from fs_spark.methods.base import Method, MethodParams, Selection, mask_of
from fs_spark.stats.association import contingency
from fs_spark.stats.binning import Distribution
from fs_spark.stats.design import coarse_bins
from fs_spark.stats.sample import Sample


class MrmrParams(MethodParams):
    n: int | None = Field(None, ge=1, description="How many to pick; unset, while relevance exceeds redundancy.")
    bins: int = Field(8, ge=2, le=50, description="Quantile bins for a number, and for a regression target.")
    alpha: float = Field(0.05, gt=0, le=1, description="Without `n`: chance of any false pick, over all features.")


def select(sample: Sample, params: MrmrParams, *, seed: int, threads: int) -> Selection:
    columns = [
        coarse_bins(coding, np.bincount(codes, sample.weight, coding.size), params.bins)[codes]
        for coding, codes in zip(sample.codings, sample.by_column(), strict=True)
    ]
    target, rows = sample.strata, sample.effective_rows()
    if not sample.classes:
        target = np.searchsorted(Distribution.of(sample.target, sample.weight).edges(params.bins), sample.target)
    information, freedom = np.array([mutual_information(each, target, sample.weight) for each in columns]).T
    # Chance alone gives each degree of freedom half a nat over all the rows.
    relevance = information - freedom / (2 * rows)
    beyond_chance = special.chdtrc(np.maximum(freedom, 1), 2 * rows * information) * sample.searched <= params.alpha

    left, redundancy = np.flatnonzero(beyond_chance | bool(params.n)).tolist(), np.zeros(sample.width)
    picked: list[int] = []
    while left and len(picked) != params.n:
        scores = relevance[left] - redundancy[left] / max(len(picked), 1)
        if params.n is None and scores.max() <= 0:
            break
        picked.append(left.pop(int(scores.argmax())))
        for other in left:
            shared, cells = mutual_information(columns[other], columns[picked[-1]], sample.weight)
            redundancy[other] += max(shared - cells / (2 * rows), 0.0)
    return Selection(mask_of(picked, sample.width), np.maximum(relevance, 0))


def mutual_information(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> tuple[float, int]:
    """Return it in nats, and the table's degrees of freedom."""
    joint = contingency(first, second, weight / weight.sum(), (first.max() + 1, second.max() + 1))
    down, across = joint.sum(axis=1), joint.sum(axis=0)
    nats = special.entr(down).sum() + special.entr(across).sum() - special.entr(joint).sum()
    return max(float(nats), 0.0), int((np.count_nonzero(down) - 1) * (np.count_nonzero(across) - 1))


MRMR = Method("mrmr", "filter", MrmrParams, select, "mutual information", tests_chance=False, by_default=False, cost=1)
