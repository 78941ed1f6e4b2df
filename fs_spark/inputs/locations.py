"""Tell a catalog name from a path, and a path on this machine from one that only Spark can reach."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urlparse

_NAME = r"(?:\w[\w-]*|`(?:[^`]|``)+`)"
_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:/")
NO_NAME = "a DataFrame"
WITHIN_INPUT = "lies within the input, which could then not be read; choose another place"
_FILE_ENDING = re.compile(r"\.(csv|tsv|txt|dat|psv|gz|bz2|zst|zip|parquet|parq|pq|delta|json|xlsx?)$", re.IGNORECASE)


def name_parts(location: str) -> list[str] | None:
    """Split ``catalog.schema.table`` or a shorter name; return None for what can only be a path."""
    if not re.fullmatch(rf"{_NAME}(\.{_NAME}){{0,2}}", location) or _FILE_ENDING.search(location):
        return None
    if Path(location).exists():
        return None
    return [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_NAME, location)]


def schema_parts(output: str) -> list[str] | None:
    parts = name_parts(output)
    return parts if parts and len(parts) == 2 else None


def has_scheme(location: str) -> bool:
    return bool(_SCHEME.match(location))


def local_path(location: str) -> Path | None:
    """Read it as a path of this machine. Whether Spark would too is for `spark.paths` to say."""
    if location.startswith("file:"):
        return Path(unquote(urlparse(location).path))
    return None if _SCHEME.match(location) else Path(location).expanduser().absolute()


def absolute(location: str) -> str:
    """Return the path as Spark should get it: its working directory may not be ours."""
    if location.startswith("file:"):
        return unquote(location).rstrip("/")
    return location.rstrip("/") if _SCHEME.match(location) else str(Path(location).expanduser().resolve())


def path_segments(path: str) -> tuple[str, list[str]]:
    """Split an absolute path or a URI into its scheme and host, if any, and the names that follow."""
    head = re.match(r"[A-Za-z][\w+.-]+:(//[^/]*)?", path)
    start = head.end() if head else 0
    return path[:start], [segment for segment in path[start:].split("/") if segment]


def spoils(output: str, source: str | None) -> bool:
    """Tell whether the tables or the report in `output` would become part of the input."""
    places = () if schema_parts(output) else (f"{output}/runs", f"{output}/report.html")
    return any(would_be_read(place, source) for place in places)


def would_be_read(place: str, source: str | None) -> bool:
    """Tell whether a read of `source`, a path or a pattern, would take in a file that is written at `place`."""
    if source is None or name_parts(source):
        return False
    (place_head, names), (head, patterns) = (path_segments(_resolved(each)) for each in (place, source))
    if place_head != head or len(names) < len(patterns):
        return False
    wildcards = (re.sub(r"\{[^{}]*\}", "*", pattern) for pattern in patterns)
    same = (
        name == plain or fnmatchcase(name, wild) for name, plain, wild in zip(names, patterns, wildcards, strict=False)
    )
    return all(same) and not any(name.startswith(("_", ".")) for name in names[len(patterns) :])


def _resolved(location: str) -> str:
    local = local_path(location)
    return str(local.resolve()) if local else location


def without_globs(path: str) -> str:
    return re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", path)
