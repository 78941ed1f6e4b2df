"""Turn a pandas column into Arrow, with the values that its owner sees and a type that Spark has."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_LABELS = pd.CategoricalDtype | pd.PeriodDtype | pd.IntervalDtype


def declared_categories(frame: pd.DataFrame) -> frozenset[str]:
    """A pandas category stays one, even if its levels are numbers."""
    return frozenset(str(name) for name, kind in frame.dtypes.items() if isinstance(kind, _LABELS))


def as_arrow(column: pd.Series) -> pa.Array:
    """Values that share no type become text."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, _LABELS):
        return _as_text(column)
    try:
        values = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _as_text(column)
    kind = values.type
    if pa.types.is_timestamp(kind):
        # The time that its own clock shows, which no session's zone can then move to another month.
        return (pc.local_timestamp(values) if kind.tz else values).cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(kind):
        return values.cast(pa.duration("us"), safe=False)
    if pa.types.is_unsigned_integer(kind):
        return values.cast(pa.decimal128(20) if kind == pa.uint64() else pa.int64())
    if pa.types.is_float16(kind):
        printed = column.to_numpy(np.float16, na_value=np.nan).astype(str)  # 0.1, and not 0.09998
        return pa.array(printed.astype(float), from_pandas=True)
    if pa.types.is_null(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind):
        return values.cast(pa.string())
    if pa.types.is_time(kind) or pa.types.is_decimal256(kind) or isinstance(kind, pa.BaseExtensionType):
        return _as_text(column)
    # Arrow would turn the numbers among bytes, or the text among them, into bytes too.
    return _as_text(column) if pa.types.is_binary(kind) and pd.api.types.infer_dtype(column) != "bytes" else values


def _as_text(column: pd.Series) -> pa.Array:
    """3 and 3.0 are one level, as they are in a column of numbers."""

    def spelled(value: object) -> str:
        return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return pa.array(map(spelled, column.cat.categories), pa.string()).take(pa.array(codes, mask=codes < 0))
    return pa.array([spelled(value) for value in column], pa.string(), mask=column.isna().to_numpy())
