"""Check the input's columns against the settings, and sort them into numbers, categories and the others."""

from fs_spark.config.settings import Config, Counting
from fs_spark.errors import InputError, did_you_mean, list_problems
from fs_spark.inputs.columns import Features, in_name_order
from fs_spark.inputs.source import Source

_PROBLEMS_SHOWN = 5
_ROLES = {"weight": "the row weight", "group": "the group", "time": "the time", "split": "the mark of the hold-out"}
_OF_ANY_TYPE = ("exclude", "keep", "categorical", "protected")
_NUMBERS_ONLY = ("weight", "numeric", "special_values")


def check_columns(source: Source, config: Config) -> None:
    """Refuse what a name or a type shows to be wrong, before any row is counted."""
    in_use = {config.target, *config.roles.values()}
    unclear = [fault for name, fault in source.unclear.items() if name in in_use or name not in config.exclude]
    if unclear:
        unshown = len(unclear) - _PROBLEMS_SHOWN
        raise InputError(list_problems(unclear[:_PROBLEMS_SHOWN]) + (f"\n  and {unshown} more" if unshown > 0 else ""))
    problems = [f"{key}: {fault}" for key, name in config.named_columns() if (fault := _fault(key, name, source))]
    if problems:
        raise InputError(list_problems(problems))
    if set(find_features(source, config).names) <= config.withheld.keys():
        raise InputError("no column is left to be a feature: all are excluded, in another role, or of other types")


def find_features(source: Source, settings: Counting) -> Features:
    roles = {getattr(settings, key): role for key, role in _ROLES.items()}
    numbers, categories, others = [], [], {}
    for name in in_name_order(source.columns.keys() - {settings.target}):
        column = source.columns[name]
        if name in roles:
            others[name] = f"it is {roles[name]}"
        elif name in source.unreadable:
            others[name] = f"Spark cannot read its type, {source.unreadable[name]}"
        elif column.is_text or (name in settings.categorical and (column.is_number or column.is_date)):
            categories.append(name)
        elif column.is_number:
            numbers.append(name)
        elif column.is_date:
            others[name] = "it is a date, and dates do not recur: derive an age from it, or name it as `time`"
        else:
            others[name] = f"its type, {column.kind.typeName()}, is neither a number nor a category"
    return Features(
        tuple(numbers),
        tuple(categories),
        data_types={name: column.kind.simpleString() for name, column in source.columns.items()},
        codes=frozenset(name for name in categories if source.columns[name].is_number),
        number_formats=source.number_formats,
        others=others,
    )


def _fault(key: str, name: str, source: Source) -> str | None:
    column = source.columns.get(name)
    if column is None:
        return f"no column {name!r} in the input{did_you_mean(name, source.columns)}"
    if key in _OF_ANY_TYPE or column.is_number:
        return None
    if key not in _NUMBERS_ONLY and (column.is_text or (column.is_date and key not in ("target", "split"))):
        return None
    return f"{name!r} has the type {source.unreadable.get(name, column.kind.typeName())}, which cannot serve for that"
