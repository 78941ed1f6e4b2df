"""Randomness that depends on the seed and the data, never on the process or the order of rows."""

import hashlib

import numpy as np


def derive_seed(seed: int, *purpose: object) -> int:
    digest = hashlib.blake2b(repr((seed, *purpose)).encode(), digest_size=4).digest()
    return int.from_bytes(digest, "big") >> 1


def mix(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """Scramble 64-bit keys with the SplitMix64 finaliser."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    mixed = keys.astype(np.uint64) + (np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)) * golden
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """Give each key a number in [0, 1); equal keys get equal numbers."""
    return (mix(keys, seed) >> np.uint64(11)) / 2.0**53
