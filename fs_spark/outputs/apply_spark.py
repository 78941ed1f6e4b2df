"""Apply a selection in Spark: keep the selected columns, or replace each value by the WoE of its bin."""

from collections.abc import Mapping, Sequence

import numpy as np
from pyspark.sql import DataFrame

from fs_spark.errors import InputError
from fs_spark.inputs.csv.casts import is_word
from fs_spark.inputs.values import Column, columns_of, finite, folded, number_in_text
from fs_spark.outputs.encoding import Encoding, Encodings, find_columns, not_a_number, warn_of_change
from fs_spark.spark import sql


def apply_to_spark(frame: DataFrame, features: Sequence[str], encodings: Encodings, also: Sequence[str]) -> DataFrame:
    """Return `also` as they are, then `features`: as WoE those that have an encoding. No row is read."""
    present = columns_of(frame)
    found = find_columns(present, features, also)
    columns = {name: present[spelled] for name, spelled in found.items()}
    for name, encoding in encodings.items():
        if columns[name].kind.typeName() == "void":
            warn_of_change(
                name, f"it holds no values, so every row gets WoE {encoding.woes[encoding.place_of('missing')]:.3g}"
            )
    values = [
        f"array({', '.join(map(sql.number, encodings[name].woes))})[{column.slot}]"
        if name in encodings
        else column.slot
        for name, column in columns.items()
    ]
    return _with_places(frame, columns, encodings).selectExpr(*values).toDF(*found)


def count_in_spark(frame: DataFrame, encodings: Encodings, weight: str | None) -> dict[str, np.ndarray]:
    """Return each feature's rows by place, from one read."""
    present = columns_of(frame)
    found = find_columns(present, list(encodings), [weight] if weight else [])
    columns = {name: present[spelled] for name, spelled in found.items()}
    places, weights = (
        ", ".join(columns[name].slot for name in encodings),
        finite(columns[weight].number) if weight else "1D",
    )
    rows = _with_places(frame, columns, encodings).selectExpr(f"posexplode(array({places}))", f"{weights} AS weight")
    counts = [np.zeros(encoding.no_bin + 1) for encoding in encodings.values()]
    with sql.explained(InputError, "cannot encode"):
        for feature, place, total in rows.groupBy("pos", "col").sum("weight").collect():
            counts[feature][place] = total or 0.0
    return dict(zip(encodings, counts, strict=True))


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
        f"IF({is_word(level, encoding.words_for_missing())}, {encoding.place_of_missing_level()}, NULL)",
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
    if not encoding.saw_numbers:
        return "DOUBLE(NULL)"  # training saw only missing values
    if not column.is_text:
        raise InputError(f"{name!r} was a number in training, but here its type is {column.kind.typeName()}; cast it")
    text = column.level
    fault = f"concat({sql.text(not_a_number(name))}, {text})"
    value = f"coalesce({number_in_text(text, encoding.number_format)}, raise_error({fault}))"
    return f"IF({is_word(text, encoding.words_for_missing())}, NULL, {value})"


def _place_of_number(slot: str, encoding: Encoding, float32: bool) -> str:
    value = _rounded(slot, float32)
    cases = [f"WHEN {value} IS NULL OR isnan({value}) THEN {encoding.place_of('missing')}"]
    cases += [f"WHEN {value} = {sql.number(code)} THEN {place}" for place, code in encoding.codes(float32)]
    cases += [f"WHEN {value} <= {sql.number(edge)} THEN {place}" for place, edge in encoding.upper_edges(float32)]
    return f"CASE {' '.join(cases)} ELSE {encoding.no_bin} END"


def _rounded(number: str, float32: bool) -> str:
    return f"DOUBLE(FLOAT({number}))" if float32 else number
