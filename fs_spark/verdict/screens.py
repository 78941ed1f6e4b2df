"""Set aside constants and identifiers, before any model can be misled by them."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.maths.statistics import FeatureStatistics

FEWEST_ROWS = 30
_ENTITY = (
    "(?:cust(?:omer)?|client|acc(?:oun)?t|loan|user|member|app(?:lication|licant)?|order|row|rec(?:ord)?|case|claim"
    "|contract|policy|transaction|txn|emp(?:loyee)?|person|patient|subscriber|session|card|device|merchant|household)"
)
# Matched against a name's words in lower case. `amt paid`, `price index` and `days id publish` name amounts.
_NAMED_AS_ID = re.compile(
    rf"(?:.* )?(?:id|key|uuid|guid|rownum(?:ber)?|{_ENTITY}(?:id|key))(?: \d+)?"
    rf"|(?:.* )?id ?{_ENTITY}|(?:{_ENTITY} )?index(?: level \d+)?|unnamed \d+"
)


@dataclass(frozen=True)
class Screened:
    status: str  # constant, identifier or leak
    reason: str


def constant(statistics: FeatureStatistics) -> Screened | None:
    if statistics.distinct_bins > 1:
        return None
    return Screened("constant", "it is always missing" if statistics.missing_rate else "it is constant")


def identifier(name: str, values: np.ndarray | pa.Array, table_rows: int) -> Screened | None:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)
    named = bool(_NAMED_AS_ID.fullmatch(" ".join(words).lower()))
    found = _numbers_rows(values, named, table_rows) if isinstance(values, np.ndarray) else _names_rows(values)
    return Screened("identifier", f"it looks like an identifier: {found}") if found else None


def _names_rows(values: pa.Array) -> str | None:
    present = values.filter(pc.not_equal(values, ""))
    if len(present) < max(FEWEST_ROWS, len(values) / 2) or len(present.unique()) < 0.9 * len(present):
        return None
    return "nearly every row has a text of its own"


def _numbers_rows(values: np.ndarray, named: bool, table_rows: int) -> str | None:
    """Amounts are often whole and distinct too, so more than that is asked."""
    present = values[np.isfinite(values)]
    if len(present) < max(FEWEST_ROWS, len(values) / 2) or (present != np.floor(present)).any():
        return None
    distinct = np.unique(present)
    if named and (len(distinct) >= max(FEWEST_ROWS, len(present) / 50) or distinct[0] > 2**53):
        return "it is named like one, and holds many whole numbers"
    if len(distinct) < len(present):
        return None
    gaps = np.diff(distinct)
    # A measurement with values this close would have had about this many ties.
    expected_ties = len(distinct) / 2 / np.median(gaps) * np.gcd.reduce(np.minimum(gaps, 2.0**62).astype(np.int64))
    if expected_ties >= 12 or np.ptp(distinct) < 2 * table_rows:
        return "its whole numbers lie close together and never repeat"
    if distinct[0] >= 1e7 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return "its long numbers are all of one length and never repeat"
    return None
