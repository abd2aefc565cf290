"""A scan over time whose weight gradients are each one large matrix product.

`lax.scan` adds an outer product to every kernel's gradient at every step, which for small batches costs
several times the rest of the step. Here the backward scan only hands out each step's input and output
gradient, disguised as the gradients of two arrays of zeros (the *taps*), and they are multiplied once.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Kernels = Mapping[str, Float[Array, "inputs outputs"]]
Products = Mapping[str, Callable[[Float[Array, "batch inputs"]], Float[Array, "batch outputs"]]]
Taps = tuple[Float[Array, "*time batch inputs"], Float[Array, "*time batch outputs"]]


def _zero_taps(kernel: Array, steps: int, rows: int) -> Taps:
    inputs, outputs = kernel.shape
    return jnp.zeros((steps, rows, inputs), kernel.dtype), jnp.zeros((steps, rows, outputs), kernel.dtype)


def _kernel_gradient(steps: int, rows: int, _: None, tapped: Taps) -> tuple[Array]:
    inputs, gradients = (array.reshape(steps * rows, -1) for array in tapped)
    return (inputs.T @ gradients,)


_taps = jax.custom_vjp(_zero_taps, nondiff_argnums=(1, 2))
_taps.defvjp(lambda kernel, steps, rows: (_zero_taps(kernel, steps, rows), None), _kernel_gradient)


@jax.custom_vjp
def _product(kernel: Array, transposed: Array, taps: Taps, x: Array) -> Array:
    return x @ kernel


_product.defvjp(
    lambda kernel, transposed, taps, x: (x @ kernel, (transposed, x)),
    lambda saved, gradient: (None, None, (saved[1], gradient), gradient @ saved[0]),
)


def plain_products(kernels: Kernels) -> Products:
    """What `scan` hands to its step, for running that step by itself."""
    return {name: partial(lambda kernel, x: x @ kernel, kernel) for name, kernel in kernels.items()}


def scan(
    step: Callable[[Products, Any, Any], tuple[Any, Any]],
    kernels: Kernels,
    carry: Any,
    inputs: Any,
    *,
    length: int,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Like `lax.scan`, with `step(products, carry, input)`. A step may use each product at most once."""
    rows = len(jax.tree.leaves(carry)[0])
    taps = {name: _taps(kernel, length, rows) for name, kernel in kernels.items()}
    # Transposing inside the loop would make the backward product several times slower on the CPU.
    transposed = {name: kernel.T for name, kernel in kernels.items()}

    def body(carry: Any, now: tuple[Any, dict[str, Taps]]) -> tuple[Any, Any]:
        products = {
            name: partial(_product, kernels[name], transposed[name], now[1][name]) for name in kernels
        }
        return step(products, carry, now[0])

    return jax.lax.scan(body, carry, (inputs, taps), length=length, reverse=reverse)
