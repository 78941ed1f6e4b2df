"""Keep credentials out of messages, logs and stored settings."""

from __future__ import annotations

import re
from typing import Any

HIDDEN = "***"
_SECRET_WORD = (
    r"(?:secret|passw(?:or)?d|pwd|token|credential|signature|\bsig\b|(?:access|account|api|private)[._-]?key)"
)
_SECRET_KEY = re.compile(_SECRET_WORD, re.IGNORECASE)
_ASSIGNMENT = re.compile(rf"({_SECRET_WORD}[\w.-]{{0,80}}\s?=\s?)('[^']*'|\"[^\"]*\"|[^\s&;,'\"]+)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://)[^\s/:@]*:[^\s@]+@")
_URL_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"]*=[^\s'\"]*")


def redact(text: str) -> str:
    """Hide URL passwords, URL query strings and ``token=...`` pairs."""
    text = _URL_PASSWORD.sub(rf"\1{HIDDEN}@", text)
    text = _URL_QUERY.sub(rf"\1{HIDDEN}", text)
    return _ASSIGNMENT.sub(rf"\1{HIDDEN}", text)


def url_holds_secret(url: str) -> bool:
    return bool(_URL_PASSWORD.search(url) or _URL_QUERY.search(url))


def redact_setting(key: str, value: Any) -> Any:
    """Hide the whole value of a key that names a secret, and the secrets inside any other."""
    if isinstance(value, dict):
        return {name: redact_setting(f"{key}.{name}", inner) for name, inner in value.items()}
    if isinstance(value, str):
        return HIDDEN if _SECRET_KEY.search(key) else redact(value)
    return value
