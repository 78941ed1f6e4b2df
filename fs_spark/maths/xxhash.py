"""Spark's `xxhash64` of doubles and longs, for many rows at once, so that a row has one hash whoever reads it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

_PRIME_1 = np.uint64(0x9E3779B185EBCA87)
_PRIME_2 = np.uint64(0xC2B2AE3D27D4EB4F)
_PRIME_3 = np.uint64(0x165667B19E3779F9)
_PRIME_4 = np.uint64(0x85EBCA77C2B2AE63)
_PRIME_5_PLUS_LENGTH = np.uint64(0x27D4EB2F165667C5 + 8)
_JAVA_NAN = np.uint64(0x7FF8000000000000)
_SPARK_SEED = 42
_CELLS_AT_ONCE = 2**14


def chances(*columns: np.ndarray) -> np.ndarray:
    """Give each row a number in [0, 1) from the top 53 bits of its hash."""
    hashes = np.full(len(columns[0]), _SPARK_SEED)
    for column in columns:
        hashes = continue_hashes(hashes, column[None])
    return (hashes.view(np.uint64) >> 11) / 2.0**53


def continue_hashes(hashes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Feed (columns, rows) of values to each row's hash. As in Spark, the hash so far is the next value's seed."""
    state = hashes.astype(np.uint64)
    for bits in _scrambled(columns):
        state += _PRIME_5_PLUS_LENGTH
        state ^= bits
        _rotate(state, 27)
        state *= _PRIME_1
        state += _PRIME_4
        state ^= state >> 33
        state *= _PRIME_2
        state ^= state >> 29
        state *= _PRIME_3
        state ^= state >> 32
    return state.view(np.int64)


def _scrambled(columns: np.ndarray) -> Iterator[np.ndarray]:
    """Do the part that needs no hash, for several columns at once if they are short."""
    step = max(1, _CELLS_AT_ONCE // columns.shape[1])
    for start in range(0, len(columns), step):
        values = columns[start : start + step] + 0  # a copy, in which no zero is negative
        bits = values.view(np.uint64)
        bits[np.isnan(values) & (bits != _JAVA_NAN)] = _JAVA_NAN
        bits *= _PRIME_2
        _rotate(bits, 31)
        bits *= _PRIME_1
        yield from bits


def _rotate(bits: np.ndarray, left: int) -> None:
    wrapped = bits >> (64 - left)
    bits <<= left
    bits |= wrapped
