import gzip
from decimal import Decimal

import pytest

from fs_spark.config.thresholds import MAX_CELL_CHARACTERS, MAX_COLUMNS
from fs_spark.errors import InputError
from fs_spark.inputs.columns import Declared
from fs_spark.inputs.csv.options import CsvOptions
from fs_spark.inputs.csv.reader import read_csv
from fs_spark.inputs.files import Listing

CLEAN = 'city,amount,ok\nZürich,1234.5,true\n"a, ""b""",-2,false\nZürich,,true\n'
ROWS = [("Zürich", 1234.5, True), ('a, "b"', -2.0, False), ("Zürich", None, True)]
MANY_ROWS = "a,b\n" + "1,x\n" * 200  # more than the head holds


def read_path(spark, path, options=None, **declared):
    source = read_csv(Listing.of(spark, str(path), is_local=True), CsvOptions(**options or {}), Declared(**declared))
    if source.unclear:
        raise InputError(*source.unclear.values())
    return source.frame


@pytest.fixture
def read(spark, tmp_path):
    def read(content, options=None, name="table.csv", session=spark, **declared):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(session, path, options, **declared)

    return read


@pytest.fixture(scope="module", params=["true", "false"], ids=["ansi", "not ansi"])
def either_mode(spark, request):
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", request.param)
    return session


def rows_of(frame):
    return [tuple(row) for row in frame.collect()]


SAVED = {
    "clean": (CLEAN, {}),
    "bom and crlf": ('\ufeff"city"' + CLEAN[4:].replace("\n", "\r\n"), {}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "UTF-16"}),
    "latin-1": (CLEAN.encode("latin-1"), {"encoding": "ISO-8859-1"}),
    "european": ('city;amount;ok\nZürich;1.234,5;TRUE\n"a, ""b""";-2;False\nZürich;n/a;TRUE\n', {}),
    "title and empty rows": ("\n,,\nLoans,,\n,,\n" + CLEAN + "\n  \n,,\n", {}),
    "spaces": (CLEAN.replace(",1234.5", ', " 1234.5 "').replace(",true", ", true "), {}),
    "trailing separators": (CLEAN.replace("e\n", "e,\n"), {}),
    "repeated header": (CLEAN.replace("false\n", "false\ncity,amount,ok\n"), {}),
    "totals": (CLEAN + "Total,1232.5,\n", {"totals_row": "drop"}),
    "own missing word": (CLEAN.replace(",,", ",Unknown,"), {"missing": ["unknown"]}),
}


@pytest.mark.parametrize(("content", "options"), SAVED.values(), ids=SAVED)
def test_a_saved_file_reads_as_the_clean_one(read, content, options):
    frame = read(content, options)
    assert frame.dtypes == [("city", "string"), ("amount", "double"), ("ok", "boolean")]
    assert rows_of(frame) == ROWS


def test_gzip(read):
    assert rows_of(read(gzip.compress(CLEAN.encode()), name="table.csv.gz")) == ROWS


def test_names_and_levels_stay_text(read):
    level = "x'; drop table runs; -- ${a}"
    frame = read(f',emp.var.rate,"distance, km",年齢,a`b\n0,1,2,3,{level}\n1,1,2,3,{level.upper()}\n')
    assert frame.columns == ["", "emp.var.rate", "distance, km", "年齢", "a`b"]
    assert {row[4] for row in frame.collect()} == {level, level.upper()}


def test_numbers_as_people_write_them(read, either_mode):
    frame = read(
        "money;signs;share;id;words\n"
        "$1,234.50;(1.5);12.5%;1234567890123456789;NaN\n"
        "-$2;\u22122e-1;5 %;1234567890123456788;?\n"
        "$1 000;3-;-;NA;5.00E+05\n"
        "$.5;-inf;0%;7;.\n",
        session=either_mode,
    )
    assert rows_of(frame) == [
        (1234.5, -1.5, 0.125, Decimal(1234567890123456789), None),
        (-2.0, -0.2, 0.05, Decimal(1234567890123456788), None),
        (1000.0, -3.0, None, None, 500000.0),
        (0.5, float("-inf"), 0.0, Decimal(7), None),
    ]


def test_dates_as_people_write_them(read, either_mode):
    spellings = {
        "31/01/2024": "2024-01-31 00:00:00",
        "01.02.2024 7:05": "2024-02-01 07:05:00",
        "1/2/99 12:30:15 AM": "1999-02-01 00:30:15",
        "2024/3/4 1:00 pm": "2024-03-04 13:00:00",
        "2024-03-04T10:00+02:00": "2024-03-04 10:00:00",
        "2024-03-04T10:00:00.5Z": "2024-03-04 10:00:00.5",
        "5-SEP-24": "2024-09-05 00:00:00",
        "March 3rd, 2024": "2024-03-03 00:00:00",
        "Dec-2015": "2015-12-01 00:00:00",
        "2015-11": "2015-11-01 00:00:00",
        "n/a": None,
    }
    either_mode.conf.set("spark.sql.session.timeZone", "UTC")
    frame = read("t;y\n" + "".join(f"{date};1\n" for date in spellings), session=either_mode, dates=["t"])
    assert [row[0] for row in frame.selectExpr("string(t)").collect()] == list(spellings.values())


