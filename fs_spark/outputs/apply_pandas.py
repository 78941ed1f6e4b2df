"""Apply a selection to a pandas frame, with no JVM. Each value finds the place that `apply_spark` gives it."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.errors import InputError
from fs_spark.inputs.columns import at_precision
from fs_spark.inputs.csv.cells import number_in
from fs_spark.inputs.levels import fold, level_of_text
from fs_spark.inputs.pandas_columns import as_arrow
from fs_spark.outputs.encoding import Encoding, Encodings, find_columns, not_a_number, warn_of_change


def apply_to_pandas(
    frame: pd.DataFrame, features: Sequence[str], encodings: Encodings, also: Sequence[str]
) -> pd.DataFrame:
    """The rows are at hand, so a column whose values miss their bins draws a warning."""
    result = _take_columns(frame, features, also)
    labels = {str(label): label for label in result.columns}
    for name, encoding in encodings.items():
        places = _places(name, result[labels[name]], encoding)
        result[labels[name]] = np.take(encoding.woes, places)
        if mismatch := encoding.mismatch(places):
            warn_of_change(name, mismatch)
    return result


def count_in_pandas(frame: pd.DataFrame, encodings: Encodings, weight: str | None) -> dict[str, np.ndarray]:
    """Return each feature's rows by place."""
    columns = {
        str(label): own for label, own in _take_columns(frame, list(encodings), [weight] if weight else []).items()
    }
    weights = pd.to_numeric(columns[weight]).fillna(0).to_numpy(float) if weight else None
    return {
        name: np.bincount(_places(name, columns[name], encoding), weights, encoding.no_bin + 1)
        for name, encoding in encodings.items()
    }


def _take_columns(frame: pd.DataFrame, features: Sequence[str], also: Sequence[str]) -> pd.DataFrame:
    labels = {str(label): label for label in frame.columns}
    found = find_columns(labels, features, also)
    result = frame[[labels[spelled] for spelled in found.values()]].copy()
    if result.shape[1] > len(found):
        raise InputError(f"two columns are named {result.columns[result.columns.duplicated()][0]!r}; rename one")
    result.columns = [labels.get(name, name) for name in found]
    return result


def _places(name: str, column: pd.Series, encoding: Encoding) -> np.ndarray:
    values = as_arrow(column)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    float32 = pa.types.is_float32(values.type) or encoding.data_type == "float"
    if pa.types.is_nested(values.type):
        raise InputError(f"{name!r} holds {values.type} here, which is neither a number nor a category")
    if encoding.is_category:
        return _by_level(values, partial(_places_of_levels, encoding, pa.types.is_string(values.type), float32))
    numbers = _numbers(name, values, encoding)
    if float32:
        with np.errstate(over="ignore"):  # it becomes infinite, as it does in Spark
            numbers = numbers.astype(np.float32).astype(float)
    intervals = list(encoding.upper_edges(float32))
    edges = np.maximum.accumulate([edge for _, edge in intervals])
    places = np.array([*(place for place, _ in intervals), encoding.no_bin])[np.searchsorted(edges, numbers)]
    for place, code in reversed(encoding.codes(float32)):
        places[numbers == code] = place
    places[np.isnan(numbers)] = encoding.place_of("missing")
    return places


def _by_level(values: pa.Array, convert: Callable[[list[str]], Sequence[float]]) -> np.ndarray:
    """Convert each distinct value once."""
    distinct = pc.unique(values)
    levels = [_level(value, pa.types.is_float32(values.type)) for value in distinct.to_pylist()]
    return np.array(convert(levels) or [0])[pc.index_in(values, distinct).to_numpy()]


def _level(value: object, float32: bool) -> str:
    """As `Column.level`. How a fraction is printed does not matter, since it is also looked up as a number."""
    if value is None or value != value:
        return ""
    if isinstance(value, str | bytes):
        return level_of_text(value if isinstance(value, str) else value.decode(errors="replace"))
    if isinstance(value, float):
        return (
            str(int(value))
            if value.is_integer() and abs(value) < 1e18
            else str(np.float32(value) if float32 else value)
        )
    if isinstance(value, datetime):
        return re.sub(r"\.?0*$", "", value.isoformat(" ", "microseconds"))
    text = str(value).lower()
    return re.sub(r"\.?0*$", "", text) if "." in text else text


def _places_of_levels(encoding: Encoding, is_text: bool, float32: bool, levels: list[str]) -> list[int]:
    vocabulary, by_number = encoding.vocabulary(), encoding.levels_by_number(is_text=is_text, float32=float32)
    missing = dict.fromkeys(encoding.words_for_missing(), encoding.place_of_missing_level())
    other = encoding.place_of("other")

    def place_of(level: str, folded: str) -> int:
        for places, key in ((vocabulary.exact, level), (vocabulary.folded, folded), (missing, level.lower())):
            if key in places:
                return places[key]
        number = number_in(level) if by_number else None
        return other if number is None else by_number.get(at_precision(number, float32), other)

    return list(map(place_of, levels, fold(pa.array(levels, pa.string())).to_pylist()))


def _numbers(name: str, values: pa.Array, encoding: Encoding) -> np.ndarray:
    """Text that spells no number is refused, since any WoE for it would be made up."""
    kind = values.type
    if pa.types.is_decimal(kind):
        values = values.cast(pa.string())  # Arrow's own cast does not give the nearest double
    if (
        pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or pa.types.is_boolean(kind)
        or pa.types.is_decimal(kind)
    ):
        return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    if not encoding.saw_numbers:
        return np.full(len(values), np.nan)
    if not pa.types.is_string(kind):
        raise InputError(f"{name!r} was a number in training, but here its type is {kind}; cast it")
    missing = set(encoding.words_for_missing())

    def parse(text: str) -> float:
        number = np.nan if text.lower() in missing else number_in(text, encoding.number_format)
        if number is None:
            raise InputError(not_a_number(name) + text)
        return number

    return _by_level(values, lambda levels: list(map(parse, levels))).astype(float)
