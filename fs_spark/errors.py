"""The errors that users see: each says what was found and what to do."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

from fs_spark.redaction import redact


class FsSparkError(Exception):
    """The root of every error that fs-spark raises on purpose. Its message holds no secret."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class ConfigError(FsSparkError):
    """An option or a setting is wrong."""


class InputError(FsSparkError):
    """The input cannot be read, or cannot answer the question."""


class OutputError(FsSparkError):
    """The output cannot be written or read."""


class NotStoredError(OutputError):
    """The selection is finished, but could not be stored. `result` has it, to be saved elsewhere."""

    def __init__(self, message: str, result: Any = None) -> None:  # a pickle gives only the message here
        super().__init__(message)
        self.result = result


class SetupError(FsSparkError):
    """The machine lacks something that a run needs."""


class MethodError(FsSparkError):
    """A method failed on every replicate."""


class FsSparkWarning(UserWarning):
    """New data is unlike the data that a result was trained on."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return ``"; did you mean 'x'?"`` for the nearest choice, or nothing if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def list_problems(problems: Sequence[str]) -> str:
    """Join faults into one message, so that users can mend them all at once."""
    if len(problems) == 1:
        return problems[0]
    return f"{len(problems)} problems:" + "".join(f"\n  {problem}" for problem in problems)
