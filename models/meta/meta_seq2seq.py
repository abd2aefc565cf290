"""Meta seq2seq (Lake, 2019).

Support pairs are encoded into a memory, with a key for each source and a value for each target. Every word
of a query looks itself up there, and an LSTM decodes from what was found.
"""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from compozoo.data_pipelines.batching import Batch
from compozoo.data_pipelines.tokenizers.vocabulary import END, PAD
from compozoo.models.autoregressive import Autoregressive, Forward
from compozoo.models.base import Capabilities, Loss
from compozoo.models.layers.alignment import masked_softmax
from compozoo.models.layers.dense import Embedding, linear
from compozoo.models.layers.noise import Noise
from compozoo.models.layers.recurrent import Bidirectional, Cell, CellState, Restarts
from compozoo.models.meta.support_sets import SupportSetConfig, SupportSetFeaturizer
from compozoo.settings import Rate


class MetaSeq2SeqConfig(SupportSetConfig):
    hidden: PositiveInt = 200
    layers: PositiveInt = 2
    dropout: Rate = 0.5
    decoder_attention: bool = True
    """False is one of the paper's two ablations, and `support_loss` the other."""
    sharpness: PositiveFloat = 1.0
    """Multiplies the scores of the look-up. A narrow network's start too even for it to be learned."""
    padded_to: NonNegativeInt = 0
    """The decoder also attends to a query's padding, up to this many positions with the end token. In Lake's
    code it does so up to the longest query of the episode."""


class Memory(NamedTuple):
    visible: Bool[Array, "batch source"]
    contexts: Float[Array, "batch source hidden"]
    last: Float[Array, "batch hidden"]


def _flat(x: Int[Array, "*rows length"]) -> Int[Array, "rows length"]:
    return x.reshape(-1, x.shape[-1])


def _starts(tokens: Int[Array, "*rows length"]) -> Bool[Array, "*rows length"]:
    """Where each of the sequences that are joined in a row begins."""
    return (jnp.roll(tokens, 1, -1) == END).at[..., 0].set(True) & (tokens != PAD)


def _pair_of_token(
    tokens: Int[Array, "episodes rows length"], pairs: int
) -> Bool[Array, "episodes tokens pairs"]:
    """Which pair each token of chained targets belongs to."""
    number = _starts(tokens).reshape(len(tokens), -1).cumsum(1) - 1
    return number[..., None] == jnp.arange(pairs)


class SequenceEncoder(nnx.Module):
    """A BiLSTM whose top layer's two directions are summed."""

    def __init__(self, config: MetaSeq2SeqConfig, words: int, rngs: nnx.Rngs) -> None:
        self.dropout, size = config.dropout, config.hidden
        self.embedding = Embedding(words, size, rngs)
        inputs = [size] + [2 * size] * (config.layers - 1)
        self.layers = nnx.List([Bidirectional("lstm", n, size, rngs) for n in inputs])

    def __call__(
        self, tokens: Int[Array, "episodes rows length"], noise: Noise
    ) -> tuple[Float[Array, "episodes rows length hidden"], Float[Array, "episodes rows hidden"]]:
        x = self.embedding(_flat(tokens))
        for layer in self.layers:
            x, last = layer(noise.dropout(x, self.dropout), _flat(tokens) != PAD)
        states, final = (jnp.add(*jnp.split(both, 2, -1)) for both in (x, last[0]))
        return states.reshape(*tokens.shape, -1), final.reshape(*tokens.shape[:2], -1)

    def chained(
        self, tokens: Int[Array, "episodes rows length"], pairs: int, noise: Noise
    ) -> Float[Array, "episodes pairs hidden"]:
        """The last states alone, where a row holds several sequences."""
        rows = _flat(tokens)
        x, starts, ends = self.embedding(rows), _starts(rows), rows == END
        for layer in self.layers:
            x, _ = layer(noise.dropout(x, self.dropout), rows != PAD, (Restarts(starts), Restarts(ends)))
        forward, backward = jnp.split(x, 2, -1)
        # Each direction has read a whole sequence where it leaves it.
        last = jnp.where(ends[..., None], forward, 0) + jnp.where(starts[..., None], backward, 0)
        last = last.reshape(len(tokens), -1, forward.shape[-1])
        return _pair_of_token(tokens, pairs).swapaxes(1, 2).astype(x.dtype) @ last


