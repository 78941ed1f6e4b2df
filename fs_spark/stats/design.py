"""A sample as a matrix: for trees, for linear models, and as ranks."""

from dataclasses import dataclass

import numpy as np

from fs_spark.config.thresholds import ENCODING_PRIOR_ROWS, FLAGGED_ROWS, MOST_RESPONSES, TREE_BINS
from fs_spark.stats.association import standardise
from fs_spark.stats.binning import Distribution, NumberBins, mid_ranks
from fs_spark.stats.sample import Coding, Sample

_ENCODING_BLOCKS = 16


@dataclass(frozen=True)
class Design:
    """Standardised columns. A feature owns its value's column, and one for each way in which it can be absent."""

    matrix: np.ndarray
    owner: np.ndarray
    terms: list[str]
    width: int

    def largest_by_feature(self, values: np.ndarray) -> np.ndarray:
        result = np.zeros(self.width)
        np.maximum.at(result, self.owner, values)
        return result


def leading_responses(sample: Sample) -> np.ndarray:
    """Return the centred responses; of many classes, only the commonest."""
    responses = sample.responses
    if responses.shape[1] > MOST_RESPONSES:
        responses = responses[:, np.argsort(-responses.sum(axis=0), kind="stable")[:MOST_RESPONSES]]
    return responses - np.average(responses, axis=0, weights=sample.weight)


def encode_out_of_fold(sample: Sample, feature: int, responses: np.ndarray, seed: int) -> np.ndarray:
    """Give each row its level's mean response among the units that come before its own, by chance or in time.

    Plain K-fold encoding would also use the later ones, and then a level's value runs against its own fold's labels:
    models read that as signal.
    """
    size = sample.codings[feature].size
    # Early blocks are short, so that few rows have little to go on.
    block = (np.sqrt(sample.unit_order(seed)) * _ENCODING_BLOCKS).astype(np.intp)
    cell = block * size + sample.codes[:, feature]

    def sum_before(terms: np.ndarray) -> np.ndarray:
        sums = np.bincount(cell, terms, _ENCODING_BLOCKS * size).reshape(_ENCODING_BLOCKS, size)
        return (np.cumsum(sums, axis=0) - sums).ravel()[cell]

    evidence = sum_before(sample.weight) + ENCODING_PRIOR_ROWS
    return np.column_stack([sum_before(sample.weight * response) / evidence for response in responses.T])


def tree_matrix(sample: Sample) -> np.ndarray:
    """Return each feature's bin, from 0 up.

    Cutting here, once, saves the boosters from sorting every column again in each of their many fits.
    """
    matrix = np.empty(sample.codes.shape[::-1], np.float32)
    for feature, coding in enumerate(sample.codings):
        codes = sample.codes[:, feature].astype(np.intp)
        matrix[feature] = coarse_bins(coding, np.bincount(codes, sample.weight, coding.size), TREE_BINS)[codes]
    return np.ascontiguousarray(matrix.T)


def coarse_bins(coding: Coding, mass: np.ndarray, bins: int) -> np.ndarray:
    """Return each code's bin, given each code's weight. A level, and each way to be absent, keeps a bin of its own."""
    if coding.values is None:
        return np.arange(coding.size)
    codes, absent = np.arange(coding.size, dtype=float), tuple(np.flatnonzero(np.isnan(coding.values)).tolist())
    edges = Distribution.of(codes[mass > 0], mass[mass > 0], absent).edges(bins)
    located = NumberBins(edges, absent).locate(codes)
    return np.maximum(np.cumsum(np.bincount(located, mass) > 0) - 1, 0)[located]


def ranks_of_codes(coding: Coding, mass: np.ndarray) -> np.ndarray:
    """Return ranks with mean 0 and variance 1, and 0 where a value is absent. Levels rank by how common they are."""
    if coding.values is not None:
        mass = mass * ~np.isnan(coding.values)
    ranks = mid_ranks(mass) * (mass > 0)
    return ranks / (np.sqrt(mass @ ranks**2 / (mass.sum() or 1.0)) or 1.0)


def linear_design(sample: Sample, seed: int) -> Design:
    columns: list[tuple[int, str, np.ndarray]] = []
    responses = leading_responses(sample)
    for feature, coding in enumerate(sample.codings):
        codes = sample.codes[:, feature]
        rows = np.bincount(codes, minlength=coding.size)
        if coding.values is not None:
            columns.append((feature, "value", coding.values[codes]))
            for code in np.flatnonzero(np.isnan(coding.values) & (rows >= FLAGGED_ROWS)):
                columns.append((feature, "special code" if code else "missing", codes == code))
        elif np.count_nonzero(rows) <= 2:
            columns.append((feature, "level", codes != rows.argmax()))
        else:
            columns += [(feature, "level", each) for each in encode_out_of_fold(sample, feature, responses, seed).T]
    owner, terms, values = zip(*columns, strict=True)
    matrix = standardise(np.array(values, np.float32).T, sample.weight)
    varies = np.asarray(matrix.any(axis=0))
    kept_terms = [term for term, kept in zip(terms, varies, strict=True) if kept]
    return Design(np.asarray(matrix[:, varies], float, order="C"), np.array(owner)[varies], kept_terms, sample.width)


def rank_matrix(sample: Sample) -> np.ndarray:
    matrix = np.empty(sample.codes.shape[::-1], np.float32)
    for feature, coding in enumerate(sample.codings):
        codes = sample.codes[:, feature].astype(np.intp)
        matrix[feature] = ranks_of_codes(coding, np.bincount(codes, sample.weight, coding.size))[codes]
    return matrix.T
