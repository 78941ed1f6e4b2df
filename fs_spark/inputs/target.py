"""Work out the task and the event from the target's values."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from fs_spark.config.thresholds import (
    COUNT_TAIL_SHARE,
    COUNT_TAIL_VALUES,
    COUNT_VALUES,
    FEW_CLASSES,
    FEW_EVENTS,
    MAX_CLASSES,
)
from fs_spark.errors import InputError, did_you_mean
from fs_spark.inputs.columns import Target, Task
from fs_spark.inputs.levels import Spellings, level_keys

Value = float | str
_MISSING_WORDS = {"?", "na", "n/a", "#n/a", "nan", "null"}

_EVENT_WORD = re.compile(
    r"bad|yes|true|pos(itive)?|events?|default\w*|fraud\w*|churn\w*|attrit\w*|delinq\w*|bankrupt\w*|insolvent|fail\w*"
    r"|charge(d|off|back)|writ(e|ten)(off)?|arrears|overdue|late|unpaid|lapsed?|cancell?ed|exited|left|lost|leaver"
    r"|malignant|spam|anomal\w*"
)
_SAFE_WORD = re.compile(
    r"good|false|neg(ative)?|(re)?paid|current|performing|legit\w*|genuine|normal|stay\w*|retained|existing|active"
    r"|benign|(non?|not)(default|fraud|churn|event|bad)\w*"
)
_NEGATIONS = {"no", "non", "not", "never"}
_EVENT_OF_PAIR = {("0", "1"): "1", ("-1", "1"): "1", ("n", "y"): "y", ("f", "t"): "t", ("b", "g"): "b"}


class Size(NamedTuple):
    rows: int
    weight: float


def infer_target(
    name: str,
    sizes: Mapping[Value, Size],
    task: Task | None = None,
    positive_label: bool | str | None = None,
    spellings: Spellings = None,
) -> tuple[Target, dict[Value, int]]:
    """Return the target and each value's class index; a value without one counts as missing.

    `sizes` holds every value, or just over `MAX_CLASSES` of them.
    """
    numeric = all(isinstance(value, float) for value in sizes)
    label_of = _labels(sizes, spellings)
    rows: Counter[str] = Counter()
    weights: dict[str, float] = {}
    for value, label in label_of.items():
        rows[label] += sizes[value].rows
        weights[label] = weights.get(label, 0.0) + sizes[value].weight
    if not rows:
        raise InputError(f"there are no rows with a value of the target {name!r}")
    if len(rows) == 1:
        raise InputError(
            f"the target {name!r} has only one value, {next(iter(rows))!r}, so there is nothing to predict"
        )

    whole = numeric and all(float(value).is_integer() for value in sizes)
    if task is None and positive_label is None and whole and _is_count(rows):
        guess = f"The target {name!r} looks like a count, so it is a regression; for classes, set task=multiclass."
        return Target(name, "regression", doubt=guess), {}
    if task is None:
        classes = not numeric or (whole and len(rows) <= FEW_CLASSES)
        task = "binary" if len(rows) == 2 else "multiclass" if classes else "regression"
    if task == "regression":
        if not numeric:
            raise InputError(f"task: regression needs numbers, but the target {name!r} holds text")
        if positive_label is not None:
            raise InputError("positive_label: a regression target has no event; for classes, set task=multiclass")
        return Target(name, task), {}
    if len(rows) > MAX_CLASSES:
        advice = "set task=regression" if numeric else "merge the rare ones or, for amounts, set task=regression"
        raise InputError(f"the target {name!r} has more than the limit of {MAX_CLASSES} classes; {advice}")
    if task == "binary" and len(rows) > 2:
        raise InputError(f"task: binary needs two values, but the target {name!r} has {len(rows)}: {_some(rows)}")

    event = _usual_event(rows, weights) if positive_label is None else _named_event(rows, positive_label)
    labels = (*sorted(set(rows) - {event}, key=float if numeric else str), event)
    index = {value: labels.index(label) for value, label in label_of.items()}
    if len(labels) == 2:
        return Target(name, "binary", labels), index
    rarest, doubt = min(labels, key=rows.__getitem__), None
    if positive_label is None and rows[rarest] < FEW_EVENTS <= rows[event]:
        amounts = ", or task=regression if the values are amounts" * numeric
        doubt = (
            f"The class {rarest!r} has only {rows[rarest]} rows, so WoE refers to {event!r}; "
            f"set positive_label for another class{amounts}."
        )
    return Target(name, "multiclass", labels, doubt), index


def _labels(sizes: Mapping[Value, Size], spellings: Spellings) -> dict[Value, str]:
    """Give each value the commonest spelling of its class. Beside two classes, a word such as NA gets none."""
    values = sorted(sizes, key=lambda value: (-sizes[value].rows, value))
    texts = [str(int(value)) if isinstance(value, float) and value.is_integer() else str(value) for value in values]
    keys = level_keys(texts, "merge")
    # Yes, yes and YES are one class, but among many classes `a` and `A` may be two.
    two_classes = len(set(keys) - _MISSING_WORDS) == 2
    usual: dict[str, str] = {}
    return {
        value: usual.setdefault(key, text)
        for value, text, key in zip(values, texts, keys if two_classes else level_keys(texts, spellings), strict=True)
        if not (two_classes and key in _MISSING_WORDS)
    }


def _is_count(rows: Mapping[str, int]) -> bool:
    """A count starts at 0, and past its commonest value it fades into a thin tail."""
    if not COUNT_VALUES <= len(rows) <= FEW_CLASSES or min(map(int, rows)) != 0:
        return False
    by_value = [rows[label] for label in sorted(rows, key=int)]
    tail, thin = by_value[by_value.index(max(by_value)) :], COUNT_TAIL_SHARE * sum(by_value)
    fades = all(later < earlier or later < thin for earlier, later in pairwise(tail))
    return fades and len(tail) >= COUNT_TAIL_VALUES and tail[-1] < thin


def _usual_event(rows: Mapping[str, int], weights: Mapping[str, float]) -> str:
    labels = sorted(rows, reverse=True)
    if len(labels) == 2:
        by_text = {re.sub(r"^0(?=\d)|\.0+$", "", label.casefold()): label for label in labels}
        if event := _EVENT_OF_PAIR.get(tuple(sorted(by_text))):  # type: ignore[arg-type]
            return by_text[event]
        if len(set(map(_leaning, labels))) == 2:
            return max(labels, key=_leaning)
    else:
        labels = [label for label in labels if rows[label] >= FEW_EVENTS] or labels
    # Weights may restore a rare class's share, or hide it. The more lopsided of the two tells which is rare.
    shares = [{label: size[label] / sum(size.values()) for label in labels} for size in (weights, rows)]
    return min(labels, key=lambda label: min(share[label] for share in shares))


def _leaning(label: str) -> int:
    """Return 1 for a word that names what modellers predict, -1 for one that names its absence, and else 0."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold())
    event, safe = (any(map(pattern.fullmatch, words)) for pattern in (_EVENT_WORD, _SAFE_WORD))
    if _NEGATIONS.intersection(words):
        return 1 if safe else -1
    return event - safe


def _named_event(rows: Mapping[str, int], wanted: bool | str) -> str:
    text = str(wanted)
    alike = {"true": ("true", "1"), "false": ("false", "0")}.get(text.casefold(), (text.casefold(),))
    matches = [label for label in rows if label == text]
    matches += [label for label in rows if label.casefold() in alike or f"{label}.0" == text]
    matches += [label for label in rows if label.isdecimal() and text.isdecimal() and int(label) == int(text)]
    if not matches:
        raise InputError(f"positive_label: no class {text!r}{did_you_mean(text, rows) or '; there are ' + _some(rows)}")
    return matches[0]


def _some(labels: Mapping[str, float]) -> str:
    return ", ".join(map(repr, sorted(labels)[:6])) + ", ..." * (len(labels) > 6)
