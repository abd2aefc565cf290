"""Permutation-equivariant seq2seq (Gordon, Lopez-Paz, Baroni and Bouchacourt, 2020).

A group G rotates each class of words, and their meanings in step. Every activation holds a value per
channel and group element, at index `channel * |G| + g`, and every linear map is a convolution over G.
Rotating the words of the source then only rotates the output.
"""

import json
import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import PositiveInt

from compozoo.data_pipelines.batching import Batch
from compozoo.data_pipelines.tokenizers.vocabulary import END, PAD
from compozoo.errors import UserError
from compozoo.files import read_document, write_document
from compozoo.models import word_classes
from compozoo.models.autoregressive import Autoregressive, Forward
from compozoo.models.base import Capabilities, Loss
from compozoo.models.featurizer import TrainingData
from compozoo.models.layers.affine import affine
from compozoo.models.layers.alignment import dot_scores, masked_softmax, weighted_sum
from compozoo.models.layers.dense import Fixed, uniform
from compozoo.models.layers.noise import Noise
from compozoo.models.layers.recurrent import Cell, CellState
from compozoo.models.layers.scan import Kernels, Map, Products, plain_products, scan
from compozoo.models.word_classes import ONE_WORD_ROWS, WordClass, WordClasses
from compozoo.models.words import WordConfig, WordFeaturizer
from compozoo.settings import Share

FORMAT_VERSION = 1
_MOST_UNITS = 2048
Sizes = tuple[int, ...]
"""G is the product of cyclic groups of these sizes."""


class EquivariantConfig(WordConfig):
    word_classes: WordClasses = (ONE_WORD_ROWS,)
    """Each entry is a mapping such as `{dax: RED, wif: BLUE}`, `one_word_rows`, or a benchmark's class such
    as SCAN's `verbs`, which needs `data.resources: [word_classes]`. No word may be in two classes."""
    channels: PositiveInt = 64
    """For each group element, in each direction of the encoder. The decoder has twice as many."""
    teacher_forcing: Share = 1.0
    """The share of training sequences that read the gold tokens."""
    stop_at_predicted_end: bool = False
    """Leave out of the loss the positions after the model's first predicted end token, as the authors do."""


def _elements(sizes: Sizes) -> Int[np.ndarray, "group classes"]:
    return np.array(list(product(*map(range, sizes))))


@dataclass(frozen=True)
class GroupFeaturizer(WordFeaturizer):
    """The words of the classes are known even if train lacks them."""

    config: EquivariantConfig
    classes: tuple[WordClass, ...] = ()

    def extended(self, data: TrainingData) -> Self:
        classes = word_classes.resolve(self.config.word_classes, data)
        if self.classes and classes != self.classes:
            trained = json.dumps([dict(members) for members in self.classes], ensure_ascii=False)
            raise UserError(
                f"These weights are tied to their word classes. Set model.word_classes to {trained}."
            )
        size, channels = math.prod(map(len, classes)), self.config.channels
        if size * channels > _MOST_UNITS:
            raise UserError(
                f"The word classes make a group of {size:,} elements, and the cost grows with its square. "
                f"Use fewer words or model.channels ({channels}): their product may be {_MOST_UNITS:,}."
            )
        meanings = dict(pair for members in classes for pair in members)
        return replace(super().extended(data).knowing(meanings, meanings.values()), classes=classes)

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_document(folder / "classes.json", FORMAT_VERSION, {"classes": self.classes})

    @classmethod
    def load(cls, config: EquivariantConfig, folder: Path) -> Self:  # type: ignore[override]
        saved = read_document(folder / "classes.json", FORMAT_VERSION)
        return replace(super().load(config, folder), classes=word_classes.from_json(saved["classes"]))

    def inverse_action(self, side: int) -> Int[np.ndarray, "words group"]:
        """The id of g^-1 w, for the source (0) or the target (1)."""
        vocabulary, elements = (self.source, self.target)[side], _elements(tuple(map(len, self.classes)))
        table = np.repeat(np.arange(len(vocabulary), dtype=np.int32)[:, None], len(elements), 1)
        for members, turns in zip(self.classes, elements.T, strict=True):
            ids = np.array(vocabulary.encode(pair[side] for pair in members))
            table[ids] = ids[(np.arange(len(ids))[:, None] - turns) % len(ids)]
        return table


