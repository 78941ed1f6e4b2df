"""The `binning` section: rules for the bins, each for all features or by feature."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, field_validator

from fs_spark.config.params import Params
from fs_spark.stats.optimal import BinRules, Trend

EVERY_FEATURE = "*"
Share = Annotated[float, Field(ge=0, le=0.5)]
Count = Annotated[int, Field(ge=2)]
Edges = Annotated[tuple[float, ...], Field(max_length=250)]
Groups = tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...]


class BinningParams(Params):
    min_share: Share | dict[str, Share | None] | None = Field(
        None, description="Least share of the rows in an ordinary bin; unset, 0.05."
    )
    max_bins: Count | dict[str, Count | None] | None = Field(None, description="Most ordinary bins.")
    trend: Trend | dict[str, Trend | None] | None = Field(
        None, description="`auto`, `rising`, `falling`, `peak`, `valley` or `none`; unset, `auto`."
    )
    cuts: Edges | dict[str, Edges | Groups | None] | None = Field(
        None, description="A number's edges, or a category's groups of levels."
    )

    @field_validator("cuts", mode="before")
    @classmethod
    def _edges_or_groups(cls, cuts: Any) -> Any:
        for name, own in cuts.items() if isinstance(cuts, Mapping) else [(EVERY_FEATURE, cuts)]:
            if own is not None and (fault := _fault_of_cuts(own)):
                raise ValueError(f"those of {name!r} {fault}")
        return cuts

    def rules_for(self, feature: str, is_number: bool, everywhere: bool) -> BinRules | None:
        """Return None if no key speaks of the feature, and its bins are not optimised `everywhere` either."""
        given: dict[str, Any] = {}
        for key, value in self:
            by_feature = value if isinstance(value, dict) else {EVERY_FEATURE: value}
            general = by_feature.get(EVERY_FEATURE) if is_number or key != "cuts" else None
            own = by_feature.get(feature)
            if own is not None or general is not None:
                given[key] = general if own is None else own
        return BinRules(**given) if given or everywhere else None

    def named_columns(self) -> Iterator[tuple[str, str]]:
        for key, value in self:
            if isinstance(value, dict):
                yield from ((f"binning.{key}", name) for name in value if name != EVERY_FEATURE)

    def renamed(self, spell: Callable[[str], str | None]) -> "BinningParams":
        by_feature = {key: value for key, value in self if isinstance(value, dict)}
        return self.model_copy(
            update={key: {spell(name): own for name, own in value.items()} for key, value in by_feature.items()}
        )


def _fault_of_cuts(cuts: Any) -> str | None:
    either = "must be edges, such as [25, 40], or groups of levels, such as [[own, rent], [other]]"
    if not isinstance(cuts, list | tuple):
        return either
    if all(isinstance(each, list | tuple) for each in cuts):
        return None
    try:
        edges = [float(each) for each in cuts]
    except (TypeError, ValueError):
        return either
    return None if all(low < high for low, high in pairwise(edges)) else "must rise"
