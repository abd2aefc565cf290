"""BART (Lewis et al. 2020)."""

from typing import ClassVar

from flax import nnx
from jaxtyping import Array, Int

from compozoo.models.pretrained.architecture import Architecture
from compozoo.models.pretrained.config import PretrainedConfig
from compozoo.models.pretrained.layers import States, Style, Table, View
from compozoo.models.pretrained.network import Pretrained, Stack

# The checkpoints' tables of positions begin with two unused rows.
_FIRST_POSITION = 2


class BartConfig(PretrainedConfig):
    family = "bart"
    usual_sizes: ClassVar[dict[str, int]] = {"width": 768, "heads": 12, "feed_forward": 3072, "layers": 6}

    def architecture(self, rows: int) -> Architecture:
        fixed = {"family": "bart", "activation": "gelu", "positions": 1024, "start_id": 1}
        return Architecture.model_validate({"rows": rows, **fixed, **self.sizes()})


class BartStack(Stack):
    """Learned positions are added to the word vectors, and the sum is normalized."""

    def __init__(self, style: Style, rngs: nnx.Rngs, *, decoder: bool) -> None:
        super().__init__(style, rngs, decoder=decoder)
        a = style.architecture
        assert a.positions is not None
        self.positions = Table(style, (_FIRST_POSITION + a.positions, a.width), 1.0, rngs)
        self.embedding_norm = style.norm()

    def enter(self, x: States, positions: Int[Array, "#batch length"], view: View) -> tuple[States, View]:
        return self.embedding_norm(x + self.positions(_FIRST_POSITION + positions)), view


class Bart(Pretrained):
    config_type = BartConfig
    stack_type = BartStack
