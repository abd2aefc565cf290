"""`jax.jit` with the compiler settings that suit these models."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax

_CPU_OPTIONS = {
    # The default matrix kernels are a third slower at our sizes than the ones that this falls back on.
    "xla_cpu_experimental_ynn_fusion_type": "",
    # Keep `optimization_barrier` until after fusion. The layers use it to stop fusions that cannot vectorize.
    "xla_disable_hlo_passes": "cse_barrier_expander",
}


@cache
def compiler_options() -> dict[str, Any]:
    """Options for `jax.jit`, left out where this version of XLA does not know them."""
    if jax.default_backend() != "cpu":
        return {}
    try:
        jax.jit(jax.lax.optimization_barrier, compiler_options=_CPU_OPTIONS).lower(0.0).compile()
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
