"""Work out the task and the event from the target's values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from fs_spark.columns import Target, Task
from fs_spark.errors import InputError, did_you_mean
from fs_spark.limits import MAX_CLASSES

Value = float | str
_FEW_CLASSES = 10  # whole numbers with no more values than this are taken for classes
_MISSING_WORDS = {"?", "na", "n/a", "#n/a", "nan", "null"}


def infer_target(
    name: str, counts: Mapping[Value, float], task: Task | None, positive_label: bool | str | None
) -> tuple[Target, dict[Value, int]]:
    """Return the target and each value's class index; a value without one counts as missing.

    `counts` holds the weight of each value, or of just over `MAX_CLASSES` of them.
    """
    numeric = all(isinstance(value, float) for value in counts)
    label_of = {value: _label(value) for value in counts}
    real = {label.casefold() for label in label_of.values()} - _MISSING_WORDS
    spelling: dict[str, str] = {}
    sizes: Counter[str] = Counter()
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        folded = label_of[value].casefold()
        if folded in real or len(real) != 2:
            # Yes, yes and YES are one class, but among many classes `a` and `A` may be two.
            label_of[value] = spelling.setdefault(folded if len(real) == 2 else label_of[value], label_of[value])
            sizes[label_of[value]] += counts[value]  # type: ignore[assignment]

    if not sizes:
        raise InputError(f"there are no rows with a value of the target {name!r}")
    if len(sizes) == 1:
        raise InputError(
            f"the target {name!r} has only one value, {next(iter(sizes))!r}, so there is nothing to predict"
        )
    if task is None:
        whole = numeric and all(float(value).is_integer() for value in counts)
        classes = not numeric or (whole and len(sizes) <= _FEW_CLASSES)
        task = "binary" if len(sizes) == 2 else "multiclass" if classes else "regression"
    if task == "regression":
        if not numeric:
            raise InputError(f"task: regression needs numbers, but the target {name!r} holds text")
        if positive_label is not None:
            raise InputError("positive_label: a regression target has no event; for classes, set task=multiclass")
        return Target(name, task), {}
    if len(sizes) > MAX_CLASSES:
        advice = (
            "set task=regression" if numeric else "merge the rare ones or, if they are amounts, cast it to a number"
        )
        raise InputError(f"the target {name!r} has more than the limit of {MAX_CLASSES} classes; {advice}")
    if task == "binary" and len(sizes) > 2:
        raise InputError(f"task: binary needs two values, but the target {name!r} has {len(sizes)}: {_some(sizes)}")

    event = _event(sizes, positive_label)
    labels = (*sorted(set(sizes) - {event}, key=float if numeric else str), event)
    index = {value: labels.index(label) for value, label in label_of.items() if label in sizes}
    return Target(name, "binary" if len(labels) == 2 else "multiclass", labels), index


def _event(sizes: Mapping[str, float], wanted: bool | str | None) -> str:
    if wanted is None:
        usual = [label for label in sizes if label.casefold() in ("1", "true") and len(sizes) == 2]
        return usual[0] if usual else min(sorted(sizes, reverse=True), key=sizes.__getitem__)
    text = str(wanted)
    alike = {"true": ("true", "1"), "false": ("false", "0")}.get(text.casefold(), (text.casefold(),))
    matches = [label for label in sizes if label == text]
    matches += [label for label in sizes if label.casefold() in alike or f"{label}.0" == text]
    if not matches:
        raise InputError(
            f"positive_label: no class {text!r}{did_you_mean(text, sizes) or '; there are ' + _some(sizes)}"
        )
    return matches[0]


def _label(value: Value) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _some(labels: Mapping[str, float]) -> str:
    return ", ".join(map(repr, sorted(labels)[:6])) + ", ..." * (len(labels) > 6)
