"""Draw the pool: a bounded sample that the same rows give in any order, and that keeps rare classes whole.

This is priority sampling (Duffield, Lund and Thorup, 2007) within each class, for the training rows and for the
hold-out. Where identical rows are many, one with more copies is that much likelier to be drawn.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, functions

from fs_spark.config import Config
from fs_spark.errors import InputError
from fs_spark.maths.rows import Pool, Rows, fair_share
from fs_spark.maths.seeds import mix
from fs_spark.spark import sql
from fs_spark.spark.arrow import collect_batches
from fs_spark.spark.census import Census
from fs_spark.spark.frames import rows_where, with_columns
from fs_spark.spark.packing import IDENTITY, Unpacker, among, chance
from fs_spark.spark.reading import Reading

_NUMBER_BYTES, _TEXT_BYTES = 8, 24
_PLENTY_FOR_BINS = 20_000  # rows: each edge is then within about 0.4% of its quantile
_OVERDRAW = 1.05
_COMMON_COPIES, _COMMON_SHARE = 10, 0.005


@dataclass(frozen=True)
class Drawn:
    reading: Reading  # with the hold-out that the pools were drawn by
    training: Pool
    holdout: Pool

    def holds_all(self, rows: int) -> bool:
        """Tell whether the pools are the whole table of so many rows, with none standing in for others."""
        pools = (self.training, self.holdout)
        drawn = sum(int(pool.rows.copies.sum()) for pool in pools)
        return drawn == rows and all((pool.inflation == 1).all() for pool in pools)


def draw_pool(reading: Reading, census: Census, config: Config, unpack: Unpacker) -> Drawn:
    budgets = _budgets(census, config, unpack)
    index, batches = _draw(reading, census, budgets)
    common = _common_keys(index) if config.group is None else []
    if common and census.holdout_share and census.periods is None:
        reading = reading.dividing(common)
        index, batches = _draw(reading, census, budgets)
    index = _in_canonical_order(_spread_copies(index, common))
    training, holdout = (_gather(index[index.held == side], batches, unpack, config) for side in (False, True))
    if len(np.unique(training.rows.target)) < 2:
        raise InputError("the rows outside the hold-out have only one value of the target; set holdout=0")
    return Drawn(reading, training, holdout)


def _budgets(census: Census, config: Config, unpack: Unpacker) -> tuple[int, int]:
    """Return the most training rows and hold-out rows."""
    row_bytes = unpack.numbers * _NUMBER_BYTES + unpack.categories * _TEXT_BYTES
    rows = config.sampling.pool_megabytes * 2**20 // row_bytes
    training = min(config.sampling.pool_rows, int(rows * (1 - config.holdout)))
    fits_models = (
        config.holdout or config.vote.rule == "evidence" or any(each.family != "filter" for each in config.voters)
    )
    if not fits_models and census.rows > _PLENTY_FOR_BINS * 10:
        training = min(training, _PLENTY_FOR_BINS)
    return max(training, 100), max(min(config.sampling.pool_rows // 2, rows - training), 100)


def _draw(reading: Reading, census: Census, budgets: tuple[int, int]) -> tuple[pd.DataFrame, list[pa.RecordBatch]]:
    """Return the drawn rows' small columns with their `inflation`, and the batches that hold their features."""
    shares = (1 - census.holdout_share, census.holdout_share)
    expected = np.outer(shares, census.class_rows)
    levels = np.array([[fair_share(side, budget)] for side, budget in zip(expected, budgets, strict=True)])
    rates = np.minimum(1.0, (levels * _OVERDRAW + 5 * np.sqrt(levels)) / np.maximum(expected, 1e-9)).ravel()
    while True:
        index, batches = _collect(reading, rates, census)
        # The census could not tell the hold-out apart, so its counts only guide the draw and never size the pool.
        sizes = np.bincount(index.stratum, minlength=len(rates))
        known = np.where(rates < 1, np.inf, sizes).reshape(2, -1)
        quotas = np.repeat(
            [fair_share(side, budget) for side, budget in zip(known, budgets, strict=True)], known.shape[1]
        )
        copies = np.bincount(index.stratum, index.copies, len(rates))
        short = (rates < 1) & (copies <= quotas)
        if not short.any():
            return _thin(index, rates, quotas), batches
        rates[short] = np.minimum(1.0, rates * 1.5 * quotas / np.maximum(copies, 1))[short]


