"""Read Parquet as its writer meant it. Spark alone refuses some types, and forgets units and time zones."""

from dataclasses import dataclass

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_type

from fs_spark.errors import InputError
from fs_spark.inputs.files import File, Listing
from fs_spark.inputs.locations import without_globs
from fs_spark.inputs.source import Source
from fs_spark.spark import sql

_MOST_FETCHED_BYTES = 256 * 2**20  # Spark can hand over a remote file's end only by reading all of it
_LEAST_NANOSECONDS = 10**17  # since 1970, as of 1973
_PEEKED_ROWS = 1_000
_SIGNED = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20)}


@dataclass(frozen=True)
class _Written:
    """A column as one file holds it."""

    file: File
    kind: pa.DataType
    spark_type: types.DataType | None  # None if it is not a number, a text or a date that Spark can read
    zone: str | None  # only if its writer named one


def read_parquet(listing: Listing) -> Source:
    reader, unreadable = listing.reader(), {}
    try:
        # Without the merge, a column that only some files have would come and go with their order.
        frame = reader.option("mergeSchema", True).parquet(listing.pattern)
        needs_footers = any(kind in ("bigint", "timestamp") for _, kind in frame.dtypes)
    except sql.SPARK_ERRORS:
        # The files tell which column Spark stumbled on. All the others can still be read.
        columns = _written_columns(listing)
        unreadable = {name: str(each.kind) for name, each in columns.items() if each.spark_type is None}
        if not unreadable and not any(map(_in_nanoseconds, columns.values())):
            raise
        readable = [types.StructField(name, each.spark_type) for name, each in columns.items() if each.spark_type]
        frame = reader.schema(types.StructType(readable)).parquet(listing.pattern)
        frame = frame.selectExpr("*", *(f"BINARY(NULL) AS {sql.identifier(name)}" for name in unreadable))
    else:
        columns = _written_columns(listing) if needs_footers and _worth_opening(listing, frame) else {}
    clocks = {
        position: _wall_clock(f"c{position}", columns[name], kind)
        for position, (name, kind) in enumerate(frame.dtypes)
        if name in columns and name not in unreadable and (_in_nanoseconds(columns[name]) or columns[name].zone)
    }
    return Source(sql.with_values(frame, clocks), unreadable=unreadable)


def _wall_clock(slot: str, column: _Written, read_as: str) -> str:
    """Return the time that the writer's clock showed, which no session's zone can then move to another month."""
    if read_as not in ("bigint", "timestamp"):
        return slot
    microseconds = f"({slot} DIV 1000)" if read_as == "bigint" else f"unix_micros({slot})"
    moment = f"TIMESTAMP_NTZ'1970-01-01 00:00:00' + {microseconds} * INTERVAL '0.000001' SECOND"
    return f"convert_timezone('UTC', {sql.text(column.zone or 'UTC')}, {moment})"


def _in_nanoseconds(column: _Written) -> bool:
    return pa.types.is_timestamp(column.kind) and column.kind.unit == "ns"


def _worth_opening(listing: Listing, frame: DataFrame) -> bool:
    """A large remote file is fetched only if some of its whole numbers are large enough to be nanoseconds."""
    if listing.is_local or min(file.size for file in listing.files) <= _MOST_FETCHED_BYTES:
        return True
    longs = [f"c{position}" for position, (_, kind) in enumerate(frame.dtypes) if kind == "bigint"]
    rows = sql.by_position(frame).select(*longs).limit(_PEEKED_ROWS).collect()
    columns = ([abs(value) for value in column if value is not None] for column in zip(*rows, strict=True))
    return any(not values or max(values) >= _LEAST_NANOSECONDS for values in columns)


def _written_columns(listing: Listing) -> dict[str, _Written]:
    """Merge the schemas of all local files; of remote ones, the smallest stands for the rest."""
    files = listing.files if listing.is_local else [min(listing.files, key=lambda file: file.size)]
    columns: dict[str, _Written] = {}
    previous = None
    for file in files:
        footer = _footer(listing, file)
        # Spark writes its own timestamps in an old form, which Arrow would take for nanoseconds.
        schema = parquet.ParquetFile(
            pa.BufferReader(b""), metadata=footer, coerce_int96_timestamp_unit="us"
        ).schema_arrow
        if previous is not None and schema.equals(previous):
            continue
        previous, names_zones = schema, b"ARROW:schema" in (footer.metadata or {})
        for field in schema:
            zone = getattr(field.type, "tz", None) if names_zones else None
            found = _Written(file, field.type, _spark_type(field.type, names_zones), zone)
            first = columns.setdefault(field.name, found)
            if first.spark_type != found.spark_type:
                raise InputError(
                    f"input: the column {field.name!r} is {first.kind} in {listing.shown(first.file)}, but "
                    f"{found.kind} in {listing.shown(file)}; write all files with one type for it"
                )
    return columns


def _footer(listing: Listing, file: File) -> parquet.FileMetaData:
    source = listing.local(file)
    if source is None:
        content = listing.spark.read.format("binaryFile").load(without_globs(file.path))
        # A file ends with its footer, the footer's length with the lowest byte first, and four letters.
        length = ", ".join(f"substring(content, -{place}, 1)" for place in (5, 6, 7, 8))
        size = f"least(BIGINT(conv(hex(concat({length})), 16, 10)) + 8, length)"
        source = pa.BufferReader(bytes(content.selectExpr(f"substring(content, -INT({size}))").collect()[0][0]))
    try:
        return parquet.read_metadata(source)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"input: {listing.shown(file)} is not a whole Parquet file: {error}") from error


def _spark_type(kind: pa.DataType, from_arrow: bool) -> types.DataType | None:
    kind = _SIGNED.get(kind, kind.value_type if pa.types.is_dictionary(kind) else kind)
    if pa.types.is_timestamp(kind):
        if kind.unit == "ns":
            return types.LongType()
        return types.TimestampNTZType() if from_arrow and not kind.tz else types.TimestampType()
    if pa.types.is_duration(kind):
        return types.LongType()
    if pa.types.is_null(kind):
        return types.IntegerType()
    if pa.types.is_date(kind):
        return types.DateType()
    if "string" in str(kind) and not pa.types.is_nested(kind):
        return types.StringType()
    is_number = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()) or pa.types.is_decimal128(kind)
    return from_arrow_type(kind) if is_number or pa.types.is_boolean(kind) else None
