"""Give each row its side and its unit. They follow from its group, its time, the user's mark or else its content."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fs_spark.config.thresholds import COMMON_COPIES, COMMON_SHARE
from fs_spark.inputs.columns import Features, Ids
from fs_spark.spark.census import HoldoutRule
from fs_spark.spark.hashing import hash_features, own_values
from fs_spark.stats.identifiers import why_identifier
from fs_spark.stats.rows import Rows, concatenate
from fs_spark.stats.seeds import derive_seed, uniform


@dataclass(frozen=True, eq=False)
class Split:
    """A row's *key* is its content without the identifiers, so that copies under new numbers stay together."""

    rule: HoldoutRule
    features: Features
    identifiers: Ids
    common_keys: np.ndarray  # too many rows have these for one side to take them all
    by_rank: bool
    seed: int

    def apply(self, rows: Rows) -> Rows:
        """Return the hashed `rows` with their sides and units, and without those that neither side may have."""
        key = rows.content - hash_features(rows, self.features, self.identifiers, self.by_rank)
        grouped = rows.group != 0
        separate = np.isin(key, self.common_keys) & ~grouped
        unit = np.where(grouped, rows.group, np.where(separate, rows.identity, key))
        rows, chance = replace(rows, unit=unit, separate=separate), uniform(unit, self.seed)
        if self.rule.by in ("content", "group"):
            divided = np.floor(rows.copies * self.rule.share + chance).astype(np.int64)
            return _with_held_copies(rows, np.where(separate, divided, rows.copies * (chance < self.rule.share)))
        # A group on both sides of the cutoff keeps only its early rows or only its late ones.
        stays = ~rows.straddles | (rows.held == (chance < self.rule.share))
        return rows if stays.all() else rows.take(stays)


def find_split(probe: Rows, features: Features, rule: HoldoutRule, by_rank: bool, seed: int) -> Split:
    """`probe` is a sample that no setting has a say in, or the whole table if `by_rank`."""
    rows, named = round(_table_rows(probe).sum()), enumerate(features.names)
    found = tuple(each for each, name in named if why_identifier(name, own_values(probe, features, each), rows))
    identifiers = found if found and _tell_rows_apart(probe, features, features.all_but(found)) else ()
    key = probe.content - hash_features(probe, features, identifiers, by_rank)
    return Split(rule, features, identifiers, _common_keys(probe, key), by_rank, derive_seed(seed, "split"))


def join_copies(pool: Rows, split: Split, withheld: Ids) -> Rows:
    """Make one unit of the training rows that only excluded columns tell apart. No row changes sides."""
    features = split.features.all_but({*split.identifiers, *withheld})
    if set(withheld) <= set(split.identifiers) or not _tell_rows_apart(pool, split.features, features):
        return pool
    key = hash_features(pool, split.features, features)
    joined = (pool.group == 0) & ~pool.separate & ~np.isin(key, _common_keys(pool, key))
    unit = pool.unit.copy()
    unit[joined] = pd.Series(unit[joined]).groupby(key[joined]).transform("min")
    return pool if (unit == pool.unit).all() else replace(pool, unit=unit)


def _with_held_copies(rows: Rows, held_copies: np.ndarray) -> Rows:
    held = held_copies == rows.copies
    whole = replace(rows, held=held, copies=np.where(held, rows.copies, rows.copies - held_copies))
    divided = ~held & (held_copies > 0)
    if not divided.any():
        return whole
    return concatenate([whole, replace(rows, held=divided, copies=held_copies).take(divided)])


def _table_rows(sample: Rows) -> np.ndarray:
    return sample.copies * sample.inflation


def _tell_rows_apart(sample: Rows, features: Features, chosen: Ids) -> bool:
    """Rows that are equal in a few flags are no copies: chance alone would give each many equals."""
    equals = _table_rows(sample).sum()
    shares = _table_rows(sample) / equals
    for feature in chosen:
        values = own_values(sample, features, feature)
        codes = pd.factorize(values)[0] + 1 if isinstance(values, np.ndarray) else values.dictionary_encode().indices
        equals *= (np.bincount(codes, shares) ** 2).sum()
        if equals < COMMON_COPIES:
            return True
    return False


def _common_keys(sample: Rows, key: np.ndarray) -> np.ndarray:
    keys, index = np.unique(key, return_inverse=True)
    rows = np.bincount(index, _table_rows(sample))
    return keys[(np.bincount(index, sample.copies) >= COMMON_COPIES) & (rows >= COMMON_SHARE * rows.sum())]
