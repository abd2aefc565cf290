"""Greedy search."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Int

from compozoo.models.search.state import Answers, DecodeConfig, State, next_logits, without_banned


def step(model: Any, state: State, position: Int[Array, ""], config: DecodeConfig) -> State:
    """Give each unfinished query its most likely next token."""
    logits, cache = next_logits(model, state, position)
    token = without_banned(model, logits).argmax(-1).astype(jnp.int32)
    done = state.done | (token == model.end_token)
    length = jnp.where(done, state.answers.length, jnp.minimum(position + 1, config.max_length))
    answers = Answers(state.answers.tokens.at[:, position].set(token), length, done)
    return state._replace(cache=cache, last=token, done=done, answers=answers)
