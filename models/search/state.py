"""The settings and the state of a search, and the model step that every kind of search takes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int
from pydantic import NonNegativeFloat, PositiveInt

from compozoo.settings import Settings


class DecodeConfig(Settings):
    """The `decode` section of a recipe."""

    max_length: PositiveInt = 256
    """The most tokens in an output, its end token aside."""
    beam_size: PositiveInt = 1
    length_penalty: NonNegativeFloat = 0.0
    """A finished beam's log-probability is divided by (length + length_offset) to this power."""
    length_offset: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 256
    """Hypotheses decoded at once: queries times beams."""
    fallback: str | None = None
    """A trained run that answers wherever this model abstains."""


class Answers(NamedTuple):
    """The best output of each query so far."""

    tokens: Int[Array, "queries steps"]
    length: Int[Array, " queries"]
    ended: Bool[Array, " queries"]


class State(NamedTuple):
    """A row per query, or for `memory`, `cache` and `last`, a query's beams in adjacent rows."""

    memory: Any
    cache: Any
    last: Int[Array, " rows"]
    done: Bool[Array, " queries"]
    answers: Answers
    beams: Any = None


def next_logits(model: Any, state: State, position: Int[Array, ""]) -> tuple[Float[Array, "rows words"], Any]:
    """The model's logits in float32, and its new cache."""
    logits, cache = model.decode_step(state.memory, state.cache, state.last, position)
    return logits.astype(jnp.float32), cache


def without_banned(model: Any, scores: Float[Array, "rows words"]) -> Float[Array, "rows words"]:
    banned = jnp.isin(jnp.arange(scores.shape[-1]), jnp.array(model.banned_tokens, jnp.int32))
    return jnp.where(banned, -jnp.inf, scores)