class GroupTable(nnx.Module):
    """Word vectors, where element g of word w is the vector of g^-1 w."""

    def __init__(self, action: np.ndarray, channels: int, init: nnx.Initializer, rngs: nnx.Rngs) -> None:
        self.action = Fixed(jnp.asarray(action))
        self.table = nnx.Param(init(rngs.params(), (len(action), channels)))

    def __call__(self) -> Float[Array, "words channels*group"]:
        return self.table[...][self.action[...]].swapaxes(1, 2).reshape(len(self.table[...]), -1)


class GroupLinear(nnx.Module):
    """out[g] = sum over h of in[h] W[g^-1 h] + b."""

    def __init__(self, sizes: Sizes, inputs: int, outputs: int, rngs: nnx.Rngs, gates: int = 1) -> None:
        self.sizes, width = sizes, gates * outputs
        self.kernel = nnx.Param(uniform(outputs**-0.5)(rngs.params(), (math.prod(sizes), inputs, width)))
        self.bias = nnx.Param(uniform((inputs * outputs) ** -0.5)(rngs.params(), (width,)))

    def dense(self) -> Map:
        """The same map as an ordinary matrix, made once and used at every time step."""
        elements, (group, inputs, _) = _elements(self.sizes), self.kernel.shape
        offsets = (elements[:, None] - elements) % self.sizes
        blocks = self.kernel[...][np.ravel_multi_index(tuple(offsets.transpose(2, 0, 1)), self.sizes)]
        return blocks.transpose(2, 0, 3, 1).reshape(inputs * group, -1), jnp.repeat(self.bias[...], group)


class GroupLSTM(Cell):
    def __init__(self, sizes: Sizes, inputs: int, channels: int, rngs: nnx.Rngs) -> None:
        self.kind, self.hidden = "lstm", channels * math.prod(sizes)
        self.from_input = GroupLinear(sizes, inputs, channels, rngs, gates=4)
        self.from_state = GroupLinear(sizes, channels, channels, rngs, gates=4)

    @property
    def input_map(self) -> Map:
        return self.from_input.dense()

    @property
    def state_map(self) -> Map:
        return self.from_state.dense()


class Memory(NamedTuple):
    real: Bool[Array, "batch source"]
    values: Float[Array, "batch source hidden"]
    last: CellState


