"""The base class of every typed section of a recipe."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Rate = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Immutable, hashable, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def check_heads(width: int, heads: int) -> None:
    """For a validator of a model's settings."""
    if width % heads:
        raise ValueError(f"width ({width}) must be a multiple of heads ({heads})")
