"""The wide table, as its two reads see it: through Spark, or straight from Parquet where that gives the same rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from pyspark.sql import DataFrame

from fs_spark.columns import Layout
from fs_spark.config import Config
from fs_spark.spark.arrow import PICKLED, Batches
from fs_spark.spark.census import Census
from fs_spark.spark.direct import DirectRead
from fs_spark.spark.packing import mark_holdout, pack
from fs_spark.spark.prepare import Table


@dataclass(frozen=True)
class Reading:
    mark: Callable[[Sequence[int]], DataFrame]  # called only when needed: a plan of thousands of columns takes seconds
    direct: DirectRead | None
    common_keys: Sequence[int] = ()

    @classmethod
    def of(cls, table: Table, layout: Layout, census: Census, config: Config) -> Reading:
        packed = cache(partial(pack, table, layout, census, config))
        return cls(
            lambda keys: mark_holdout(packed(), census, config, keys), DirectRead.of(table, layout, census, config)
        )

    def dividing(self, common_keys: Sequence[int]) -> Reading:
        """Divide these rows' copies between training and the hold-out. Only Spark sees all of them together."""
        return Reading(self.mark, None, common_keys)

    def every_row(self) -> DataFrame:
        return self.mark(self.common_keys)

    def candidates(self, rates: np.ndarray) -> DataFrame:
        """Return at least the rows that a draw would take, at rates by side of the hold-out and class."""
        return self.direct.draw(rates) if self.direct else self.every_row()

    def map(self, work: Callable[[Batches], Batches]) -> DataFrame:
        """Give each partition's rows, ready for an `Unpacker`, to a function that yields pickles."""
        if self.direct:
            return self.direct.map(work)
        wanted = self.every_row().select("numbers", "texts", "target", "weight", "copies", "time", "held")
        return wanted.mapInArrow(work, PICKLED)