def _collect(reading: Reading, rates: np.ndarray, census: Census) -> tuple[pd.DataFrame, list[pa.RecordBatch]]:
    """Draw distinct rows, each with all its copies. A row's `size` is how much likelier it was to be drawn."""
    classes = census.target.classes
    stratum = f"INT(held) * {classes} + INT(target)" if classes else "INT(held)"
    rate = f"array({', '.join(map(sql.number, rates))})[{stratum}]"
    luck = chance("key", "entity", "time", "target", "weight")
    labels, copies = [*IDENTITY, "held", "stratum", "rate", "chance"], functions.sum("copies").alias("copies")

    def with_rates(marked: DataFrame) -> DataFrame:
        return with_columns(marked, "*", stratum=stratum, rate=rate, chance=luck)

    def fetch(rated: DataFrame, condition: str) -> tuple[pd.DataFrame, list[pa.RecordBatch]]:
        features = (functions.first(name).alias(name) for name in ("numbers", "texts"))
        batches = collect_batches(rows_where(rated, condition).groupBy(*labels).agg(copies, *features))
        small = pa.Table.from_batches(batches).select([*labels, "copies"]).to_pandas() if batches else None
        index = pd.DataFrame(small, columns=[*labels, "copies"])
        return index.assign(position=np.arange(len(index)), size=1), batches

    index, batches = fetch(with_rates(reading.candidates(rates.reshape(2, -1))), "chance < rate")
    if _represents(index, census.rows):
        return index, batches
    # A row's copies are drawn or missed together, so those with many must be counted first and favoured.
    rated = with_rates(reading.every_row())
    counted = rows_where(rated.groupBy(*labels).agg(copies), "copies > 1 AND chance < rate * copies")
    if repeated := [row.content for row in counted.select("content").collect()]:
        index, batches = fetch(rated, f"chance < rate OR {among('content', repeated)}")
    if index.empty:
        raise InputError("no rows were drawn: the input changed while it was read")
    return index.assign(size=index.copies)[index.chance < index.rate * index.copies], batches


def _represents(index: pd.DataFrame, rows: int) -> bool:
    """Tell whether a draw that ignored copies holds few of them, and adds up to the table within its noise."""
    thinned = index[index.rate < 1]
    noise = np.sqrt(((1 - thinned.rate) / thinned.rate**2).sum())
    few_copies = (thinned.copies**2).sum() <= 2 * thinned.copies.sum()
    return bool(few_copies and abs((index.copies / index.rate).sum() - rows) <= 4 * noise + 0.5)


def _thin(index: pd.DataFrame, rates: np.ndarray, quotas: np.ndarray) -> pd.DataFrame:
    index = index.assign(priority=index.chance / index["size"]).sort_values(["priority", "content"])
    place, quota = index.groupby("stratum").cumcount(), quotas[index.stratum]
    thresholds, first_left_out = rates.copy(), index[place == quota]
    thresholds[first_left_out.stratum] = first_left_out.priority
    index = index[place < quota].assign(threshold=lambda kept: thresholds[kept.stratum])
    return index.assign(inflation=np.maximum(1.0, 1 / (index.threshold * index["size"])))


def _common_keys(index: pd.DataFrame) -> list[int]:
    """Find features so common that their rows are separate observations, and not one row repeated."""
    by_key = index.assign(rows=index.copies * index.inflation).groupby("key")[["copies", "rows"]].sum()
    return by_key.index[(by_key.copies >= _COMMON_COPIES) & (by_key.rows >= _COMMON_SHARE * by_key.rows.sum())].tolist()


def _spread_copies(index: pd.DataFrame, common: list[int]) -> pd.DataFrame:
    """Let each copy of a common row be a row and a unit of its own. Other copies stay one row with their weight."""
    index = index.sort_values([name for name in IDENTITY if name != "content"] + ["held", "content"])
    is_common = index.key.isin(common).to_numpy()
    repeats = np.where(is_common, np.maximum(1, np.round(index.copies * index.inflation * index.threshold)), 1).astype(
        int
    )
    index = index.assign(
        inflation=np.where(is_common, index.inflation * index.copies / repeats, index.inflation),
        copies=np.where(is_common, 1, index.copies),
    ).iloc[np.repeat(np.arange(len(index)), repeats)]
    own = mix(index.key.to_numpy(), index.groupby(["held", "key"]).cumcount().to_numpy())
    return index.assign(own=own, unit=np.where(np.repeat(is_common, repeats), own, mix(index.entity.to_numpy(), 0)))


def _in_canonical_order(index: pd.DataFrame) -> pd.DataFrame:
    return index.iloc[np.argsort(index.own.to_numpy(), kind="stable")]


def _gather(index: pd.DataFrame, batches: list[pa.RecordBatch], unpack: Unpacker, config: Config) -> Pool:
    """Copy the indexed rows out of the batches, one batch at a time so that the features are held only twice."""
    positions = index.position.to_numpy()
    numbers, texts, order, start = np.empty((len(index), unpack.numbers), order="F"), [], [], 0
    for batch in batches:
        mine = np.flatnonzero((positions >= start) & (positions < start + len(batch)))
        rows = unpack(batch.take(positions[mine] - start))
        numbers[mine] = rows.numbers
        texts.append(rows.texts)
        order.append(mine)
        start += len(batch)
    back = np.argsort(np.concatenate(order))
    time, inflation = index.time.to_numpy(), index.inflation.to_numpy()
    whole = Rows(
        numbers=numbers,
        texts=[pa.concat_arrays(list(parts)).take(back) for parts in zip(*texts, strict=True)],
        target=index.target.to_numpy(),
        weight=index.weight.to_numpy() * index.copies.to_numpy() * inflation,
        period=unpack.periods.locate(time) if unpack.periods else np.zeros(len(index), np.intp),
        held=index.held.to_numpy(),
        copies=index.copies.to_numpy(),
    )
    part = pd.factorize(index.part, sort=True)[0] if config.sampling.column else None
    return Pool(whole, index.unit.to_numpy(), inflation, time if config.time else None, part)
