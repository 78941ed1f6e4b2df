"""Tell what each cell looks like on its own. A cell can have several traits; its column decides what they mean."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.inputs.csv import dates
from fs_spark.inputs.csv.dates import matches
from fs_spark.inputs.csv.layout import UNDECODED
from fs_spark.inputs.levels import BLANKS, MISSING_WORDS, is_short_code

# Each filled cell has exactly one of these traits.
NUMBER = "number"
BOOLEAN = "boolean"
DATE = "date"
TEXT = "text"
MISSING_WORD = "missing word"  # missing among numbers, booleans and dates, but a level among text
DECLARED_MISSING = "declared missing"

SHORT_CODE = "short code"
PADDED = "padded"
NOT_DECODED = "not decoded"

NEEDS_POINT = "needs a decimal point"  # 1.5 and 1,234.5
NEEDS_COMMA = "needs a decimal comma"  # 1,5 and 1.234,5
UNCLEAR_POINT = "unclear point"  # 1.234
UNCLEAR_COMMA = "unclear comma"  # 1,234
FORMATTED = "formatted"  # a cast cannot read it
NOT_DIGITS = "more than digits"
AMOUNT = "no code"  # it has a fraction or a unit, or is negative and padded
LEADING_ZERO = "leading zero"  # 007
OWN_SPELLING = "own spelling"  # 1.10, +44 and 1E5, which a double would not print that way
LONG = "too long for a double"
HUGE = "too long for a decimal"
PERCENT = "percent"
CURRENCIES = {"$": r"\$|USD", "€": "€|EUR", "£": "£|GBP", "¥": "¥|JPY", "₹": "₹|INR", "CHF": "CHF"}

CLEAR_DATE = "clear date"
NOT_ISO = "not ISO"
HAS_CLOCK = "has a clock"

SPACES = " \u00a0\u202f\u2009"
GROUPING = SPACES + "'\u2019"
MINUS = "\\-\u2212\u2013"  # for a character class

_EXPONENT = r"(?:[eE][+-]?\d+)?"
PLAIN_NUMBER = rf"^[+-]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))$"
_DIGITS = rf"[\d.,](?:[\d.,{GROUPING}]*\d)?{_EXPONENT}"
_MONEY = f"(?:{'|'.join(CURRENCIES.values())})"
_AMOUNT = rf"(?:{_MONEY}[{SPACES}]?{_DIGITS}|{_DIGITS}(?:[{SPACES}]?(?:%|{_MONEY}))?)"
_SIGNED = (
    rf"^(?:[+{MINUS}]?{_AMOUNT}|{_AMOUNT}-|\({_AMOUNT}\)|{_MONEY}[{SPACES}]?(?:[{MINUS}]{_DIGITS}|\({_DIGITS}\)))$"
)
DIGITS_OF_AMOUNT, NEGATIVE_AMOUNT = "[0-9.,].*[0-9]|[0-9]", f"^[^0-9]*[({MINUS}]|-$"

Traits = Iterator[tuple[str, np.ndarray]]


def traits(cells: pa.Array, declared_missing: Collection[str]) -> Traits:
    """Yield each trait with the positions of the cells that have it. No cell may be null."""
    values = pc.utf8_trim(cells, BLANKS)
    lengths = pc.binary_length(values).to_numpy()
    yield PADDED, np.flatnonzero((lengths != pc.binary_length(cells).to_numpy()) | (lengths == 0))
    left = np.flatnonzero(lengths)
    if declared_missing:
        declared = _among(values.take(left), declared_missing)
        yield DECLARED_MISSING, left[declared]
        left = left[~declared]

    # Each step looks only at what the steps before it left, so the usual cell meets few patterns.
    for step, kind in ((_short_whole, NUMBER), (_plain, NUMBER), (_words, None), (_formatted, NUMBER), (_date, DATE)):
        if not len(left):
            return
        taken = np.zeros(len(left), dtype=bool)
        for trait, mask in step(values.take(left)):
            taken |= mask
            if trait != kind:
                yield trait, left[mask]
        if kind:
            yield kind, left[taken]
        left = left[~taken]
    yield TEXT, left
    yield SHORT_CODE, left[is_short_code(pc.utf8_lower(values.take(left))).to_numpy(zero_copy_only=False)]
    yield NOT_DECODED, left[matches(values.take(left), UNDECODED)]


def _among(values: pa.Array, words: Collection[str]) -> np.ndarray:
    lowered = pa.array([word.lower() for word in words], values.type)
    return pc.is_in(pc.utf8_lower(values), lowered).to_numpy(zero_copy_only=False)


def _short_whole(values: pa.Array) -> Traits:
    yield NUMBER, matches(values, r"^-?(?:0|[1-9]\d{0,14})$")


def _plain(values: pa.Array) -> Traits:
    plain = matches(values, PLAIN_NUMBER)
    digits = matches(values, r"^[+-]?\d+$")
    unclear = matches(values, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
    yield NOT_DIGITS, plain & ~digits
    yield UNCLEAR_POINT, unclear
    yield NEEDS_POINT, plain & ~unclear & pc.match_substring(values, ".").to_numpy(zero_copy_only=False)
    yield AMOUNT, plain & matches(values, r"^-0\d|\.\d*[1-9]")
    yield OWN_SPELLING, plain & matches(values, r"^\+|^-?0\d|[eE]|\.\d*[1-9]0+$")
    if digits.any():
        yield NUMBER, digits
        yield LEADING_ZERO, matches(values, r"^0\d+$")
        yield LONG, matches(values, r"^[+-]?\d{16,}$")
        yield HUGE, matches(values, r"^[+-]?\d{39,}$")


def _words(values: pa.Array) -> Traits:
    yield MISSING_WORD, _among(values, MISSING_WORDS)
    yield BOOLEAN, _among(values, ("true", "false"))


def _magnitude(decimal: str, thousands: str) -> str:
    marks = f"[{thousands}{GROUPING}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{marks}\d{{3}})+"
    if thousands == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    return rf"^\D*?(?:(?:\d+|{grouped})(?:[{decimal}]\d+)?|[{decimal}]\d+){_EXPONENT}\D*$".replace(r"\D", r"[^\d.,]")


def written_number(decimal: str) -> tuple[str, str]:
    """Return the two patterns that a formatted number with this decimal mark fits."""
    return _SIGNED, _magnitude(decimal, "," if decimal == "." else ".")


def number_in(text: str, number_format: str | None = None) -> float | None:
    """Return the number that a text spells, as `values.number_in_text` does in SQL."""
    if number_format and number_format.startswith("1"):
        decimal, percent = number_format[5], number_format.endswith("%")
        if all(re.search(pattern, text, re.ASCII) for pattern in written_number(decimal)):
            digits = re.sub(rf"[^\d{decimal}eE+-]", "", re.findall(DIGITS_OF_AMOUNT, text)[0]).replace(decimal, ".")
            sign = -1 if re.search(NEGATIVE_AMOUNT, text) else 1
            return float(digits) * sign / (100 if percent else 1) if ("%" in text) == percent else None
    return float(text) if re.match(PLAIN_NUMBER, text, re.ASCII) else {"true": 1.0, "false": 0.0}.get(text.lower())


def _formatted(values: pa.Array) -> Traits:
    signed = matches(values, _SIGNED)
    if not signed.any():
        return
    with_point = signed & matches(values, _magnitude(".", ","))
    with_comma = signed & matches(values, _magnitude(",", "."))
    number = with_point | with_comma
    yield FORMATTED, number
    yield AMOUNT, number
    yield NOT_DIGITS, number
    yield NEEDS_POINT, with_point & ~with_comma
    yield NEEDS_COMMA, with_comma & ~with_point
    yield UNCLEAR_POINT, with_point & with_comma & matches(values, r"\.")
    yield UNCLEAR_COMMA, with_point & with_comma & matches(values, ",")
    for unit, pattern in {PERCENT: "%", **CURRENCIES}.items():
        yield unit, number & matches(values, pattern)


def _date(values: pa.Array) -> Traits:
    forms = dates.date_forms(values)
    date = np.any(list(forms.values()), axis=0)
    yield from forms.items()
    if date.any():
        yield CLEAR_DATE, np.any([forms[name] for name in dates.CLEAR_FORMS], axis=0)
        yield NOT_ISO, date & ~matches(values, f"^{dates.ISO}$")
        yield HAS_CLOCK, date & matches(values, r"\d:\d")
