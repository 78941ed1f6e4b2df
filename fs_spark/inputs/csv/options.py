"""The ``csv:`` section of the config."""

from typing import Literal

from pydantic import Field, field_validator

from fs_spark.config.params import Params
from fs_spark.inputs.levels import Spellings

DateOrder = Literal["dmy", "mdy", "ymd"]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_MARK_NAMES = {"point": ".", "dot": ".", "comma": ","}


class CsvOptions(Params):
    """How to read a CSV file. What is left unset is found from the file, or refused if the file is ambiguous."""

    separator: str | None = Field(
        default=None, description="The character between cells, or `tab`. Unset: a comma, semicolon, tab or `|`."
    )
    encoding: str = Field(
        default="UTF-8",
        pattern=r"^[A-Za-z0-9][\w.:+-]*$",
        description="The text encoding, such as ISO-8859-1 or UTF-16.",
    )
    skip_rows: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="Rows above the header, not counting empty ones. Unset: a title is recognised.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, `point` or `comma`. Unset: found from the numbers."
    )
    date_order: DateOrder | None = Field(
        default=None, description="The order of day, month and year in dates like 01/02/2024. Unset: found from them."
    )
    missing: tuple[str, ...] = Field(
        default=(), description="More words that mean a missing value, in every column and any letter case."
    )
    spellings: Spellings = Field(
        default=None,
        description="Whether levels such as `Paris` and `PARIS` are one. Unset: words merge, short codes are refused.",
    )
    totals_row: Literal["drop", "keep"] | None = Field(
        default=None, description="What to do with a row that begins with `Total`. Unset: a lone one is refused."
    )
    pad_short_rows: bool = Field(
        default=False, description="Read the cells that a short row lacks as missing, instead of refusing the file."
    )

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

    @field_validator("missing", mode="before")
    @classmethod
    def _one_word_is_a_list(cls, value: object) -> object:
        return (value,) if isinstance(value, str | int | float) else value
