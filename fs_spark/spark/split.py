"""Give each row its side and its unit. They follow from its group, its time, the user's mark or else its content."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fs_spark.config.thresholds import COMMON_COPIES, COMMON_SHARE, COUNTED_EQUALS
from fs_spark.inputs.columns import Features, Ids
from fs_spark.spark.census import HoldoutRule
from fs_spark.spark.hashing import bits, hash_features, own_values
from fs_spark.stats.identifiers import why_identifier
from fs_spark.stats.rows import Rows, concatenate
from fs_spark.stats.seeds import derive_seed, mix, uniform


@dataclass(frozen=True, eq=False)
class Split:
    """A row's *key* is its content without the identifiers, so that copies under new numbers stay together."""

    rule: HoldoutRule
    features: Features
    identifiers: Ids
    common_keys: np.ndarray  # their rows are separate observations: chance explains them, or they are very many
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
    by_chance = not _tell_rows_apart(probe, features, features.all_but(identifiers))
    common_keys = _common_keys(probe, key, 0.0 if by_chance else COMMON_SHARE)
    return Split(rule, features, identifiers, common_keys, by_rank, derive_seed(seed, "split"))


def join_copies(sample: Rows, split: Split, withheld: Ids) -> Rows:
    """Make one unit of the training rows that only excluded columns tell apart. No row changes sides."""
    features = split.features.all_but({*split.identifiers, *withheld})
    if set(withheld) <= set(split.identifiers) or not _tell_rows_apart(sample, split.features, features):
        return sample
    unit = joined_units(sample, hash_features(sample, split.features, features))
    return sample if (unit == sample.unit).all() else replace(sample, unit=unit)


def joined_units(rows: Rows, key: np.ndarray) -> np.ndarray:
    joined = (rows.group == 0) & ~rows.separate & ~np.isin(key, _common_keys(rows, key))
    unit = rows.unit.copy()
    unit[joined] = pd.Series(unit[joined]).groupby(key[joined]).transform("min")
    return unit


def weights_are_counts(table: Rows, features: Features) -> bool:
    """A table that was grouped by its columns has no two equal rows, where chance would have made many."""
    weight, everything = table.row_weight, features.all_but(())
    whole = (weight == np.floor(weight)).all() and weight.sum() < 2**53
    # Weights that only restore or balance the classes are one number for each.
    varied = pd.Series(weight).groupby(table.target).nunique().max() > 1
    if not whole or not varied or table.group.any():
        return False
    but_for_weight = mix(mix(table.content, bits(table.target)), bits(table.time)) + table.held
    if len(np.unique(but_for_weight)) < table.copies.sum():
        return False
    values_repeat = all(_chance_equals(table, features, (feature,), 0) > 1.5 for feature in everything)
    return values_repeat and _chance_equals(table, features, everything, COUNTED_EQUALS) >= COUNTED_EQUALS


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
    return _chance_equals(sample, features, chosen, COMMON_COPIES) < COMMON_COPIES


def _chance_equals(sample: Rows, features: Features, chosen: Ids, enough: float) -> float:
    """Return how many rows would equal a row by chance, itself included; or any number below `enough`."""
    equals = float(_table_rows(sample).sum())
    shares = _table_rows(sample) / equals
    for feature in chosen:
        values = own_values(sample, features, feature)
        codes = pd.factorize(values)[0] + 1 if isinstance(values, np.ndarray) else values.dictionary_encode().indices
        equals *= (np.bincount(codes, shares) ** 2).sum()
        if equals < enough:
            break
    return equals


def _common_keys(sample: Rows, key: np.ndarray, least_share: float = COMMON_SHARE) -> np.ndarray:
    keys, index = np.unique(key, return_inverse=True)
    rows = np.bincount(index, _table_rows(sample))
    return keys[(np.bincount(index, sample.copies) >= COMMON_COPIES) & (rows >= least_share * rows.sum())]
