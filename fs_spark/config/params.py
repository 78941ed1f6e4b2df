"""The base of every section of the config."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict

Group = TypeVar("Group", bound="Params")


class Params(BaseModel):
    """Frozen settings, among which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    def only(self, group: type[Group]) -> Group:
        """Return just the settings that one of this class's bases declares."""
        return group.model_validate({key: getattr(self, key) for key in group.model_fields})
