"""How nearly two features say the same thing, whatever their types."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from fs_spark.config.thresholds import TWIN_EXACT, TWIN_FLOOR, TWIN_ROWS_PER_LEVEL
from fs_spark.stats.association import contingency, correlation_ratio
from fs_spark.stats.design import rank_matrix
from fs_spark.stats.sample import Sample


def similarities(sample: Sample, associated: Iterable[tuple[int, int]]) -> np.ndarray:
    """Return a symmetric matrix that is 1 where each of two features determines the other.

    Two numbers: their rank correlation, which one outlier cannot inflate, times the share of rows in which both are
    present or both absent. A category and another feature: the weaker of the two directions, so that a region is no
    twin of its towns. That takes a table for each pair, so only the `associated` pairs of columns are measured.
    """
    ranks, shares = rank_matrix(sample), (sample.weight / sample.weight.sum()).astype(np.float32)[:, None]
    present = np.column_stack(
        [
            np.ones(len(sample), bool) if coding.values is None else ~np.isnan(coding.values)[codes]
            for coding, codes in zip(sample.codings, sample.codes.T, strict=True)
        ]
    ).astype(np.float32)
    both, spread = (present * shares).T @ present, (ranks**2 * shares).T @ present
    agreement = 1 - np.add.outer(np.diag(both), np.diag(both)) + 2 * both
    matrix = np.abs((ranks * shares).T @ ranks) / np.sqrt(np.maximum(spread * spread.T, 1e-20)) * agreement

    entropies = np.array([_entropy(np.bincount(codes, sample.weight)) for codes in sample.codes.T])
    categorical = np.array([coding.categorical for coding in sample.codings])
    matrix[categorical] = matrix[:, categorical] = 0
    for pair in associated:
        other, category = sorted(pair, key=categorical.__getitem__)
        if categorical[category]:
            value = _category_similarity(sample, category, other, ranks[:, other], entropies)
            matrix[category, other] = matrix[other, category] = value
    np.fill_diagonal(matrix, 1)
    return np.minimum(matrix, 1).astype(float).round(5)


def _category_similarity(sample: Sample, category: int, other: int, ranks: np.ndarray, entropies: np.ndarray) -> float:
    codes, size, weight = sample.codes[:, category], sample.codings[category].size, sample.weight
    if sample.codings[other].categorical:
        determined, entropy = 1.0, max(entropies[category], entropies[other])
    else:
        sums = np.bincount(codes, weight), np.bincount(codes, weight * ranks)
        determined, entropy = np.nan_to_num(correlation_ratio(*sums, weight @ ranks**2)), entropies[category]
    if determined < TWIN_FLOOR or min(entropies[category], entropies[other]) <= TWIN_FLOOR * entropy:
        return 0.0
    table = contingency(codes, sample.codes[:, other], weight, (size, sample.codings[other].size))
    shared = (entropies[category] + entropies[other] - _entropy(table)) / entropy
    crowded = np.count_nonzero(table) * TWIN_ROWS_PER_LEVEL > len(sample) and shared < TWIN_EXACT
    return 0.0 if crowded else float(min(determined, np.sqrt(max(shared, 0.0))))


def _entropy(mass: np.ndarray) -> float:
    return float(special.entr(mass / mass.sum()).sum())
