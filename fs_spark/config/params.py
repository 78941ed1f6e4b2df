"""The base of every section of the config."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

Group = TypeVar("Group", bound="Params")


def as_list(value: Any) -> Any:
    return () if value is None else (value,) if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Params(BaseModel):
    """Frozen settings, among which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    def only(self, group: type[Group]) -> Group:
        """Return just the settings that one of this class's bases declares."""
        return group.model_validate({key: getattr(self, key) for key in group.model_fields})
