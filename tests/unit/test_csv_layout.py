import pytest
from pydantic import ValidationError

from fs_spark.config.thresholds import MAX_COLUMNS
from fs_spark.errors import InputError
from fs_spark.inputs.csv.layout import find_layout
from fs_spark.inputs.csv.options import CsvOptions


def layout_of(text, **options):
    return find_layout(text.split("\n"), CsvOptions(**options))


@pytest.mark.parametrize(
    ("text", "separator", "header", "title_rows"),
    [
        ("a,b\n1,2", ",", ("a", "b"), 0),
        ("a;b\n1,5;2,5\n3,5;4,5", ";", ("a", "b"), 0),
        ("a\tb\n1\t2", "\t", ("a", "b"), 0),
        ("a,b\nx|y|z,1\nu|v|w,2", ",", ("a", "b"), 0),
        ('\ufeff"distance, km"; 年齢 \n1;2', ";", ("distance, km", "年齢"), 0),
        (",a\n0,1", ",", ("", "a"), 0),
        ("a,b,\n1,2,", ",", ("a", "b"), 0),
        ("only\n1\n2", ",", ("only",), 0),
        ("sep=:\na:b\n1:2", ":", ("a", "b"), 1),
        ("Loans,,\n,,\na,b,c\n1,2,3", ",", ("a", "b", "c"), 1),
        ("Loans, by month\nExported today\na;b;c\n1;2;3", ";", ("a", "b", "c"), 2),
        ("Loans\nname,2023,2024\nx,1,2", ",", ("name", "2023", "2024"), 1),
        ("Who,,What,\na,b,c,d\n1,2,3,4", ",", ("a", "b", "c", "d"), 1),
        ("a,b\n1,2,3\n4,5,6", ",", ("a", "b"), 0),
    ],
)
def test_separator_and_header_are_found(text, separator, header, title_rows):
    layout = layout_of(text)
    assert (layout.separator, layout.header, layout.title_rows) == (separator, header, title_rows)


def test_options_overrule_what_is_found():
    layout = layout_of("x,y;z\na,b;c\n1,5;2", separator=";", skip_rows=1)
    assert layout.header == ("a,b", "c")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", {}, "the file is empty"),
        ("a,b;c\n1,5;2", {}, "by ',' or by ';'; set csv.separator"),
        ("a;b\n1;2", {"separator": ","}, "each holds ';'; set csv.separator"),
        ("a,b\n1,2", {"skip_rows": 2}, "check csv.skip_rows"),
        ("a\0,\0b\0", {}, "set csv.encoding"),
        pytest.param("a," * MAX_COLUMNS + "a", {}, "20,001 columns, and the limit is 20,000", id="too wide"),
    ],
)
def test_an_unclear_head_is_refused(text, options, message):
    with pytest.raises(InputError, match=message):
        layout_of(text, **options)


def test_awkward_characters_have_names():
    options = CsvOptions(separator="tab", decimal="comma", missing=-999)
    assert (options.separator, options.decimal, options.missing) == ("\t", ",", ("-999",))
    with pytest.raises(ValidationError, match="one character"):
        CsvOptions(separator=";;")
