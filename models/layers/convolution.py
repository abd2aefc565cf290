"""Convolutions over time. A causal one is given its past, so that one call serves training and decoding."""

import jax.numpy as jnp
from jaxtyping import Array, Float

Sequence = Float[Array, "batch length channels"]
Past = Float[Array, "batch size-1 channels"]
"""The inputs just before a sequence: zeros at its start."""


def centred_windows(x: Sequence, size: int) -> list[Sequence]:
    """For each place in a window, the input there. Padding must be zero."""
    padded = jnp.pad(x, ((0, 0), ((size - 1) // 2, size // 2), (0, 0)))
    return [padded[:, start : start + x.shape[1]] for start in range(size)]


def causal_windows(x: Sequence, past: Past) -> tuple[list[Sequence], Past]:
    """The same for windows that end at each position, and the past of whatever follows `x`."""
    joined, length = jnp.concatenate([past, x], 1), x.shape[1]
    return [joined[:, start : start + length] for start in range(past.shape[1] + 1)], joined[:, length:]
