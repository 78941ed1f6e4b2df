"""The ``csv:`` section of the config."""

from typing import Literal

from pydantic import Field, field_validator

from fs_spark.config.params import Names, Params
from fs_spark.inputs.levels import Spellings

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_MARK_NAMES = {"point": ".", "dot": ".", "comma": ","}


class CsvOptions(Params):
    """How to read a CSV file. What is left unset is found from the file, or refused if the file is ambiguous."""

    separator: str | None = Field(None, description="The character between cells, or `tab`.")
    encoding: str = Field("UTF-8", pattern=r"^[A-Za-z0-9][\w.:+-]*$", description="Such as ISO-8859-1 or UTF-16.")
    skip_rows: int | None = Field(None, ge=0, le=1000, description="Rows above the header, not counting empty ones.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, `point` or `comma`.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="The order in dates like 01/02/2024.")
    missing: Names = Field((), description="More words that mean a missing value, in every column and any letter case.")
    spellings: Spellings = Field(None, description="Whether levels such as `Paris` and `PARIS` are one.")
    totals_row: Literal["drop", "keep"] | None = Field(None, description="What to do with a row of totals.")
    pad_short_rows: bool = Field(False, description="Read the cells that a short row lacks as missing.")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        separator = _SEPARATOR_NAMES.get(value.lower(), value)
        if len(separator) != 1 or separator in '"\\\r\n\0':
            raise ValueError("must be `tab`, or one character other than a quote, a backslash or a line break")
        return separator

    @field_validator("decimal", mode="before")
    @classmethod
    def _named_mark(cls, value: object) -> object:
        return _MARK_NAMES.get(value.lower(), value) if isinstance(value, str) else value
