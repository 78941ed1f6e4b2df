"""Put users' names and values into SQL as text, never as code."""

from __future__ import annotations

import math


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def text(value: str) -> str:
    # Hex is read alike under every escaping mode, and Spark substitutes no ${variable} inside it.
    return f"CAST(X'{value.encode().hex()}' AS STRING)"


def number(value: float) -> str:
    return f"{float(value)!r}D" if math.isfinite(value) else f"DOUBLE('{value}')"


def first_line(error: BaseException) -> str:
    """Return what Spark says went wrong, without the plan and the Java stack that follow."""
    lines = [line.strip() for line in str(getattr(error, "java_exception", error)).splitlines() if line.strip()]
    return lines[0].split(" SQLSTATE:")[0] if lines else type(error).__name__
