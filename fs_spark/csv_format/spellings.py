"""Find levels that are one word typed in several ways."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

_SHORT_WORDS = frozenset({"no", "ok", "na", "y", "n"})


def respellings(levels: Mapping[str, int]) -> dict[str, str]:
    """Map each rarer spelling of a level to its commonest one."""
    alike = defaultdict(list)
    for level in sorted(levels, key=lambda level: (-levels[level], level)):
        alike[_plain(level).casefold()].append(level)
    return {rarer: spellings[0] for spellings in alike.values() for rarer in spellings[1:]}


def case_may_matter(one: str, other: str) -> bool:
    """Tell whether two spellings could be different codes, as the genotypes ``Aa`` and ``AA`` are."""
    one, other = _plain(one), _plain(other)
    return one != other and sum(map(str.isalpha, one)) <= 2 and one.casefold() not in _SHORT_WORDS


def _plain(level: str) -> str:
    composed = unicodedata.normalize("NFKC", level)
    return composed.removesuffix(".") if composed[-2:-1].isalpha() else composed
