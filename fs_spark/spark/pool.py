"""The training rows that the models draw from, and the sums over those that it could not hold."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fs_spark.inputs.columns import Ids
from fs_spark.spark.sample import Drawn
from fs_spark.spark.scan import sum_over_training_rows
from fs_spark.spark.split import Split, joined_units
from fs_spark.spark.table import Table
from fs_spark.stats.additions import Additions
from fs_spark.stats.codebook import Codebook, Encoder
from fs_spark.stats.decoys import Decoys
from fs_spark.stats.effects import Effects, Products
from fs_spark.stats.logit import WoeTable
from fs_spark.stats.measured import Measured
from fs_spark.stats.rows import Rows
from fs_spark.stats.sample import Sample
from fs_spark.stats.seeds import mix


@dataclass(frozen=True, eq=False)
class Pool:
    sample: Sample  # of every feature
    decoys: Decoys
    encoder: Encoder
    is_whole: bool  # it holds every training row


def make_pool(packed: Rows, codebook: Codebook, measured: Measured, split: Split, withheld: Ids, seed: int) -> Pool:
    """Rows that only `withheld` features and identifiers tell apart become one unit."""
    encoder = Encoder.of(packed, codebook, measured.level_effects)
    sample = encoder.sample(packed)
    if withheld:
        sample = replace(sample, unit=_joined_units(packed, codebook.keys(packed), split, withheld))
    return Pool(sample, Decoys.of(sample, seed), encoder, packed.copies.sum() == measured.training_rows)


def make_woe_table(packed: Rows, measured: Measured, split: Split, withheld: Ids) -> WoeTable:
    joined = replace(packed, unit=_joined_units(packed, {}, split, withheld)) if withheld else packed
    return WoeTable.of(joined, measured.statistics)


def _joined_units(packed: Rows, level_keys: dict[int, np.ndarray], split: Split, withheld: Ids) -> np.ndarray:
    key = np.zeros(len(packed), np.uint64)
    for feature in split.features.all_but({*split.identifiers, *withheld}):
        key = mix(key, level_keys.get(feature, packed.numbers[:, feature]))
    return joined_units(packed, key)


def find_additions(table: Table, drawn: Drawn, measured: Measured, pool: Pool, basis: Ids) -> Additions:
    effects = Effects.of(measured, pool.encoder.codebook, pool.sample, basis)
    if pool.is_whole:
        products = effects.products(pool.sample)
    else:
        products = sum_over_training_rows(table, drawn, partial(_products, effects, pool.encoder))
    return Additions.of(effects, products, measured)


def _products(effects: Effects, encoder: Encoder, rows: Rows) -> Products:
    return effects.products(encoder.recode(rows))
