"""Tell a column that only names or numbers the rows from one that measures them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.config import thresholds
from fs_spark.config.thresholds import SCREEN_ROWS

_ENTITY = (
    "(?:cust(?:omer)?|client|acc(?:oun)?t|loan|user|member|app(?:lication|licant)?|order|row|rec(?:ord)?|case|claim"
    "|contract|policy|transaction|txn|emp(?:loyee)?|person|patient|subscriber|session|card|device|merchant|household)"
)
# Matched against a name's words in lower case. `amt paid`, `price index` and `days id publish` name amounts.
_NAMED_AS_ID = re.compile(
    rf"(?:.* )?(?:id|key|uuid|guid|rownum(?:ber)?|{_ENTITY}(?:id|key))(?: \d+)?"
    rf"|(?:.* )?id ?{_ENTITY}|(?:{_ENTITY} )?index(?: level \d+)?|unnamed \d+"
)


def why_identifier(name: str, values: np.ndarray | pa.Array, table_rows: int) -> str | None:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)
    named = bool(_NAMED_AS_ID.fullmatch(" ".join(words).lower()))
    if isinstance(values, np.ndarray):
        return _numbers_rows(values, named, table_rows)
    return _names_rows(values, table_rows)


def _names_rows(values: pa.Array, table_rows: int) -> str | None:
    present = values.filter(pc.not_equal(values, ""))
    if len(present) < max(SCREEN_ROWS, len(values) / 2):
        return None
    ties = len(present) - len(present.unique())
    if ties > (1 - thresholds.IDENTIFIER_DISTINCT) * len(present):
        return None
    # In a small sample of a long table even merchants seldom repeat, but the few ties tell how many there are.
    levels = len(present) ** 2 / (2 * ties) if ties else np.inf
    is_category = levels <= min(thresholds.MOST_JUDGED_LEVELS, table_rows / thresholds.IDENTIFIER_ROWS_PER_LEVEL)
    return None if is_category else "nearly every row has a text of its own"


def _numbers_rows(values: np.ndarray, named: bool, table_rows: int) -> str | None:
    """Amounts are often whole and distinct too, so more than that is asked."""
    present = values[np.isfinite(values)]
    if len(present) < max(SCREEN_ROWS, len(values) / 2) or (present != np.floor(present)).any():
        return None
    distinct = np.unique(present)
    many = len(distinct) >= max(SCREEN_ROWS, len(present) / thresholds.IDENTIFIER_ROWS_PER_VALUE)
    if named and (many or distinct[0] > 2**53):
        return "it is named like one, and holds many whole numbers"
    if len(distinct) < len(present):
        return None
    gaps = np.diff(distinct)
    # A measurement with values this close would have had about this many ties.
    expected_ties = len(distinct) / 2 / np.median(gaps) * np.gcd.reduce(np.minimum(gaps, 2.0**62).astype(np.int64))
    if expected_ties >= thresholds.IDENTIFIER_TIES or np.ptp(distinct) < thresholds.IDENTIFIER_SPAN * table_rows:
        return "its whole numbers lie close together and never repeat"
    if distinct[0] >= thresholds.IDENTIFIER_SIZE and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return "its long numbers are all of one length and never repeat"
    return None
