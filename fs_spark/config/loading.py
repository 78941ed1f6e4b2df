"""Defaults, a YAML file and overrides in; one frozen, validated object out."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError, create_model

from fs_spark.config.binning import EVERY_FEATURE
from fs_spark.config.params import Params
from fs_spark.config.settings import Config
from fs_spark.errors import ConfigError, did_you_mean, list_problems
from fs_spark.methods import METHODS
from fs_spark.redaction import redact_setting


def config_model() -> type[Config]:
    sections: dict[str, Any] = {name: (method.params, method.params()) for name, method in METHODS.items()}
    return create_model("Config", __base__=Config, **sections)


def load_config(
    settings: Mapping[str, Any], file: str | Path | None = None, base: Mapping[str, Any] | None = None
) -> Config:
    """Validate `settings`, whose keys may be dotted, laid over those of a YAML file, laid over `base`."""
    merged: dict[str, Any] = {}
    for layer in (base or {}, _read_file(Path(file)) if file else {}, settings):
        for key, value in layer.items():
            _assign(merged, str(key).split("."), value)
    model = config_model()
    try:
        config = model.model_validate(merged)
    except ValidationError as error:
        by_key = dict(reversed([_describe(model, problem) for problem in error.errors()]))
        raise ConfigError(list_problems([f"{key}: {by_key[key]}" for key in sorted(by_key)])) from None
    return config.without_conflicts()


def parse_setting(assignment: str) -> tuple[str, Any]:
    """Split ``KEY=VALUE``, and read the value as YAML."""
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise ConfigError("--set takes KEY=VALUE, such as iv.bins=20")
    try:
        return key.strip(), yaml.load(text, _Loader)
    except yaml.YAMLError:
        if text.lstrip().startswith(("[", "{")):
            raise ConfigError(f"{key}: the value is not valid YAML; check its brackets and quotes") from None
        return key.strip(), text  # such as a lone comma, or a condition that starts with a backtick


def parse_settings(text: str) -> dict[str, Any]:
    """Read several at once, as a YAML mapping; its braces may be left out."""
    for candidate in (text, f"{{{text}}}"):
        with suppress(yaml.YAMLError):
            if isinstance(settings := yaml.load(candidate, _Loader), dict) and "=" not in "".join(map(str, settings)):
                return settings
    raise ConfigError("--settings takes a YAML mapping, such as {model: scorecard, iv.bins: 20}")


class _Loader(yaml.SafeLoader):
    """Leaves `no`, `010` and `2024-01-31` as text: they are names and labels here. Each field converts its own."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def _read_file(file: Path) -> dict[str, Any]:
    try:
        settings = yaml.load(file.read_bytes(), _Loader)
    except OSError as error:
        raise ConfigError(f"cannot read the config {file}: {error.strerror}") from None
    except yaml.YAMLError as error:
        # YAML's own message quotes the line, which may hold a secret.
        where = f" at line {error.problem_mark.line + 1}" if getattr(error, "problem_mark", None) else ""  # type: ignore[attr-defined]
        raise ConfigError(f"{file} is not valid YAML{where}") from None
    if not isinstance(settings, dict | None):
        raise ConfigError(f"{file} must hold keys and values, such as 'target: defaulted'")
    return settings or {}


def _assign(settings: dict[str, Any], path: list[str], value: Any) -> None:
    if path[0] in ("special_values", "spark") and len(path) > 2:  # their own keys may hold dots
        path = [path[0], ".".join(path[1:])]
    if path[0] == "binning" and len(path) > 3:
        path = [*path[:2], ".".join(path[2:])]
    if isinstance(value, Mapping):
        _section(settings, path)
        for key, inner in value.items():
            _assign(settings, [*path, str(key)], inner)
    else:
        _section(settings, path[:-1])[path[-1]] = value


def _section(settings: dict[str, Any], path: list[str]) -> dict[str, Any]:
    for depth, key in enumerate(path):
        if not isinstance(earlier := settings.get(key), dict):
            # A rule for one feature leaves the rule for all others as it was.
            is_general_rule = path[0] == "binning" and depth == 1 and earlier is not None
            settings[key] = {EVERY_FEATURE: earlier} if is_general_rule else {}
        settings = settings[key]
    return settings


def documented_keys(model: type[BaseModel], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """Yield every dotted key with its field."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, Params):
            yield from documented_keys(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _describe(model: type[Config], problem: Mapping[str, Any]) -> tuple[str, str]:
    keys = [key for key, _ in documented_keys(model)]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        sections = {known.rsplit(".", 1)[0] for known in keys}
        same_name = [known for known in keys if known.endswith(f".{key}")]
        return key, "unknown key" + (
            f"; did you mean {same_name[0]!r}?" if same_name else did_you_mean(key, [*keys, *sections])
        )
    # A union reports once for each of its members, under a location that names the member.
    key = next((known for known in keys if key.startswith(f"{known}.")), key)
    if problem["type"] == "missing":
        return key, "is required"
    if problem["type"] == "value_error":
        return key, problem["msg"].removeprefix("Value error, ")
    rule = (
        "must be a section of keys"
        if problem["type"] == "model_type"
        else re.sub(r"^\w+ should", "must", problem["msg"])
    )
    return key, f"{rule}, got {redact_setting(key, problem['input'])!r}"