class Encoder(nnx.Module):
    def __init__(self, config: MetaSeq2SeqConfig, featurizer: SupportSetFeaturizer, rngs: nnx.Rngs) -> None:
        self.scale = config.sharpness * config.hidden**-0.5
        self.padded_to = config.padded_to
        self.sources = SequenceEncoder(config, len(featurizer.source), rngs)
        self.targets = SequenceEncoder(config, len(featurizer.target), rngs)
        self.combine = linear(2 * config.hidden, config.hidden, rngs)

    def __call__(self, batch: Batch, noise: Noise) -> Memory:
        queries, support_source, support_target = (
            batch["source"],
            batch["support_source"],
            batch["support_target"],
        )
        if queries.ndim == 2:
            # Single queries share their support, and so make up one episode.
            queries, support_source, support_target = queries[None], support_source[:1], support_target[:1]
        queries = jnp.pad(queries, ((0, 0), (0, 0), (0, max(self.padded_to - queries.shape[2], 0))))
        # One pass of the source encoder reads both the queries and the support.
        count, length = queries.shape[1], max(queries.shape[2], support_source.shape[2])
        both = [jnp.pad(x, ((0, 0), (0, 0), (0, length - x.shape[2]))) for x in (queries, support_source)]
        states, finals = self.sources(jnp.concatenate(both, 1), noise)
        states, keys = states[:, :count, : queries.shape[2]], finals[:, count:]
        # Padding has a state of zero, so that it finds the mean of the values.
        states = jnp.where((queries != PAD)[..., None], states, 0)
        if support_target.shape[1] < support_source.shape[1]:
            values = self.targets.chained(support_target, support_source.shape[1], noise)
        else:
            values = self.targets(support_target, noise)[1]
        # The look-up, by episode, query, its length, support pair and hidden unit.
        scores = jnp.einsum("eqlh,esh->eqls", states, keys) * self.scale
        weights = masked_softmax(scores, (support_source != PAD).any(-1)[:, None, None])
        found = jnp.einsum("eqls,esh->eqlh", weights, values)
        contexts = jnp.tanh(self.combine(jnp.concatenate([states, found], -1))).reshape(-1, *states.shape[2:])
        source = _flat(queries)
        visible = (source != PAD) | (jnp.arange(source.shape[1]) < self.padded_to)
        return Memory(visible, contexts, jnp.where((source == END)[..., None], contexts, 0).sum(1))


class MetaSeq2Seq(Autoregressive):
    config_type = MetaSeq2SeqConfig
    featurizer_type = SupportSetFeaturizer
    capabilities = Capabilities(causal=True, cached=True, any_target=False, episodic=True)

    def __init__(self, config: MetaSeq2SeqConfig, featurizer: SupportSetFeaturizer, rngs: nnx.Rngs) -> None:
        self.config, size = config, config.hidden
        self.encoder = Encoder(config, featurizer, rngs)
        self.embedding = Embedding(len(featurizer.target), size, rngs)
        self.decoder = nnx.List([Cell("lstm", size, size, rngs) for _ in range(config.layers)])
        self.readout = linear(2 * size, size, rngs) if config.decoder_attention else None
        self.output = linear(size, len(featurizer.target), rngs)

    def _read_out(
        self,
        x: Float[Array, "batch target hidden"],
        contexts: Float[Array, "batch source hidden"],
        visible: Bool[Array, "batch #target source"],
    ) -> Forward:
        if self.readout is None:
            return Forward(self.output(x))
        weights = masked_softmax(x @ contexts.swapaxes(1, 2) * x.shape[-1] ** -0.5, visible)
        x = jnp.tanh(self.readout(jnp.concatenate([x, weights @ contexts], -1)))
        return Forward(self.output(x), weights)

    def _decode(
        self, memory: Memory, states: list[CellState], previous: Int[Array, "batch target"], noise: Noise
    ) -> tuple[Forward, list[CellState]]:
        x, after = self.embedding(previous), []
        for cell, state in zip(self.decoder, states, strict=True):
            x, state = cell(noise.dropout(x, self.config.dropout), state=state)
            after.append(state)
        return self._read_out(x, memory.contexts, memory.visible[:, None]), after

    def _decode_chained(
        self, memory: Memory, target: Int[Array, "episodes rows length"], noise: Noise
    ) -> Float[Array, "episodes*rows length words"]:
        episodes, rows, size = len(target), _flat(target), self.config.hidden
        pair_of_token = _pair_of_token(target, len(memory.last) // episodes)
        first = pair_of_token.astype(memory.last.dtype) @ memory.last.reshape(episodes, -1, size)
        restarts = Restarts(_starts(rows), first.reshape(*rows.shape, size))
        x = self.embedding(self.previous_tokens(rows))
        for cell in self.decoder:
            x, _ = cell(noise.dropout(x, self.config.dropout), restarts=restarts)
        visible = pair_of_token.repeat(memory.visible.shape[1], -1) & memory.visible.reshape(episodes, 1, -1)
        x, contexts = (y.reshape(episodes, -1, size) for y in (x, memory.contexts))
        return self._read_out(x, contexts, visible).logits.reshape(*rows.shape, -1)

    def forward(self, batch: Batch, noise: Noise) -> Forward:
        memory, previous = self.encoder(batch, noise), self.previous_tokens(_flat(batch["target"]))
        if len(previous) < len(memory.last):
            return Forward(self._decode_chained(memory, batch["target"], noise))
        logits, weights = self._decode(memory, self.init_cache(memory, 0), previous, noise)[0]
        # Weights on the padding that `padded_to` adds belong to no word of the source.
        return Forward(logits, None if weights is None else weights[..., : batch["source"].shape[-1]])

    def loss(self, batch: Batch, key: PRNGKeyArray | None, step: Int[Array, ""]) -> Loss:
        return self.cross_entropy(self.forward(batch, Noise(key)).logits, _flat(batch["target"]))

    def encode(self, batch: Batch) -> Memory:
        return self.encoder(batch, Noise())

    def init_cache(self, memory: Memory, length: int) -> list[CellState]:
        return [(memory.last, memory.last) for _ in self.decoder]

    def decode_step(
        self, memory: Memory, cache: list[CellState], token: Int[Array, " batch"], position: Int[Array, ""]
    ) -> tuple[Float[Array, "batch words"], list[CellState]]:
        step, cache = self._decode(memory, cache, token[:, None], Noise())
        return step.logits[:, 0], cache
