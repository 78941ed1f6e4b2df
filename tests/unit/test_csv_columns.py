import pyarrow as pa
import pytest

from fs_spark.errors import InputError
from fs_spark.inputs.columns import Declared
from fs_spark.inputs.csv.columns import Reading, decide
from fs_spark.inputs.csv.layout import Layout
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.profile import Profile
from fs_spark.inputs.csv.profiler import Profiler

BATCH = pa.schema({"cells": pa.list_(pa.string()), "misfit": pa.string(), "file": pa.string(), "start": pa.int64()})


def decided(columns, options=None, separator=";", rows_per_split=100, **declared):
    options = CsvOptions(**options or {})
    layout = Layout(separator, tuple(columns), len(columns), len(columns), title_rows=0, multiline=False)
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    profile = Profile(layout.width)
    for start in range(0, len(rows), rows_per_split):
        split = rows[start : start + rows_per_split]
        constants = {"misfit": None, "file": "file:/data/loans.csv", "start": start}
        profiler = Profiler(layout, options)
        profiler.add(pa.RecordBatch.from_pylist([{"cells": row, **constants} for row in split], BATCH))
        profile.merge(profiler.profile)
    return decide(layout, profile, options, Declared(**declared))


def readings(*arguments, **options):
    found = decided(*arguments, **options)
    if found.unclear:
        raise InputError(*found.unclear.values())
    return list(found.by_position.values())


@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        (["1", "5.00E+05", "-inf", ".5"], Reading("DOUBLE")),
        (["1", "NA", "?", " ", "Null", "#DIV/0!", None], Reading("DOUBLE")),
        (["1234567890123456789", "7"], Reading("DECIMAL(38,0)")),
        (["1" * 39, "7"], Reading("STRING")),
        (["1,5", "1.234"], Reading("DOUBLE", decimal=",")),
        (["1,234.5", "12,34,567"], Reading("DOUBLE", decimal=".")),
        (["5%", "7,5 %"], Reading("DOUBLE", decimal=",", percent=True)),
        (["TRUE", "false", "n/a"], Reading("BOOLEAN")),
        (["None", "Stone", "NA"], Reading("STRING")),
        (["A1", "B2", "3"], Reading("STRING")),
        (["1.2.10", "1.3.11"], Reading("STRING")),
        (["2024-01-31", "NA"], Reading("DATE")),
        (["9999-12-31", "2024-02-29"], Reading("DATE")),
        (["29 February 24", "1-SEP-24"], Reading("DATE", date_forms=("day and month name",))),
        (["2023-02-29", "31 Apr 2024", "2024-13-01", "2024-00-10"], Reading("STRING")),
        (["01/02/2024 10:00"], Reading("TIMESTAMP_NTZ", date_forms=("dmy",))),
        (["Paris", "PARIS", "Paris"], Reading("STRING")),
        (["02134", "90210", "NA"], Reading("STRING", digits=True)),
        (["007.5", "012"], Reading("DOUBLE")),
        (["-0012", "00034"], Reading("DOUBLE")),
    ],
)
@pytest.mark.parametrize("rows_per_split", [1, 100])
def test_a_column_is_typed_on_all_its_cells(cells, reading, rows_per_split):
    assert readings({"x": cells}, rows_per_split=rows_per_split) == [reading]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2", "soon"], {}, r"'x' holds numbers.*'soon' \(data row 3 of loans.csv\).*csv.missing"),
        (["1.234", "5"], {}, "'1.234'.*set csv.decimal"),
        (["1,234", "5"], {}, "'1,234'.*set csv.decimal"),
        (["1,5", "2.5"], {}, "mixes decimal marks"),
        (["1.5"], {"decimal": ","}, "'1.5'.*but csv.decimal is ','"),
        (["$1", "€2"], {}, "mixes units"),
        (["5%", "5"], {}, "mixes plain numbers with percentages"),
        (["05", *["120"] * 150], {}, "leading zero, such as '05'.*`categorical`.*`numeric`"),
        (["AA", "Aa"], {}, "set csv.spellings"),
        ([*(f"town {number}" for number in range(2000)), " b7", "B7"], {}, "both 'B7' and 'b7'"),
        (["Z\ufffdrich"], {}, "set csv.encoding"),
    ],
)
def test_an_unclear_column_stays_text_with_its_refusal(cells, options, message):
    with pytest.raises(InputError, match=message):
        readings({"x": cells}, options)
    assert decided({"x": cells}, options).by_position == {0: Reading("STRING")}


def test_the_decimal_mark_comes_from_the_option_or_the_other_columns():
    assert readings({"x": ["1.234"]}, {"decimal": ","})[0].decimal == ","
    assert readings({"x": ["1.234"], "y": ["0,5"]})[0].decimal == ","
    assert readings({"x": ["1.234"], "y": ["0.5"]})[0] == Reading("DOUBLE")
    assert readings({"x": ["1.234"]}, separator=",") == [Reading("DOUBLE")]


def test_declared_categories_may_mix_numbers_and_words():
    columns = {"mixed": ["1", "2", "3+"], "plain": ["1", "2", "3"], "codes": ["AA", "Aa", "aa"]}
    assert readings(columns, text=list(columns)) == [Reading("STRING"), Reading("DOUBLE"), Reading("STRING")]


@pytest.mark.parametrize(
    ("cells", "options", "order"),
    [
        (["01/02/2024", "31/01/2024"], {}, "dmy"),
        (["1/2/24", "1/31/24"], {}, "mdy"),
        (["01/02/2024"], {"date_order": "mdy"}, "mdy"),
    ],
)
def test_the_order_of_a_time_column_is_found_or_given(cells, options, order):
    assert readings({"t": cells}, options, dates=["t"]) == [Reading("DATE", date_forms=(order,))]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2024"], {}, "set csv.date_order to dmy or mdy"),
        (["31/01/2024", "01/31/2024"], {}, "fit no one order"),
        (["31/01/2024"], {"date_order": "mdy"}, "do not all fit csv.date_order=mdy"),
        (["2023-02-28", "2023-02-29"], {}, "'2023-02-29'.* is not a date"),
    ],
)
def test_unclear_dates_are_refused_only_in_the_time_column(cells, options, message):
    with pytest.raises(InputError, match=message):
        readings({"t": cells}, options, dates=["t"])
    assert readings({"t": cells}, options)[0].type == "DATE"
