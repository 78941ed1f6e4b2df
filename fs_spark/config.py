"""Defaults, a YAML file and overrides in; one frozen, validated object out."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, create_model, field_validator

from fs_spark.columns import Declared, Task, as_spelled
from fs_spark.csv_format.options import CsvOptions
from fs_spark.errors import ConfigError, did_you_mean, list_problems
from fs_spark.locations import WITHIN_INPUT, spoils, would_be_read
from fs_spark.methods import METHODS
from fs_spark.methods.base import Method, MethodParams
from fs_spark.params import Params
from fs_spark.redaction import redact_setting, url_holds_secret

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


def _as_list(value: Any) -> Any:
    return () if value is None else (value,) if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Codes = Annotated[tuple[float, ...], BeforeValidator(_as_list), Field(max_length=50)]


class Sampling(Params):
    scheme: Literal["subsample", "bootstrap", "partition"] = Field("subsample", description="How replicates are drawn.")
    replicates: int = Field(3, ge=1, le=200, description="Fits per method.")
    fraction: float = Field(0.8, gt=0, le=1, description="Share of the pool in a subsample.")
    column: str | None = Field(None, description="For `partition`: a replicate per value of this column.")
    rows: int = Field(10_000, ge=100, description="Most rows in a replicate.")
    pool_rows: int = Field(50_000, ge=100, description="Most training rows in the pool that replicates draw from.")
    pool_megabytes: int = Field(256, ge=1, description="Most memory for the pool's values, the hold-out's included.")
    max_columns: int = Field(500, ge=2, description="Most features that the models see; more get a first cut.")


class Vote(Params):
    rule: Literal["evidence", "majority"] = Field("evidence", description="How the votes become `selected`.")
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field({}, description="Weight by method; 1 if not named.")
    duplicate_threshold: float = Field(0.97, gt=0, le=1, description="Similarity from which two features are twins.")
    tolerance: float = Field(
        0.025, ge=0, lt=1, description="Largest share of the explained loss that trimming may give up."
    )
    folds: int = Field(4, ge=2, description="Folds of the cross-validation that trims.")
    rows: int = Field(20_000, ge=100, description="Most rows in that cross-validation.")

    @field_validator("weights")
    @classmethod
    def _known_methods(cls, weights: dict[str, float]) -> dict[str, float]:
        _check_methods(weights)
        return weights


class Screens(Params):
    identifiers: bool = Field(True, description="Set aside columns that only number the rows.")
    leaks: bool = Field(True, description="Set aside columns that give the target away.")
    codes: bool = Field(True, description="Give values such as -9 and 99999 bins of their own, even if undeclared.")


class Config(Params):
    """Every setting of a run. `load_config` adds a section for each method in the registry."""

    input: str | None = Field(None, description="A CSV, Parquet or Delta path, or a catalog table.")
    target: str = Field(description="The column to predict.")
    output: str | None = Field(None, description="A folder, or `catalog.schema`.")
    report: str | None = Field(None, description="Where the report goes; unset, `report.html` in the output folder.")
    format: Literal["csv", "parquet", "delta", "table"] | None = Field(None, description="Unset: found from `input`.")
    input_version: int | None = Field(None, ge=0, description="The version of a Delta input; unset, the newest.")
    filter: str | None = Field(None, description="A SQL condition; only the rows that meet it are used.")
    methods: Names = Field(tuple(METHODS), min_length=1, description="The methods that vote.")
    task: Task | None = Field(None, description="Unset: found from the target's values.")
    positive_label: bool | str | None = Field(None, description="The event; unset, found from the labels.")
    exclude: Names = Field((), description="Columns that are never candidates.")
    keep: Names = Field((), description="Columns that are always selected.")
    categorical: Names = Field((), description="Numbers that are really codes.")
    numeric: Names = Field((), description="Text, or digits with leading zeros, that is really numbers.")
    special_values: dict[str, Codes] | Codes = Field((), description="Codes with bins of their own; all or by feature.")
    weight: str | None = Field(None, description="The column of row weights.")
    group: str | None = Field(None, description="The column of an entity that must not straddle a split.")
    time: str | None = Field(None, description="The column of dates or period numbers, for out-of-time checks.")
    holdout: float = Field(0.2, ge=0, le=0.5, description="Share of the rows that no method sees; 0 turns it off.")
    holdout_rows: int = Field(1_000_000, ge=1, description="Most rows in the hold-out, unless 100 groups need more.")
    max_features: int | None = Field(None, ge=1, description="Select at most this many.")
    seed: int = Field(0, ge=0, description="The one seed for everything.")
    run_id: str | None = Field(None, pattern=r"^\w[\w.:-]{0,127}$", description="Names the run; unset, generated.")
    name: str | None = Field(None, min_length=1, description="Labels a line of runs; unset, the input and its filter.")
    sampling: Sampling = Sampling()
    vote: Vote = Vote()
    screens: Screens = Screens()
    csv: CsvOptions = CsvOptions()
    spark: dict[str, str] = Field({}, description="Spark settings, used only if fs-spark starts Spark itself.")

    @field_validator("methods")
    @classmethod
    def _known_methods(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        wanted = {part.strip() for name in names for part in name.split(",")}
        _check_methods(wanted)
        return tuple(name for name in METHODS if name in wanted)

    @field_validator("positive_label", mode="before")
    @classmethod
    def _number_as_text(cls, label: Any) -> Any:
        return label if label is None or isinstance(label, bool) else str(label)

    @field_validator("input", "output", "report", mode="before")
    @classmethod
    def _no_credentials(cls, path: Any) -> Any:
        path = str(path) if isinstance(path, Path) else path
        if isinstance(path, str) and url_holds_secret(path):
            raise ValueError("a URL may hold no password or query string; give credentials in Spark's settings")
        return path

    @field_validator("spark", mode="before")
    @classmethod
    def _flat_settings(cls, settings: Any) -> Any:
        if not isinstance(settings, Mapping):
            return settings
        flat = dict(_flatten(settings, "spark"))
        # Java would refuse it before Spark has a way to say so.
        if not re.fullmatch(r"(?i)\d+[kmgt]|\d{9,}", memory := flat.get("spark.driver.memory", "1g")):
            raise ValueError(f"spark.driver.memory must be a whole number and k, m, g or t, such as 4g; got {memory!r}")
        return flat

    @property
    def voters(self) -> list[Method]:
        return [METHODS[name] for name in self.methods]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that serve the run and so are no candidates, by the key that names each."""
        roles = {"weight": self.weight, "group": self.group, "time": self.time, "sampling.column": self.sampling.column}
        return {key: column for key, column in roles.items() if column is not None}

    @property
    def declared(self) -> Declared:
        keys = [name for name in (self.group, self.sampling.column) if name is not None]
        with_codes = self.special_values if isinstance(self.special_values, dict) else ()
        amounts = [self.weight, self.target if self.task == "regression" else None]
        numbers = (
            *self.numeric,
            *(name for name in with_codes if name not in self.categorical),
            *filter(None, amounts),
        )
        return Declared((*self.categorical, *keys), numbers, (self.time,) if self.time else (), self.exclude)

    def spelled_as(self, columns: Collection[str]) -> Config:
        """Return the same settings, with each column named in the letter case that the input has."""

        def one(name: str | None) -> str | None:
            return None if name is None else as_spelled(name, columns)

        names: dict[str, Any] = {key: one(getattr(self, key)) for key in ("target", "weight", "group", "time")}
        names |= {key: tuple(map(one, getattr(self, key))) for key in ("exclude", "keep", "categorical", "numeric")}
        names["sampling"] = self.sampling.model_copy(update={"column": one(self.sampling.column)})
        if isinstance(self.special_values, dict):
            names["special_values"] = {one(name): codes for name, codes in self.special_values.items()}
        return _without_conflicts(self.model_copy(update=names))

    def section(self, method: str) -> Any:
        params: MethodParams = getattr(self, method)
        return params

    def method_weight(self, method: str) -> float:
        return self.vote.weights.get(method, 1.0)

    def specials(self, feature: str) -> tuple[float, ...]:
        codes = self.special_values.get(feature, ()) if isinstance(self.special_values, dict) else self.special_values
        return tuple(sorted(set(codes)))

    def seeks_codes(self, feature: str) -> bool:
        """An empty list of codes says that a feature has none."""
        return self.screens.codes and not (
            isinstance(self.special_values, dict) and self.special_values.get(feature) == ()
        )

    def public(self) -> dict[str, Any]:
        """Return the settings as they may be stored and shown."""
        return {key: redact_setting(key, value) for key, value in self.model_dump(mode="json").items()}

    def conflicts(self) -> list[str]:
        problems = [f"keep: {name!r} is excluded too" for name in self.keep if name in self.exclude]
        problems += [f"numeric: {name!r} is categorical too" for name in self.numeric if name in self.categorical]
        problems += [f"{key}: {self.target!r} is the target" for key, name in self.roles.items() if name == self.target]
        if self.target in self.keep:
            problems.append(f"keep: {self.target!r} is the target")
        if self.sampling.column is not None and self.sampling.scheme != "partition":
            problems.append("sampling.column: needs sampling.scheme=partition")
        if self.max_features and len(set(self.keep)) > self.max_features:
            problems.append(f"max_features: is {self.max_features}, but keep names {len(set(self.keep))} columns")
        if not any(map(self.method_weight, self.methods)):
            problems.append("vote.weights: every method in use has weight 0")
        if self.output and spoils(self.output, self.input):
            problems.append(f"output: {self.output} {WITHIN_INPUT}")
        if self.report and would_be_read(self.report, self.input):
            problems.append(f"report: {self.report} {WITHIN_INPUT}")
        return problems


