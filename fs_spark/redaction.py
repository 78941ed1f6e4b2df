"""Keep credentials out of messages, logs and stored settings, and leave everything else as it was written."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

HIDDEN = "***"
_SECRET_WORD = (
    r"(?:secret(?!ar)|passw(?:or)?d|passphrase|pwd|token|credential|signature|\bsig\b"
    r"|(?:access|account|api|private|auth)[ ._-]?key)"
)
_SECRET_KEY = re.compile(_SECRET_WORD, re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# No secret is a flag or a small count, as in `has_signature = 0`.
_HARMLESS = r"(?:true|false|null|yes|no|y|n|-?\d{1,3}(?:\.\d+)?)"
_ASSIGNMENT = re.compile(
    rf"({_SECRET_WORD}[\w.-]{{0,80}}`?(?:\s*[<!=]?=>?\s*|\s+(?:not\s+)?(?:in\s*(?=\()|[ri]?like\s+(?=['\"]))))"
    rf"(?![\s=>]|\(?['\"]?(?:{_HARMLESS}|\*\*\*)(?:['\"]|$|[\s&;,)/]))"
    rf"({_QUOTED}|\((?:{_QUOTED}|[^)'\"])*\)|[^\s&;,'\"]+)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"(://)[^\s/:@\[]*:(?!\d{1,5}/)[^\s@]+@")  # digits and a slash are a port
_URL_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"/=]*=[^\s'\"]*")  # with a slash first, the ? is a wildcard

_SQL_TOKEN = re.compile(
    rf"(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<literal>{_QUOTED}|['\"].*|\d[\w.]*)|(?P<name>`(?:[^`]|``)*`|\w+)", re.DOTALL
)
# These columns tell of a secret, and do not hold it.
_ABOUT_A_SECRET = re.compile(
    r"^`?(?:has|is|n|num|days|months)[ _]|[ _](?:type|kind|status|count|date|at|age|length|method|flag)`?$",
    re.IGNORECASE,
)
_DIGEST_ROUNDS = 100_000


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide URL passwords, URL query strings, pairs such as ``token=...``, and values that are known to be secret."""
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return _ASSIGNMENT.sub(rf"\1{HIDDEN}", _redact_urls(text))


def redact_condition(condition: str) -> str:
    """Hide the values that a SQL condition compares a secret column with, however it compares them."""
    secrets = {token.start() for token in _secret_literals(condition)}

    def shown(token: re.Match[str]) -> str:
        if token.start() in secrets:
            return f"'{HIDDEN}'"
        quote = token[0][0] if token[0][0] == token[0][-1] in "'\"" else ""
        return quote + redact(token[0].strip(quote)) + quote if len(token[0]) > 2 else token[0]

    return _SQL_TOKEN.sub(shown, condition)


def condition_secrets(condition: str | None) -> list[str]:
    """Return the values that `redact_condition` hides, which Spark may quote in an error."""
    return [token[0].strip("'\"") for token in _secret_literals(condition or "")]


def url_holds_secret(url: str) -> bool:
    return _redact_urls(url) != url


def redact_setting(key: str, value: Any) -> Any:
    """Hide the whole value of a key that names a secret, and the secrets inside any other."""
    if isinstance(value, dict):
        return {name: redact_setting(f"{key}.{name}", inner) for name, inner in value.items()}
    if not isinstance(value, str):
        return value
    if key == "filter":
        return redact_condition(value)
    return HIDDEN if _SECRET_KEY.search(key) else redact(value)


def digest(*texts: str | None) -> str:
    """Tell texts apart without storing them. It is slow on purpose, since they may hold a secret."""
    return hashlib.pbkdf2_hmac("sha256", repr(texts).encode(), b"fs-spark", _DIGEST_ROUNDS, 8).hex()


def _redact_urls(text: str) -> str:
    return _URL_QUERY.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1{HIDDEN}@", text))


def _secret_literals(condition: str) -> Iterator[re.Match[str]]:
    for comparison in _comparisons(condition):
        names = [token[0] for token in comparison if token["name"]]
        if any(_SECRET_KEY.search(name) and not _ABOUT_A_SECRET.search(name) for name in names):
            literals = (token for token in comparison if token["literal"])
            yield from (token for token in literals if not re.fullmatch(f"(?i){_HARMLESS}?", token[0].strip("'\"")))


def _comparisons(condition: str) -> Iterator[list[re.Match[str]]]:
    """Split at each AND and OR, but for the AND of a BETWEEN."""
    tokens: list[re.Match[str]] = []
    in_between = False
    for token in _SQL_TOKEN.finditer(condition):
        word = token[0].lower()
        if word == "or" or (word == "and" and not in_between):
            yield tokens
            tokens = []
        else:
            in_between = word == "between" or (in_between and word != "and")
            tokens.append(token)
    yield tokens
