"""Which of a feature's stored bins a new value belongs to, whatever type the value now has."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from fs_spark.errors import FsSparkWarning, InputError, did_you_mean, list_problems
from fs_spark.inputs.columns import Binning, as_spelled, at_precision
from fs_spark.inputs.csv.cells import number_in
from fs_spark.inputs.levels import MISSING_WORDS, Spellings, Vocabulary, unambiguous

_EXACT_DOUBLES = 2**53  # longer numbers would match their neighbours
_MOST_UNMATCHED = 0.05  # of the rows; a few new levels are to be expected
_MOST_GROWTH = 0.25  # in the share of rows that are missing, or among the other levels
_CHANCE = 1e-3


@dataclass(frozen=True)
class Encoding:
    """A feature's rows of `bins`, and how training read it. A value's *place* is the position of its row."""

    bins: Sequence[Mapping[str, Any]]
    data_type: str | None = None  # format 1 did not store it
    number_format: str | None = None
    missing_words: Sequence[str] = ()  # the run's own
    spellings: Spellings = None

    @property
    def no_bin(self) -> int:
        """The place of a value that training never met."""
        return len(self.bins)

    @property
    def woes(self) -> list[float]:
        """By place. What training never met is no evidence either way."""
        return [*(each["woe"] for each in self.bins), 0.0]

    @property
    def is_category(self) -> bool:
        return any(each["kind"] in ("level", "other") for each in self.bins)

    @property
    def saw_numbers(self) -> bool:
        return any(each["kind"] in ("interval", "special") for each in self.bins)

    def of_kind(self, kind: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
        return ((place, each) for place, each in enumerate(self.bins) if each["kind"] == kind)

    def place_of(self, kind: str) -> int:
        return next((place for place, _ in self.of_kind(kind)), self.no_bin)

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self._spellings(), self.spellings)

    def place_of_missing_level(self) -> int:
        """Most readers turn the text ``NA`` into a null, so a level of that kind can stand in for a missing bin."""
        words = [
            place for place, each in enumerate(self.bins) for level in _levels(each) if level.lower() in MISSING_WORDS
        ]
        place = self.place_of("missing")
        return words[0] if place == self.no_bin and len(words) == 1 else place

    def words_for_missing(self) -> list[str]:
        """The texts, in lower case, that count as missing where no level has them."""
        could_be_levels = self.is_category and self._has_unnamed_texts and self.number_format is None
        return ["", *map(str.lower, self.missing_words), *(() if could_be_levels else MISSING_WORDS)]

    def levels_by_number(self, *, is_text: bool, float32: bool) -> dict[float, int]:
        """Let 7 find the level ``007``, and ``01`` the level 1, unless training may have told the two apart."""
        if is_text and self._has_unnamed_texts:
            return {}
        numbers = ((number_in(spelling), place) for spelling, place in self.vocabulary().exact.items())
        return unambiguous(
            (at_precision(number, float32), place)
            for number, place in numbers
            if number is not None and abs(number) < _EXACT_DOUBLES
        )

    def codes(self, float32: bool) -> list[tuple[int, float]]:
        """Return each special code's place and value. One without rows was declared and never seen."""
        return [
            (place if each["count"] else self.no_bin, at_precision(each["lower"], float32))
            for place, each in self.of_kind("special")
        ]

    def upper_edges(self, float32: bool) -> Iterator[tuple[int, float]]:
        """Yield each interval's place, and the largest value in it."""
        for place, each in self.of_kind("interval"):
            edge = at_precision(each["upper"], float32)
            if float32 and each["label"].endswith(")") and np.isfinite(each["upper"]):
                # It ends just below a value with a bin of its own, and rounding has lifted it onto that value.
                edge = float(np.nextafter(np.float32(edge), np.float32(-np.inf)))
            yield place, edge

    def mismatch(self, places: np.ndarray) -> str | None:
        """Say how new rows miss the bins, if so many do that the column must have changed."""
        rows, counts = len(places), np.bincount(places, minlength=self.no_bin + 1)
        if counts[self.no_bin] > _MOST_UNMATCHED * rows:
            return f"{counts[self.no_bin] / rows:.0%} of the rows match no bin, and get WoE 0"
        training = sum(each["count"] for each in self.bins)
        for kind, fate in (("missing", "are missing"), ("other", "have a level without a bin of its own")):
            for place, each in self.of_kind(kind):
                usual = each["count"] / training
                beyond_chance = special.bdtrc(counts[place] - 1, rows, usual) < _CHANCE
                if beyond_chance and (counts[place] > (usual + _MOST_GROWTH) * rows or counts[place] == rows):
                    return f"{counts[place] / rows:.0%} of the rows {fate}, against {usual:.0%} in training"
        return None

    def _spellings(self) -> Iterator[tuple[int, Sequence[str]]]:
        return ((place, each.get("spellings") or _levels(each)) for place, each in enumerate(self.bins))

    @property
    def _has_unnamed_texts(self) -> bool:
        """Training met texts that `bins` does not list, and any text could be one of them."""
        return self.data_type == "string" and self.place_of("other") != self.no_bin


Encodings = Mapping[str, Encoding]


def encodings_of(
    features: Sequence[str], bins: pa.Table, statistics: pa.Table, config: Mapping[str, Any]
) -> dict[str, Encoding]:
    by_feature: dict[str, list[dict[str, Any]]] = {name: [] for name in features}
    for row in bins.sort_by("bin").to_pylist():
        by_feature.get(row["feature"], []).append(row)
    encodings, declared, csv = {}, Binning(special_values=config["special_values"]), config["csv"]
    for read_as in statistics.to_pylist():
        if rows := by_feature.get(name := read_as["feature"]):
            unseen = set(declared.codes_of(name)) - {row["lower"] for row in rows if row["kind"] == "special"}
            rows += [{"kind": "special", "lower": code, "count": 0.0, "woe": 0.0} for code in sorted(unseen)]
            types = read_as["data_type"], read_as["number_format"]
            encodings[name] = Encoding(rows, *types, csv["missing"], csv["spellings"])
    return encodings


def _levels(row: Mapping[str, Any]) -> list[str]:
    """Format 1 has only `level`."""
    return list(row.get("levels") or ([row["level"]] if row["kind"] == "level" else []))


def find_columns(columns: Collection[str], features: Sequence[str], also: Sequence[str]) -> dict[str, str]:
    """Map each name of the output to that of its column in the new data."""
    also = [also] if isinstance(also, str) else also
    found = {name: as_spelled(name, columns) for name in [*(name for name in also if name not in features), *features]}
    if absent := [name for name, spelled in found.items() if spelled not in columns]:
        raise InputError(list_problems([f"no column {name!r}{did_you_mean(name, columns)}" for name in absent]))
    return found


def warn_of_change(name: str, fault: str) -> None:
    warnings.warn(f"{name!r} is not as it was in training: {fault}", FsSparkWarning, stacklevel=4)


def not_a_number(name: str) -> str:
    return f"{name!r} was a number in training, but here it holds the text "
