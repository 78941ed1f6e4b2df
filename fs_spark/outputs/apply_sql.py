"""Apply a selection as one SELECT, in any dialect that sqlglot writes.

The inner query reads each column as training did. The outer one holds the bins, and is the part to review.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.dialects.hive import Hive
from sqlglot.errors import ErrorLevel, SqlglotError

from fs_spark.config.thresholds import MAX_LEVEL_CHARACTERS
from fs_spark.errors import ConfigError, OutputError
from fs_spark.inputs.columns import free_name
from fs_spark.inputs.levels import BLANKS, LETTER_FOLDS, unambiguous
from fs_spark.outputs.encoding import Encoding, Encodings, not_a_number

T = TypeVar("T")
Sql = exp.Expression
Branch = tuple[exp.Condition, int]  # a condition, and the place of the values that meet it
_LINE_WIDTH = 250  # the words for a missing value stay on one line
_EXACT_DIGITS = 15
_LONG = "..."


def select_statement(
    table: str, dialect: str, features: Sequence[str], encodings: Encodings, also: Sequence[str]
) -> str:
    if not features:
        raise OutputError("nothing was selected, so there is no SQL to write")
    try:
        writer = Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise ConfigError(f"dialect: {error}") from None
    also = [also] if isinstance(also, str) else also
    names, inner, outer = [*(name for name in also if name not in features), *features], [], []
    taken = list(names)
    for name in names:
        read: Sql = _column(name)
        value, encoding = read, encodings.get(name)
        if encoding and encoding.is_category:
            folded, read = free_name(f"{name} folded", taken), _level(read, encoding)
            taken.append(folded)
            inner.append(_folded(read).as_(folded, quoted=True))
            value = _woe(_level_branches(name, _column(folded), encoding), encoding.place_of("other"), encoding)
        elif encoding:
            read = _number(name, encoding, isinstance(writer, Hive))
            *branches, (_, last) = _number_branches(value, encoding)
            value = _woe(branches, last, encoding)
        inner.append(read.as_(name, quoted=True))
        outer.append(value.as_(name, quoted=True))
    query = exp.select(*outer).from_(exp.select(*inner).from_(_table(table, writer)).subquery("as_trained"))
    try:
        return query.sql(writer, pretty=True, max_text_width=_LINE_WIDTH, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise OutputError(f"the bins cannot be written in {dialect}: {error}") from None


def _table(name: str, dialect: Dialect) -> exp.Table:
    try:
        table = sqlglot.parse_one(name, dialect, into=exp.Table)
    except SqlglotError:
        table = None
    if not isinstance(table, exp.Table) or not all(isinstance(part, exp.Identifier) for part in table.parts):
        raise ConfigError(f"table: {name!r} is no table's name; quote its parts as the dialect does")
    return table


def _woe(branches: Iterable[Branch], otherwise: int, encoding: Encoding) -> Sql:
    cases = [exp.If(this=condition, true=_double(encoding.woes[place])) for condition, place in branches]
    default = _double(encoding.woes[otherwise])
    return exp.Case(ifs=cases, default=default) if cases else default


def _number(name: str, encoding: Encoding, casts_leniently: bool) -> Sql:
    column = _column(name)
    word = exp.Lower(this=exp.Trim(this=_cast(column, "TEXT")))
    missing = column.is_(exp.null()).or_(_among(word, [*encoding.words_for_missing(), "-nan"]))
    value = exp.Case().when(missing, exp.null())
    if encoding.data_type == "boolean":
        value = value.when(word.eq("true"), exp.convert(1)).when(word.eq("false"), exp.convert(0))
    number = _cast(column, "DOUBLE") if encoding.saw_numbers else exp.convert(0)
    if encoding.number_format and encoding.number_format.startswith("1"):
        number = exp.Coalesce(this=_formatted_number(column, encoding.number_format), expressions=[number])
    if casts_leniently:  # outside ANSI mode, Spark would take any text for a missing value
        fault = exp.Concat(expressions=[_text(not_a_number(name)), _cast(column, "TEXT")])
        number = exp.Coalesce(this=number, expressions=[exp.Anonymous(this="RAISE_ERROR", expressions=[fault])])
    return _at_precision(value.else_(number), encoding)


def _formatted_number(column: Sql, number_format: str) -> Sql:
    """Translate the very expression that `transform` gives Spark."""
    from fs_spark.inputs.values import number_in_text

    def spelled_out(node: Sql) -> Sql:
        if isinstance(node, exp.Cast) and isinstance(node.this, exp.HexString):
            return _text(bytes.fromhex(node.this.name).decode())
        return _trimmed(column) if isinstance(node, exp.Column) else node

    return sqlglot.parse_one(number_in_text("cell", number_format), "spark").transform(spelled_out)


def _number_branches(value: Sql, encoding: Encoding) -> Iterator[Branch]:
    """The last is for all that remains."""
    float32 = encoding.data_type == "float"
    yield value.is_(exp.null()), encoding.place_of("missing")
    for place, code in encoding.codes(float32):
        yield value.eq(_edge(code)), place
    for place, edge in encoding.upper_edges(float32):
        above = float(np.nextafter(edge, np.inf))
        if edge == np.inf:
            yield exp.true(), place
            return
        yield (value < _edge(above) if len(repr(above)) < len(repr(edge)) - 2 else value <= _edge(edge)), place
    yield exp.true(), encoding.no_bin


def _level(column: Sql, encoding: Encoding) -> Sql:
    level = exp.Coalesce(this=_trimmed(column), expressions=[_text("")])
    if max(map(len, encoding.vocabulary().exact), default=0) <= MAX_LEVEL_CHARACTERS:
        return level
    start = exp.Substring(this=level.copy(), start=exp.convert(1), length=exp.convert(MAX_LEVEL_CHARACTERS))
    shortened = exp.Concat(expressions=[start, _text(_LONG)])
    return exp.Case().when(exp.Length(this=level.copy()) > MAX_LEVEL_CHARACTERS, shortened).else_(level)


def _level_branches(name: str, folded: Sql, encoding: Encoding) -> Iterator[Branch]:
    """In the order of `transform`: by spelling, by folded spelling, as a missing value, and as a number."""
    level, vocabulary, is_text = _column(name), encoding.vocabulary(), encoding.data_type in ("string", None)
    # Only Spark has the hash that ends a long level, so here it is known by its start.
    entries = [(text[: MAX_LEVEL_CHARACTERS + len(_LONG)], place) for text, place in vocabulary.exact.items()]
    if len(exact := unambiguous(entries)) < len(dict(entries)):
        raise OutputError(f"levels of {name!r} differ only after {MAX_LEVEL_CHARACTERS} characters; shorten them")
    for place, texts in _by_place(exact.items()):
        yield _among(level, texts), place
    short = ((key, place) for key, place in vocabulary.folded.items() if len(key) <= MAX_LEVEL_CHARACTERS)
    for place, keys in _by_place(short):
        yield _among(folded, [each for key in keys for each in _with_idle_endings(key)]), place
    yield _among(exp.Lower(this=level), encoding.words_for_missing()), encoding.place_of_missing_level()
    by_number = encoding.levels_by_number(is_text=is_text, float32=encoding.data_type == "float")
    number = _at_precision(exp.TryCast(this=level.copy(), to=exp.DataType.build("DOUBLE")), encoding)
    for place, numbers in _by_place(by_number.items()):
        words = [word for word, value in (("true", 1), ("false", 0)) if value in numbers]
        found = number.isin(*map(_edge, numbers))
        yield found.or_(_among(exp.Lower(this=level.copy()), words)) if words else found, place


def _folded(level: Sql) -> Sql:
    text: Sql = exp.Lower(this=level.copy())
    for letter, plain in LETTER_FOLDS.items():
        text = exp.Anonymous(this="REPLACE", expressions=[text, _text(letter), _text(plain)])
    return text


def _with_idle_endings(key: str) -> list[str]:
    """Dialects share no regular expressions, so the endings that folding takes off are put on the key."""
    if key[-1:].isalpha():
        return [key, f"{key}."]
    return [key, f"{key} 00:00:00", f"{key}t00:00:00"] if re.search(r"\d[-/.]\d+$", key) else [key]


def _by_place(entries: Iterable[tuple[T, int]]) -> list[tuple[int, list[T]]]:
    keys = defaultdict(list)
    for key, place in entries:
        keys[place].append(key)
    return sorted(keys.items())


def _trimmed(column: Sql) -> Sql:
    return exp.Trim(this=_cast(column, "TEXT"), expression=_text(BLANKS))


def _at_precision(number: Sql, encoding: Encoding) -> Sql:
    return _cast(_cast(number, "FLOAT"), "DOUBLE") if encoding.data_type == "float" else number


def _cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value.copy(), to=exp.DataType.build(kind))


def _among(value: Sql, texts: Iterable[str]) -> exp.In:
    return value.isin(*map(_text, dict.fromkeys(texts)))


def _column(name: str) -> exp.Column:
    return exp.column(name, quoted=True)


def _text(text: str) -> Sql:
    """Spark would replace a ``${variable}`` even inside quotes, so that is written in two parts."""
    parts: list[Sql] = [exp.Literal.string(part) for part in re.split(r"(?<=\$)(?=\{)", text)]
    return exp.Concat(expressions=parts) if len(parts) > 1 else parts[0]


def _edge(number: float) -> Sql:
    """A short decimal becomes the same double in any database."""
    text = repr(float(number))
    is_short = re.fullmatch(r"[-\d.]+", text) and len(text) <= _EXACT_DIGITS
    return exp.Literal(this=text.removesuffix(".0"), is_string=False) if is_short else _double(number)


def _double(number: float) -> Sql:
    """With an exponent, no database takes it for a decimal."""
    if not math.isfinite(number):
        return _cast(_text("Infinity" if number > 0 else "-Infinity"), "DOUBLE")
    text = repr(float(number)).upper()
    return exp.Literal(this=text if "E" in text else f"{text}E0", is_string=False)