@pytest.mark.parametrize("cell", ["one\ntwo", "one\n2,two"])
def test_a_line_break_in_quotes_far_down(read, cell):
    assert rows_of(read(f'{MANY_ROWS}2,"{cell}"\n3,z\n'))[199:] == [(1.0, "x"), (2.0, cell), (3.0, "z")]


def test_a_quote_left_open_loses_no_row(read):
    assert rows_of(read('a,b\n1,"x\n2,y\n3,z\n')) == [(1.0, "x"), (2.0, "y"), (3.0, "z")]


def test_short_rows_can_be_padded(read):
    assert rows_of(read("a,b\n1,2\n3\n", {"pad_short_rows": True})) == [(1.0, 2.0), (3.0, None)]


REFUSED = {
    "stray word": (MANY_ROWS + "soon,x\n", r"column 'a'.*'soon' \(data row 201 of table.csv\).*csv.missing"),
    "long row": (MANY_ROWS + "1,x,y\n", r"'1,x,y' \(data row 201 .* more cells than the header's 2"),
    "long rows": ("a,b\n1,2,3\n4,5,6\n", "'3' .* is beyond the header's 2 cells"),
    "short row": (MANY_ROWS + "1\n", "fewer cells .*csv.pad_short_rows"),
    "names alike": ("a,b,a\n1,2,3\n", "columns 1 and 3 are both named 'a'"),
    "totals": (CLEAN + "Total,1232.5,\n", "csv.totals_row"),
    "latin-1": (CLEAN.encode("latin-1"), "column 'city'.*csv.encoding"),
    "utf-16": (CLEAN.encode("utf-16"), "csv.encoding"),
    "empty": ("", "the file is empty"),
    "open quote": ('a,b\n1,"x\ny"\n2,"z\n3,u\n4,v\n', "close its quote"),
    "stray quote": ('a,b\n1,"x\n2,"y"\n3,z\n', "a quote is never closed"),
    "long cell": (MANY_ROWS + "1," + "x" * (MAX_CELL_CHARACTERS + 1), "limit of 1,000,000 characters"),
    "endless line": (MANY_ROWS + "x" * 5 * MAX_CELL_CHARACTERS, "a line is longer than"),
    "wide row": (MANY_ROWS + "1," * (MAX_COLUMNS + 5), "limit of 20,000 columns|more cells than"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_unknown_encoding_is_refused(read):
    with pytest.raises(InputError, match=r"does not read csv\.encoding=klingon"):
        read(CLEAN, {"encoding": "klingon"})


def test_a_folder_is_one_table_only_if_its_headers_agree(spark, tmp_path):
    for year, content in {2023: "Loans\na,b\n1,2\n", 2024: "Loans of 2024\na,b\n3,4\n5,6\n"}.items():
        (tmp_path / f"year={year}").mkdir()
        (tmp_path / f"year={year}" / "part.csv").write_text(content)
    assert sorted(rows_of(read_path(spark, tmp_path))) == [(1, 2, 2023), (3, 4, 2024), (5, 6, 2024)]

    (tmp_path / "year=2023" / "swapped.csv").write_text("Loans\nb,a\n1,2\n")
    with pytest.raises(InputError, match=r"swapped\.csv has 'b' as column 1, where 'a' is expected"):
        read_path(spark, tmp_path)


def test_a_plain_file_is_split_and_typed_on_every_split(spark, read):
    session = spark.newSession()
    session.conf.set("spark.sql.files.maxPartitionBytes", "300")
    frame = read("Loans\n" + MANY_ROWS + '"2,5",y\n', session=session)
    assert frame.rdd.getNumPartitions() == 3
    assert rows_of(frame) == [(1.0, "x")] * 200 + [(2.5, "y")]


def test_ten_thousand_columns_take_three_jobs(spark, read):
    numbers = ",".join(map(str, range(10_000)))
    spark.sparkContext.setJobGroup("wide csv", "")
    frame = read(",".join(f"v{column}" for column in range(10_000)) + f"\n{numbers}\n{numbers}\n")
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup("wide csv")
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert len(jobs) == 3  # the listing, the head and the profile
    assert rows_of(frame.select("v0", "v9999")) == [(0.0, 9999.0)] * 2


def test_public_tables(spark, public_data):
    def table(name):
        return read_path(spark, public_data / name)

    assert dict(table("telco_churn.csv").dtypes)["TotalCharges"] == "double"
    assert {kind for _, kind in table("polish_bankruptcy_5year.csv.gz").dtypes} == {"double"}
    assert table("ames.csv").where("`Mas Vnr Type` = 'None'").count() == 1752
    assert table("bank-additional-full.csv.gz").first()["cons.price.idx"] == 93.994
