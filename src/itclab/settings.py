"""The base of all validated settings."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, GetPydanticSchema
from pydantic_core import core_schema


class Settings(BaseModel):
    """Immutable settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def one_of(names: Iterable[str]) -> GetPydanticSchema:
    """Limit a setting to the names in a registry, as `Literal` would."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(list(names)))
