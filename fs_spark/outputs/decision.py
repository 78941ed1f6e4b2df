"""What the stages of a run have found, side by side."""

from dataclasses import dataclass
from functools import cached_property

from fs_spark.config.settings import Config
from fs_spark.selection.ballot import Ballot
from fs_spark.selection.candidates import Candidates, Verdicts, ids_of
from fs_spark.selection.choice import Choice
from fs_spark.selection.fits import Fit
from fs_spark.selection.holdout import Scored
from fs_spark.selection.proxies import Proxy
from fs_spark.selection.screens import Screened
from fs_spark.spark.census import Census
from fs_spark.spark.scan import Holdout
from fs_spark.stats.measured import Measured, vifs


@dataclass(frozen=True, eq=False)
class Decision:
    config: Config  # with the amounts of work that the models got
    census: Census
    holdout: Holdout
    measured: Measured
    pooled_rows: int
    screened: Screened
    candidates: Candidates
    fits: list[Fit]
    ballot: Ballot
    choice: Choice
    verdicts: Verdicts
    scores: list[Scored]
    proxies: list[Proxy]

    @cached_property
    def vifs(self) -> dict[int, float]:
        if scorecard := self.choice.scorecard:
            return dict(zip(scorecard.features, scorecard.terms.vifs[1:].tolist(), strict=True))
        return vifs(self.measured, ids_of(self.choice.selected & self.candidates.mask(self.candidates.ids)))

    @property
    def voting_fits(self) -> list[Fit]:
        return [fit for fit in self.fits if not fit.of_decoys]