class Equivariant(Autoregressive):
    config_type = EquivariantConfig
    featurizer_type = GroupFeaturizer
    capabilities = Capabilities(causal=True, cached=True, any_target=False)

    def __init__(self, config: EquivariantConfig, featurizer: GroupFeaturizer, rngs: nnx.Rngs) -> None:
        self.config, sizes, k = config, tuple(map(len, featurizer.classes)), config.channels
        source, target = map(featurizer.inverse_action, (0, 1))
        self.source_embedding = GroupTable(source, k, nnx.initializers.normal(1.0), rngs)
        self.encoder = GroupLSTM(sizes, k, k, rngs)
        self.target_embedding = GroupTable(target, 2 * k, nnx.initializers.normal(1.0), rngs)
        self.combine = GroupLinear(sizes, 4 * k, 2 * k, rngs)
        self.decoder = GroupLSTM(sizes, 2 * k, 2 * k, rngs)
        self.output = GroupTable(target, 2 * k, uniform((2 * k) ** -0.5), rngs)
        # The authors' bias is free for each word, which breaks equivariance. This one is shared in a class.
        self.output_bias = GroupTable(target, 1, uniform((2 * k) ** -0.5), rngs)

    def encode(self, batch: Batch) -> Memory:
        """One cell reads in both directions, and both times the end token comes last."""
        source, place = batch["source"], jnp.arange(batch["source"].shape[1])
        real = source != PAD
        words = real.sum(1, keepdims=True) - 1
        mirror = jnp.where(place < words, words - 1 - place, place)
        both = jnp.stack([source, jnp.take_along_axis(source, mirror, 1)], 1).reshape(-1, len(place))
        states, last = self.encoder(self.source_embedding()[both], both != PAD)
        ahead, behind = states.reshape(len(source), 2, len(place), -1).swapaxes(0, 1)
        values = jnp.concatenate([ahead, jax.nn.one_hot(mirror, len(place), dtype=ahead.dtype) @ behind], -1)
        return Memory(real, values, tuple(part.reshape(len(source), -1) for part in last))

    def _parts(self) -> tuple[Float[Array, "words hidden"], Kernels]:
        """Each token's share of the decoder's input, and the matrices of a step."""
        kernel, bias = self.combine.dense()
        token_kernel, context_kernel = kernel[: self.decoder.hidden], kernel[self.decoder.hidden :]
        kernels = {
            "context": (context_kernel, None),
            "input": self.decoder.input_map,
            "state": self.decoder.state_map,
        }
        return affine(self.target_embedding(), token_kernel, bias), kernels

    def _step(
        self, products: Products, memory: Memory, state: CellState, token: Float[Array, "batch hidden"]
    ) -> tuple[CellState, tuple[Array, Array]]:
        weights = masked_softmax(dot_scores(state[0], memory.values), memory.real)
        x = jnp.tanh(token + products["context"](weighted_sum(weights, memory.values)))
        state = self.decoder.update(state, products["input"](x), products["state"](state[0]))
        return state, (state[0], weights)

    def _logits(self, x: Float[Array, "*rows hidden"]) -> Float[Array, "*rows words"]:
        return affine(x, self.output().T, self.output_bias().mean(-1))

    def _free_run(
        self, memory: Memory, gold: Int[Array, "time batch"], forced: Bool[Array, " batch"]
    ) -> Int[Array, "time batch"]:
        """The decoder's inputs: `gold` in the rows that are `forced`, and elsewhere its own predictions."""
        tokens, kernels = self._parts()

        def step(carry: tuple[CellState, Array], gold_token: Array) -> tuple[tuple[CellState, Array], Array]:
            state, predicted = carry
            token = jnp.where(forced, gold_token, predicted)
            state, _ = self._step(plain_products(kernels), memory, state, tokens[token])
            return (state, self._logits(state[0]).argmax(-1)), token

        return jax.lax.scan(step, (memory.last, gold[0]), gold)[1]

    def forward(self, batch: Batch, noise: Noise) -> Forward:
        memory, previous = self.encode(batch), self.previous_tokens(batch["target"]).T
        if noise.active and self.config.teacher_forcing < 1:
            fixed, fixed_memory = jax.lax.stop_gradient((self, memory))
            forced = noise.coin(previous.shape[1:], self.config.teacher_forcing)
            # With one example in a batch, as in the paper, many steps have nothing to predict.
            previous = jax.lax.cond(
                forced.all(),
                lambda gold: gold,
                lambda gold: fixed._free_run(fixed_memory, gold, forced),
                previous,
            )
        tokens, kernels = self._parts()
        _, (states, weights) = scan(
            lambda products, state, token: self._step(products, memory, state, token),
            kernels,
            memory.last,
            tokens[previous],
            length=len(previous),
        )
        return Forward(self._logits(states.swapaxes(0, 1)), weights.swapaxes(0, 1))

    def loss(self, batch: Batch, key: PRNGKeyArray | None, step: Int[Array, ""]) -> Loss:
        logits, target = self.forward(batch, Noise(key)).logits, batch["target"]
        if key is None or not self.config.stop_at_predicted_end:
            return self.cross_entropy(logits, target)
        ends = logits.argmax(-1) == END
        is_after_end = ends.cumsum(1) > ends
        cut = jnp.where(is_after_end, PAD, target)
        weight = self.loss_weight(cut if self.config.loss_per == "token" else target)
        return Loss(self.token_losses(logits, cut).sum(), weight)

    def init_cache(self, memory: Memory, length: int) -> CellState:
        return memory.last

    def decode_step(
        self, memory: Memory, cache: CellState, token: Int[Array, " batch"], position: Int[Array, ""]
    ) -> tuple[Float[Array, "batch words"], CellState]:
        tokens, kernels = self._parts()
        state, _ = self._step(plain_products(kernels), memory, cache, tokens[token])
        return self._logits(state[0]), state
