"""The spellings of a date. Arrow checks them and Spark parses them, so the patterns suit both RE2 and Java."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FIRST_SHORT_YEAR = 69  # 69 is 1969 and 68 is 2068, as in POSIX

# Groups: hour, minute, seconds, am or pm, zone.
CLOCK = (
    r"(?:,? +|t)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
    r" ?([ap]m)? ?(z|utc|gmt|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?"
)
ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?"  # what a plain cast reads

_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(\d{4}|\d\d)"
_NOT_A_VERSION = r"(?:\d\d?[-/]|\d\d\.\d\d\.|\d\d?\.\d\d?\.\d{4})"


@dataclass(frozen=True)
class DateForm:
    """One spelling, whose groups capture the `fields` in order: d, m (digits), b (a month's name) and y."""

    date: str
    fields: str

    @property
    def pattern(self) -> str:
        return f"(?i)^{self.date}(?:{CLOCK})?$"

    def fits(self, values: pa.Array) -> np.ndarray:
        """Tell which values are spelled this way and name a day that exists."""
        fitting = matches(values, self.pattern)
        if fitting.any():
            spelled = values.filter(pa.array(fitting))
            group = {field: rf"\{number}" for number, field in enumerate(self.fields, start=1)}
            day, month = group.get("d", "1"), "b" if "b" in group else "m"
            plain = pc.replace_substring_regex(spelled, self.pattern, f"{group['y']} {group[month]} {day}")
            parsed = pc.strptime(plain, f"%Y %{month} %d", "s", error_is_null=True)
            # strptime takes 30 February for a day in March.
            same_day = pc.equal(pc.day(parsed), pc.replace_substring_regex(spelled, self.pattern, day).cast(pa.int64()))
            fitting[fitting] = same_day.fill_null(False).to_numpy(zero_copy_only=False)
        return fitting


CLEAR_FORMS = {
    "year first": DateForm(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", "ymd"),
    "day and month name": DateForm(rf"{_DAY}\.?[-/ ]?{_MONTH_NAME},?[-/ ]?{_YEAR}", "dby"),
    "month name and day": DateForm(rf"{_MONTH_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}", "bdy"),
    "month name": DateForm(rf"{_MONTH_NAME}[-/ ](\d{{4}})", "by"),
    "year and month": DateForm(r"((?:19|20)\d\d)[-/](\d\d)", "ym"),
}
# One value can fit several of these, so a whole column has to tell which is meant.
ORDERED_FORMS = {
    "dmy": DateForm(rf"(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}", "dmy"),
    "mdy": DateForm(rf"(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}", "mdy"),
    "ymd": DateForm(r"(\d\d)[-/.](\d\d)[-/.](\d\d)", "ymd"),
}
FORMS = {**CLEAR_FORMS, **ORDERED_FORMS}


def date_forms(values: pa.Array) -> dict[str, np.ndarray]:
    """Tell for each form which values fit it."""
    no_version = matches(values, f"^{_NOT_A_VERSION}")
    clear = {name: form.fits(values) for name, form in CLEAR_FORMS.items()}
    return clear | {name: form.fits(values) & no_version for name, form in ORDERED_FORMS.items()}


def matches(values: pa.Array, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False), dtype=bool)
