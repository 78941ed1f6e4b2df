"""Lay a decision out as the rows of the result tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from fs_spark.maths.binning import NumberBins, ordinary
from fs_spark.maths.correlation import variance_inflation
from fs_spark.maths.drift import PeriodDrift, drift_by_period
from fs_spark.methods import METHODS
from fs_spark.verdict.decide import Decision
from fs_spark.verdict.reasons import Reasons, drift_note
from fs_spark.verdict.warnings import warnings_of

Row = dict[str, Any]
_MOST_VIF_FEATURES = 1_000


class Records:
    """A method for each table but `runs`, named after it."""

    def __init__(self, decision: Decision) -> None:
        self.decision, self.measured, self.names = decision, decision.measured, decision.names

    @cached_property
    def _drifts(self) -> dict[int, list[PeriodDrift]]:
        statistics = self.measured.statistics if self.measured.periods else []
        return {feature: drift_by_period(each, self.measured.row_weight) for feature, each in enumerate(statistics)}

    def warnings(self) -> list[str]:
        return warnings_of(self.decision, self._drifts)

    def selection(self) -> list[Row]:
        rows = list(self._candidate_rows())
        for name, why in self.measured.layout.set_aside.items():
            kept = name in self.decision.config.keep
            status = "kept" if kept else "excluded" if name in self.decision.config.exclude else "set_aside"
            reason = f"Kept on request, although {why}." if kept else f"Not a candidate: {why}."
            row = {"feature": name, "selected": kept, "relevant": False, "majority": False, "votes": 0}
            rows.append({**row, "status": status, "reason": reason})
        rows.sort(key=lambda row: not row["selected"])
        return [{**row, "rank": rank} for rank, row in enumerate(rows, 1)]

    def _candidate_rows(self) -> Iterator[Row]:
        choice, ballot, reasons = self.decision.choice, self.decision.ballot, Reasons(self.decision)
        majority, votes, frequency, vifs = ballot.majority, ballot.votes, ballot.frequency, self._vifs()
        periods = self.measured.periods
        for feature in choice.order.tolist():
            status, reason = reasons.of(feature)
            drifts = self._drifts.get(feature, [])
            yield {
                "feature": self.names[feature],
                "selected": bool(choice.selected[feature]),
                "relevant": bool(choice.relevant[feature]),
                "majority": bool(majority[feature]),
                "votes": int(votes[feature]),
                "reason": reason + (drift_note(drifts, periods.labels) if periods else ""),
                "status": status,
                "support": choice.support[feature],
                "frequency": frequency[feature],
                "duplicate_of": self.names[choice.twins[feature][0]] if status == "duplicate" else None,
                "importance": choice.importance.get(feature),
                "vif": vifs.get(feature),
                "drifts": any(each.drifts for each in drifts) if periods else None,
                "flips": any(each.flips for each in drifts) if periods else None,
            }

    def _vifs(self) -> dict[int, float]:
        """Work on the pool; a category stands in as its levels' mean target, as it would in a scorecard."""
        features = np.flatnonzero(self.decision.choice.selected & self.decision.candidates).tolist()
        if not 0 < len(features) <= _MOST_VIF_FEATURES:
            return {}
        rows, columns = self.measured.training.rows, []
        outcome = rows.target == self.measured.target.classes - 1 if self.measured.target.classes else rows.target
        for feature in features:
            values, bins = rows.column(feature), self.measured.plan.bins[feature]
            if isinstance(bins, NumberBins):
                centred = (values - self.measured.plan.centre[feature]) / self.measured.plan.scale[feature]
                columns.append(np.where(ordinary(values, bins.specials), centred, np.nan))
            else:
                levels = bins.locate(values)
                columns.append(
                    np.bincount(levels, rows.weight * outcome)[levels] / np.bincount(levels, rows.weight)[levels]
                )
        return dict(zip(features, variance_inflation(np.column_stack(columns), rows.weight).tolist(), strict=True))

    def votes(self) -> Iterator[Row]:
        unseen = np.where(self.decision.candidates, "cut", "screened").tolist()
        for voter in self.decision.ballot.voters:
            statuses = np.where(voter.votes, "accepted", np.where(voter.tentative, "tentative", "rejected"))
            columns = (voter.seen, voter.votes, voter.frequency, voter.score, statuses)
            for feature, (seen, vote, frequency, score, status) in enumerate(
                zip(*(c.tolist() for c in columns), strict=True)
            ):
                verdict = {"vote": vote, "frequency": frequency, "score": score, "status": status}
                row = {"feature": self.names[feature], "method": voter.method.name}
                yield row | (verdict if seen else {"status": unseen[feature]})

    def statistics(self) -> Iterator[Row]:
        for feature, each in enumerate(self.measured.statistics):
            yield {
                "feature": self.names[feature],
                "kind": "numeric" if feature < len(self.measured.layout.numbers) else "categorical",
                "missing_rate": each.missing_rate,
                "iv": each.iv,
                "correlation": each.correlation,
                "correlation_kind": each.correlation_kind,
                "p_value": each.p_value,
                "data_type": self.measured.data_types[self.names[feature]],
                "number_format": self.measured.number_formats.get(self.names[feature]),
            }

    def bins(self) -> Iterator[Row]:
        for name, each in zip(self.names, self.measured.statistics, strict=True):
            figures = (each.counts, each.woe[:, -1], each.bin_iv, each.target_mean)
            for number, (label, counts, woe, iv, mean) in enumerate(
                zip(each.bins, *(f.tolist() for f in figures), strict=True)
            ):
                totals = {"count": sum(counts), "events": counts[-1], "class_counts": counts}
                yield {
                    "feature": name,
                    "bin": number,
                    **vars(label),
                    **totals,
                    "woe": woe,
                    "iv": iv,
                    "target_mean": mean,
                }

    def correlations(self) -> Iterator[Row]:
        threshold = self.decision.config.section("correlation").pair_threshold
        for first, second, value, kind in self.measured.pairs:
            if abs(value) >= threshold:
                names = sorted((self.names[first], self.names[second]))
                yield {"feature_a": names[0], "feature_b": names[1], "value": value, "kind": kind}

    def validation(self) -> Iterator[Row]:
        curve = [("cv_curve", size, score) for size, score in self.decision.choice.curve]
        for subset, size, score in (*self.decision.validation, *curve):
            yield {"subset": subset, "size": size, **asdict(score)}

    def drift(self) -> Iterator[Row]:
        if periods := self.measured.periods:
            for feature, drifts in self._drifts.items():
                for each in drifts:
                    when = {"label": periods.labels[each.period], "holdout": each.period >= periods.training}
                    yield {"feature": self.names[feature], **when, **vars(each)}

    def fits(self) -> Iterator[Row]:
        for voter in self.decision.ballot.voters:
            if voter.method.family == "filter":
                row = {"rows": self.measured.training_rows, "picked": int(voter.votes.sum())}
                yield {"method": voter.method.name, "family": "filter", "status": "ok", **row}
        for fit in self.decision.model_fits:
            yield {
                **vars(fit),
                "family": METHODS[fit.method].family,
                "status": "failed" if fit.error else "ok",
                "picked": int(fit.selection.picked.sum()) if fit.selection else None,
            }

    def details(self) -> Iterator[Row]:
        for fit in self.decision.model_fits:
            modelled = np.flatnonzero(self.decision.modelled)
            for detail in fit.selection.details if fit.selection else ():
                feature = None if detail.feature is None else self.names[modelled[detail.feature]]
                yield {**vars(detail), "method": fit.method, "replicate": fit.replicate, "feature": feature}
