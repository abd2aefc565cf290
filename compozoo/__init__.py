"""A JAX model zoo for compositional generalization.

The public names load on first use, so that `import compozoo` does not pay for JAX or TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from compozoo.data_pipelines.examples import Benchmark, Example
    from compozoo.data_pipelines.specs import load_data
    from compozoo.errors import UserError

__version__ = "0.1.0.dev0"
__all__ = ["Benchmark", "Example", "UserError", "load_data"]

_HOMES = {
    "Benchmark": "data_pipelines.examples",
    "Example": "data_pipelines.examples",
    "UserError": "errors",
    "load_data": "data_pipelines.specs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'compozoo' has no attribute {name!r}")
    return getattr(import_module(f"compozoo.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
