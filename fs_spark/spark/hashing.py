"""Hash rows by their values, so that neither their order, their format nor any setting can move them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from fs_spark.inputs.columns import Features, in_name_order
from fs_spark.lots import cache_sized
from fs_spark.stats.rows import Rows
from fs_spark.stats.seeds import mix

_SCRAMBLE = np.uint64(0xBF58476D1CE4E5B9)
_WORDS = {"": "nan", "true": "1", "false": "0"}


def hashed(rows: Rows, features: Features, by_rank: bool = False) -> Rows:
    """Fill in `content` and `identity`. `by_rank` needs the whole table, and takes a column's units out of the hash."""
    content = identity = hash_features(rows, features, range(len(features.names)), by_rank)
    for label in (rows.group, *map(bits, (rows.time, rows.target, rows.row_weight)), rows.held):
        identity = mix(identity, label)
    return replace(rows, content=content, identity=identity)


def hash_features(rows: Rows, features: Features, chosen: Sequence[int], by_rank: bool = False) -> np.ndarray:
    """Add up a hash of each chosen cell. So the hash of the other features is `content` less this."""
    width, salts = len(features.numbers), _salts(features.names)
    numbers = [feature for feature in chosen if feature < width]
    hashes = _hash_numbers(rows.numbers if len(numbers) == width else rows.numbers[:, numbers], salts[numbers], by_rank)
    for feature in chosen[len(numbers) :]:
        values = own_values(rows, features, feature)
        if isinstance(values, np.ndarray):
            hashes += _hash_numbers(values[:, None], salts[[feature]], by_rank)
        else:
            texts, codes = _distinct(values)
            hashes += pd.util.hash_array(texts, categorize=False)[codes] * salts[feature]
    return hashes


def own_values(rows: Rows, features: Features, feature: int) -> np.ndarray | pa.Array:
    """Return a column as the input holds it, whether or not it is declared a category."""
    values = rows.column(feature)
    if features.names[feature] not in features.codes:
        return values
    texts, codes = _distinct(values)
    return np.array([_WORDS.get(text, text) for text in texts], float)[codes]


def collapse(rows: Rows) -> Rows:
    """Let one row stand for all that are identical to it."""
    _, first, index = np.unique(mix(rows.identity, rows.part), return_index=True, return_inverse=True)
    if len(first) == len(rows):
        return rows
    return replace(rows.take(first), copies=np.bincount(index, rows.copies).astype(np.int64))


def bits(values: np.ndarray) -> np.ndarray:
    """Equal numbers get equal bits, whichever zero or NaN they are."""
    values = values + 0.0
    values[np.isnan(values)] = np.nan
    return values.view(np.uint64)


@lru_cache(1)
def _salts(names: tuple[str, ...]) -> np.ndarray:
    """Give each feature an odd number by its name's place, which is the same for a number and a category."""
    places = {name: place for place, name in enumerate(in_name_order(names))}
    return mix(np.array([places[name] for name in names], np.uint64), 0) | np.uint64(1)


def _hash_numbers(matrix: np.ndarray, salts: np.ndarray, by_rank: bool) -> np.ndarray:
    hashes = np.zeros(len(matrix), np.uint64)
    if by_rank:
        for column, salt in zip(matrix.T, salts, strict=True):
            hashes += mix(np.unique(column, return_inverse=True)[1], 0) * salt
        return hashes
    for rows in cache_sized(*matrix.shape):
        cells = bits(matrix[rows])
        cells ^= cells >> np.uint64(32)
        cells *= _SCRAMBLE
        cells ^= cells >> np.uint64(29)
        hashes[rows] = cells @ salts
    return hashes


def _distinct(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_numpy(zero_copy_only=False), encoded.indices.to_numpy()