def config_model() -> type[Config]:
    sections: dict[str, Any] = {name: (method.params, method.params()) for name, method in METHODS.items()}
    return create_model("Config", __base__=Config, **sections)


def load_config(settings: Mapping[str, Any], file: str | Path | None = None) -> Config:
    """Validate `settings`, whose keys may be dotted, laid over those of a YAML file."""
    merged: dict[str, Any] = {}
    for layer in (_read_file(Path(file)) if file else {}, settings):
        for key, value in layer.items():
            _assign(merged, str(key).split("."), value)
    model = config_model()
    try:
        config = model.model_validate(merged)
    except ValidationError as error:
        by_key = dict(reversed([_describe(model, problem) for problem in error.errors()]))
        raise ConfigError(list_problems([f"{key}: {by_key[key]}" for key in sorted(by_key)])) from None
    return _without_conflicts(config)


def _without_conflicts(config: Config) -> Config:
    if problems := config.conflicts():
        raise ConfigError(list_problems(problems))
    return config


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
    for key in path[:-1]:
        if not isinstance(settings.get(key), dict):
            settings[key] = {}
        settings = settings[key]
    if isinstance(value, Mapping):
        if not isinstance(settings.get(path[-1]), dict):
            settings[path[-1]] = {}
        for key, inner in value.items():
            _assign(settings[path[-1]], [str(key)], inner)
    else:
        settings[path[-1]] = value


def _flatten(settings: Mapping[str, Any], prefix: str) -> Iterable[tuple[str, str]]:
    for key, value in settings.items():
        name = key if key.startswith("spark.") else f"{prefix}.{key}"
        yield from _flatten(value, name) if isinstance(value, Mapping) else [(name, str(value))]


def _check_methods(names: Iterable[str]) -> None:
    for name in sorted(set(names) - set(METHODS)):
        raise ValueError(f"no method {name!r}{did_you_mean(name, METHODS) or '; there are ' + ', '.join(METHODS)}")


def documented_keys(model: type[BaseModel], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """Yield every dotted key with its field."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, Params):
            yield from documented_keys(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _describe(model: type[Config], problem: ErrorDetails) -> tuple[str, str]:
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
