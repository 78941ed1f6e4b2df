"""What a level is: which texts are one level, in every format, in training and in `transform`.

A text belongs to the level that has its exact spelling, or else to the one whose spellings fold to the same text.
Arrow folds here and Spark in `values.py`, so the patterns suit both RE2 and Java.
"""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from fs_spark.config.thresholds import MAX_LEVEL_CHARACTERS

Spellings = Literal["merge", "keep"] | None  # unset, words merge and short codes stay apart
Key = TypeVar("Key", bound=Hashable)

BLANKS = " \t\r\n\u00a0\u202f\u3000\ufeff"
# These are missing among numbers, booleans and dates. Among text they may mean something, so they are levels.
MISSING_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "(null)", "\\n", "none", "nil", "missing"),
    *("?", ".", "-", "--", "\u2013", "\u2014"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
IDLE_ENDING = r"(\pL)\.\z|[ tT]00:00:00\z"  # a word's full stop, or a date's midnight
# Letters whose lower case depends on their place in the word, or on who does the lowering.
LETTER_FOLDS = {"\u03c2": "\u03c3", "\u00df": "ss", "i\u0307": "i"}

_ONE_OR_TWO_LETTERS = r"^\PL*(?:\pL\PL*){1,2}$"
_SEED_OF_SPARK = 42
_SHORT_WORDS = ("no", "ok", "na", "y", "n")


def level_of_text(text: str) -> str:
    """As `Column.level` has it in SQL."""
    text = text.strip(BLANKS)
    if len(text) <= MAX_LEVEL_CHARACTERS:
        return text
    from xxhash import xxh64_intdigest

    return f"{text[:MAX_LEVEL_CHARACTERS]}...{xxh64_intdigest(text.encode(), _SEED_OF_SPARK):X}"


def fold(texts: pa.Array) -> pa.Array:
    """Take out the differences that typing makes."""
    folded = pc.utf8_lower(_without_idle_ending(texts))
    for letter, plain in LETTER_FOLDS.items():
        folded = pc.replace_substring(folded, letter, plain)
    return folded


def level_keys(spellings: Sequence[str], policy: Spellings) -> list[str]:
    """Return a key for each spelling, which it shares with the other spellings of its level."""
    if policy == "keep":
        return list(spellings)
    composed = pa.array([unicodedata.normalize("NFKC", spelling) for spelling in spellings], pa.string())
    folded = fold(composed)
    keys = folded if policy == "merge" else pc.if_else(is_short_code(folded), _without_idle_ending(composed), folded)
    return list(keys.to_pylist())


@dataclass(frozen=True)
class Vocabulary:
    """The number of the level that a text belongs to, by its exact spelling and by its folded one."""

    exact: dict[str, int]
    folded: dict[str, int]

    @classmethod
    def of(cls, levels: Iterable[tuple[int, Sequence[str]]], policy: Spellings) -> Vocabulary:
        """`levels` holds each level's number and the spellings that training met."""
        exact = {spelling: number for number, spellings in levels for spelling in spellings}
        # SQL cannot compose accents, so both ways of writing them are listed.
        forms = () if policy == "keep" else ("NFC", "NFD")
        for spelling, number in list(exact.items()):
            for variant in (spelling.strip(BLANKS), *(unicodedata.normalize(form, spelling) for form in forms)):  # type: ignore[arg-type]
                exact.setdefault(variant, number)
        if policy == "keep":
            return cls(exact, {})
        folded = fold(pa.array(list(exact), pa.string()))
        entries = zip(folded.to_pylist(), exact.values(), is_short_code(folded).to_pylist(), strict=True)
        return cls(exact, unambiguous((key, number) for key, number, short in entries if policy or not short))


def unambiguous(entries: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """Keep the keys that lead to one level only."""
    owners: dict[Key, set[int]] = defaultdict(set)
    for key, number in entries:
        owners[key].add(number)
    return {key: min(numbers) for key, numbers in owners.items() if len(numbers) == 1}


def _without_idle_ending(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, IDLE_ENDING, r"\1")


def is_short_code(folded: pa.Array) -> pa.Array:
    """Mark the texts whose letter case may matter, as that of the genotypes ``Aa`` and ``AA`` does."""
    is_word = pc.is_in(folded, pa.array(_SHORT_WORDS, folded.type))
    return pc.and_not(pc.match_substring_regex(folded, _ONE_OR_TWO_LETTERS), is_word)
