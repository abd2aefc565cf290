"""What the training loop and the evaluator ask of any model."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

from flax import nnx
from jaxtyping import Array, Float, Int, PRNGKeyArray

from compozoo.data_pipelines.batching import Batch
from compozoo.models.featurizer import Featurizer
from compozoo.models.search import DecodeConfig
from compozoo.settings import Settings


class ModelConfig(Settings):
    """The `model` section of a recipe. Each model adds its own keys."""

    name: str = ""
    """A registered name, `file.py:Class`, or `package.module:Class`."""


class Loss(NamedTuple):
    """A sum and its normaliser. Both add up over microbatches and devices, and are divided only then."""

    total: Float[Array, ""]
    weight: Float[Array, ""]


class Capabilities(NamedTuple):
    """What a model promises, and so which conformance checks apply.

    Attributes:
        causal: It has a `forward` pass whose logits depend on no later target token.
        cached: It has a `decode_step` that agrees with that pass.
        any_target: It can learn any pairs of texts, not only those with a certain structure.
        episodic: It trains on episodes drawn from the examples, and not on the examples one by one.
    """

    causal: bool = False
    cached: bool = False
    any_target: bool = True
    episodic: bool = False


class Model(nnx.Module):
    """A network and its objective. Subclasses take the same constructor arguments and read sizes from
    the featurizer, but do not keep it: a model must hold only arrays and hashable settings."""

    config_type: ClassVar[type[ModelConfig]] = ModelConfig
    featurizer_type: ClassVar[type[Featurizer]]
    capabilities: ClassVar[Capabilities] = Capabilities()

    def __init__(self, config: Any, featurizer: Any, rngs: nnx.Rngs) -> None:
        self.config = config

    @abstractmethod
    def loss(self, batch: Batch, key: PRNGKeyArray | None, step: Int[Array, ""]) -> Loss:
        """The objective, traced inside the jitted loop. Without a key, dropout and noise are off."""

    @abstractmethod
    def predict(self, batch: Batch, key: PRNGKeyArray | None, decode: DecodeConfig = ...) -> Batch:
        """Arrays with a row per query, for `Featurizer.read`. Called on the host: it jits what it needs."""

    @classmethod
    def adopt(cls, weights: dict[str, Any], before: Any, after: Any, seed: int) -> dict[str, Any]:
        """The weights to go on from once the featurizer has grown. As given, their new rows are random."""
        return weights

    def trains(self, name: str) -> bool:
        """Whether the optimizer updates the parameter at this path, such as `encoder/0/norm/scale`."""
        return True
