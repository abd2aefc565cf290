"""`jax.jit` with the compiler settings that suit these models."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax

# On the CPU, XLA's default matrix kernels are a third slower at our sizes than the ones this falls back on.
_CPU_OPTIONS = {"xla_cpu_experimental_ynn_fusion_type": ""}


@cache
def compiler_options() -> dict[str, Any]:
    """Options for `jax.jit`, left out where this version of XLA does not know them."""
    if jax.default_backend() != "cpu":
        return {}
    try:
        jax.jit(lambda: 0, compiler_options=_CPU_OPTIONS).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return _CPU_OPTIONS


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """For outermost functions only. It looks at the devices on the first call, not on import."""
    jitted = cache(lambda: jax.jit(function, compiler_options=compiler_options(), **options))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return jitted()(*arguments, **keywords)

    return call
