"""The base of every section of the config."""

from pydantic import BaseModel, ConfigDict


class Params(BaseModel):
    """Frozen settings, among which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
