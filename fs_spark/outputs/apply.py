"""Apply a selection to new data: keep the selected columns, or replace each value by the WoE of its bin."""

import warnings
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from fs_spark.errors import FsSparkWarning, InputError, did_you_mean, list_problems
from fs_spark.inputs.columns import as_spelled, at_precision
from fs_spark.inputs.csv.casts import is_word
from fs_spark.inputs.pandas_frames import from_pandas
from fs_spark.inputs.values import Column, columns_of, folded, number_in_text
from fs_spark.outputs.encoding import Encoding
from fs_spark.spark import sql

Encodings = Mapping[str, Encoding]


def apply_to_spark(frame: DataFrame, features: Sequence[str], encodings: Encodings, also: Sequence[str]) -> DataFrame:
    """Return `also` as they are, then `features`: as WoE those that have an encoding. No row is read."""
    present = columns_of(frame)
    found = _find_columns(present, features, also)
    columns = {name: present[spelled] for name, spelled in found.items()}
    for name, encoding in encodings.items():
        if columns[name].kind.typeName() == "void":
            _warn(name, f"it holds no values, so every row gets WoE {encoding.woes[encoding.place_of('missing')]:.3g}")
    values = [
        f"array({', '.join(map(sql.number, encodings[name].woes))})[{column.slot}]"
        if name in encodings
        else column.slot
        for name, column in columns.items()
    ]
    return _with_places(frame, columns, encodings).selectExpr(*values).toDF(*found)


def apply_to_pandas(
    spark: SparkSession, frame: pd.DataFrame, features: Sequence[str], encodings: Encodings, also: Sequence[str]
) -> pd.DataFrame:
    """As `apply_to_spark`. The rows are at hand, so a column whose values miss their bins draws a warning."""
    labels = {str(label): label for label in frame.columns}
    found = _find_columns(labels, features, also)
    result = frame[[labels[spelled] for spelled in found.values()]].copy()
    if result.shape[1] > len(found):
        raise InputError(f"two columns are named {result.columns[result.columns.duplicated()][0]!r}; rename one")
    result.columns = [labels.get(name, name) for name in found]
    if not encodings:
        return result
    rows = from_pandas(spark, result[[labels.get(name, name) for name in encodings]])
    columns = columns_of(rows)
    with sql.explained(InputError, "cannot encode"):
        places: pd.DataFrame = _with_places(rows, columns, encodings).toPandas()
    for name, encoding in encodings.items():
        column = places[columns[name].slot].to_numpy(np.intp)
        result[labels.get(name, name)] = np.take(encoding.woes, column)
        if mismatch := encoding.mismatch(column):
            _warn(name, mismatch)
    return result


def _find_columns(columns: Collection[str], features: Sequence[str], also: Sequence[str]) -> dict[str, str]:
    """Map each name of the output to that of its column in the new data."""
    also = [also] if isinstance(also, str) else also
    found = {name: as_spelled(name, columns) for name in [*(name for name in also if name not in features), *features]}
    if absent := [name for name, spelled in found.items() if spelled not in columns]:
        raise InputError(list_problems([f"no column {name!r}{did_you_mean(name, columns)}" for name in absent]))
    return found


def _warn(name: str, fault: str) -> None:
    warnings.warn(f"{name!r} is not as it was in training: {fault}", FsSparkWarning, stacklevel=4)


def _with_places(frame: DataFrame, columns: Mapping[str, Column], encodings: Encodings) -> DataFrame:
    """Replace each encoded column by its values' places. It takes two steps, so that each value is read once."""
    values, places = [], []
    for name, column in columns.items():
        encoding = encodings.get(name)
        if encoding is None:
            value = place = column.slot
        else:
            float32 = column.is_float32 or encoding.data_type == "float"
            if encoding.is_category:
                value, place = column.level, _place_of_level(column, encoding, float32)
            else:
                value, place = _number(name, column, encoding), _place_of_number(column.slot, encoding, float32)
        values.append(f"{value} AS {column.slot}")
        places.append(f"{place} AS {column.slot}")
    return sql.by_position(frame).selectExpr(*values).selectExpr(*places)


def _place_of_level(column: Column, encoding: Encoding, float32: bool) -> str:
    level, vocabulary = column.slot, encoding.vocabulary()
    by_number = encoding.levels_by_number(is_text=column.is_text, float32=float32)
    steps = [
        _looked_up(level, {sql.text(text): place for text, place in vocabulary.exact.items()}),
        _looked_up(folded(level), {sql.text(text): place for text, place in vocabulary.folded.items()}),
        f"IF({is_word(level, ['', *encoding.words_for_missing()])}, {encoding.place_of_missing_level()}, NULL)",
        _looked_up(
            _rounded(number_in_text(level), float32), {sql.number(number): place for number, place in by_number.items()}
        ),
    ]
    return f"coalesce({', '.join(steps)}, {encoding.place_of('other')})"


def _looked_up(key: str, places: Mapping[str, int]) -> str:
    entries = ", ".join(f"{literal}, {place}" for literal, place in places.items())
    return f"try_element_at(map({entries}), {key})" if places else "NULL"


def _number(name: str, column: Column, encoding: Encoding) -> str:
    """Text that spells no number stops the job, since any WoE for it would be made up."""
    if column.is_number:
        return column.number
    if not any(encoding.of_kind("interval")) and not any(encoding.of_kind("special")):
        return "DOUBLE(NULL)"  # training saw only missing values
    if not column.is_text:
        raise InputError(f"{name!r} was a number in training, but here its type is {column.kind.typeName()}; cast it")
    text = column.level
    fault = f"concat({sql.text(f'{name!r} was a number in training, but here it holds the text ')}, {text})"
    value = f"coalesce({number_in_text(text, encoding.number_format)}, raise_error({fault}))"
    return f"IF({is_word(text, ['', *encoding.words_for_missing()])}, NULL, {value})"


def _place_of_number(slot: str, encoding: Encoding, float32: bool) -> str:
    value = _rounded(slot, float32)
    cases = [f"WHEN {value} IS NULL OR isnan({value}) THEN {encoding.place_of('missing')}"]
    for place, each in encoding.of_kind("special"):
        # A code without rows was declared and never seen.
        code = sql.number(at_precision(each["lower"], float32))
        cases.append(f"WHEN {value} = {code} THEN {place if each['count'] else encoding.no_bin}")
    cases += [f"WHEN {value} <= {sql.number(edge)} THEN {place}" for place, edge in encoding.upper_edges(float32)]
    return f"CASE {' '.join(cases)} ELSE {encoding.no_bin} END"


def _rounded(number: str, float32: bool) -> str:
    return f"DOUBLE(FLOAT({number}))" if float32 else number
