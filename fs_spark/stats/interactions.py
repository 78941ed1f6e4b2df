"""Find pairs of features that predict together, as in an XOR, however little each does alone."""

import numpy as np
from scipy import special, stats

from fs_spark.stats.design import leading_responses, rank_matrix
from fs_spark.stats.sample import Sample

_BLOCK = 512


def best_interactions(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Test the product of ranks for every pair; return each feature's best partner, and a p-value for the best."""
    strongest, best = np.zeros(sample.width), np.arange(sample.width)
    if sample.width < 2:
        return best, np.ones(sample.width)
    ranks = rank_matrix(sample)
    responses = leading_responses(sample)
    if not sample.classes:
        responses = stats.rankdata(responses, axis=0) / len(sample)
        responses -= np.average(responses, axis=0, weights=sample.weight)
    for response in responses.T:
        residual = (response * sample.weight).astype(np.float32)
        partners = _best_partners(ranks, residual)
        for start in range(0, sample.width, _BLOCK):
            block = slice(start, start + _BLOCK)
            products = ranks[:, block] * ranks[:, partners[block]]
            terms = products * residual[:, None]
            # For rare flags either estimate of the variance can be far too small, but not both.
            observed = (sample.sum_by_unit(terms) ** 2).sum(axis=0)
            expected = (products**2).sum(axis=0) * np.mean(residual**2)
            z = np.abs(terms.sum(axis=0)) / np.sqrt(np.maximum(np.maximum(observed, expected), 1e-30))
            best[block] = np.where(z > strongest[block], partners[block], best[block])
            strongest[block] = np.maximum(strongest[block], z)
    return best, np.minimum(1.0, 2 * special.ndtr(-strongest) * (sample.width - 1) * responses.shape[1])


def _best_partners(ranks: np.ndarray, residual: np.ndarray) -> np.ndarray:
    width = ranks.shape[1]
    best, partners = np.zeros(width), np.roll(np.arange(width), 1)
    for start in range(0, width, _BLOCK):
        scores = np.triu(np.abs((ranks[:, start : start + _BLOCK] * residual[:, None]).T @ ranks[:, start:]), 1)
        for side in (scores, scores.T):
            better = start + np.flatnonzero(side.max(axis=1) > best[start : start + len(side)])
            best[better], partners[better] = side[better - start].max(axis=1), start + side[better - start].argmax(1)
    return partners
