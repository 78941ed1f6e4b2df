"""Set aside constants, identifiers and leaks, before any model can be misled by them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from fs_spark.config.settings import Screens
from fs_spark.inputs.columns import Ids
from fs_spark.selection.candidates import Candidates, Verdict, Verdicts
from fs_spark.selection.leaks import why_leak
from fs_spark.selection.pair_leaks import TellingPair, telling_pairs
from fs_spark.stats.identifiers import why_identifier
from fs_spark.stats.measured import Measured

_WORDS = {"constant": "it is {}", "identifier": "it looks like an identifier: {}", "leak": "it is a likely leak: {}"}


class Finding(NamedTuple):
    status: str
    evidence: str


@dataclass(frozen=True, eq=False)
class Screened:
    names: tuple[str, ...]
    offered: Ids  # the features that no setting withholds
    findings: dict[int, Finding]  # in kept features too
    pairs: list[TellingPair]


def screen(measured: Measured, withheld: Ids, settings: Screens) -> Screened:
    names, offered = measured.features.names, measured.features.all_but(withheld)
    findings = {feature: found for feature in offered if (found := _screen_alone(feature, measured, settings))}
    pairs = telling_pairs([each for each in offered if each not in findings], measured) if settings.leaks else []
    findings |= {pair.telling: Finding("leak", pair.describe(names)) for pair in pairs if pair.leaks}
    return Screened(names, offered, findings, pairs)


def admit(screened: Screened, keep: Collection[str], max_features: int | None) -> tuple[Candidates, Verdicts]:
    """`keep` overrules a screen, although no method could use a constant."""
    kept = tuple(feature for feature in screened.offered if screened.names[feature] in keep)
    verdicts, barred = {}, set()
    for feature, (status, evidence) in screened.findings.items():
        words = _WORDS[status].format(evidence)
        if feature in kept:
            verdicts[feature] = Verdict("kept", f"Kept on request, although {words}.")
        else:
            advice = "" if status == "constant" else " Name it in `keep` if it is sound."
            verdicts[feature] = Verdict(status, f"Set aside: {words}.{advice}")
        if feature not in kept or status == "constant":
            barred.add(feature)
    ids = tuple(feature for feature in screened.offered if feature not in barred)
    room = max_features and max_features - (len(set(keep)) - len(kept))
    return Candidates(screened.names, ids, kept, max_features, room), verdicts


def _screen_alone(feature: int, measured: Measured, settings: Screens) -> Finding | None:
    statistics, name = measured.statistics[feature], measured.features.names[feature]
    if statistics.distinct_bins <= 1:
        return Finding("constant", "always missing" if statistics.missing_rate else "constant")
    if settings.identifiers and (why := why_identifier(name, measured.sample.column(feature), measured.training_rows)):
        return Finding("identifier", why)
    if settings.leaks and (why := why_leak(feature, measured)):
        return Finding("leak", why)
    return None
