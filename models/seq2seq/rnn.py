"""The RNN encoder-decoders of Lake & Baroni (2018), Bastings et al. (2018) and Kim & Linzen (2020)."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int
from pydantic import PositiveInt, model_validator

from compozoo.data_pipelines.batching import LONG_ROW, Batch, BatchSource, BatchSpec, Bucketed, Chained
from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.tokenizers.vocabulary import END, PAD, START
from compozoo.models.autoregressive import Autoregressive, Forward
from compozoo.models.layers.affine import affine
from compozoo.models.layers.alignment import dot_scores, masked_softmax, mix_in_copies, weighted_sum
from compozoo.models.layers.dense import Embedding, linear
from compozoo.models.layers.noise import Noise
from compozoo.models.layers.recording import record_states
from compozoo.models.layers.recurrent import Bidirectional, Cell, CellKind, CellState
from compozoo.models.layers.scan import Kernels, Products, plain_products, scan
from compozoo.models.words import WordConfig, WordFeaturizer
from compozoo.settings import Rate, Share


class RNNConfig(WordConfig):
    cell: CellKind = "lstm"
    layers: PositiveInt = 2
    hidden: PositiveInt = 200
    embedding: PositiveInt | None = None
    """The same as `hidden` unless set."""
    bidirectional: bool = False
    """Each direction of the encoder has half of `hidden`, or with a `bridge` all of it."""
    bridge: bool = False
    """Start the decoder from a tanh layer over the encoder's last state, not from that state itself."""
    attention: Literal["none", "additive", "dot", "bilinear"] = "none"
    attend: Literal["before", "after"] = "before"
    """Attend before the cell, which reads the context (Bahdanau), or after, for the next step (Luong)."""
    readout: Literal["direct", "linear", "tanh"] = "direct"
    """The layer, if any, between state and context and the logits."""
    feed_token: bool = True
    """The cell reads the previous token. GRU-dep turns off both this and `read_token`."""
    read_token: bool = False
    """The readout reads the previous token."""
    read_feature: bool = False
    """The readout reads its own last output. Needs `attend: after` and a readout layer."""
    copy_source: bool = False
    """A gate between writing a word and copying an attended one, even one that train lacks."""
    dropout: Rate = 0.0
    """On embeddings and between layers."""
    readout_dropout: Rate = 0.0
    output_dropout: Rate = 0.0
    """Just before the logits, where it does not reach the next step."""
    feed_dropout: Rate = 0.0
    """On the readout that the next step reads, with `attend: after`."""
    teacher_forcing: Share = 1.0
    """The share of training sequences that read the gold tokens. The rest read their own."""

    @property
    def copies(self) -> bool:
        return self.copy_source

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.copy_source and self.attention == "none":
            raise ValueError("copy_source needs attention")
        if self.read_feature and (
            self.attention == "none" or self.attend == "before" or self.readout == "direct"
        ):
            raise ValueError("read_feature needs attention, attend=after, and a linear or tanh readout")
        if self.feed_dropout and (self.attention == "none" or self.attend == "before"):
            raise ValueError("feed_dropout needs attention and attend=after")
        if self.bidirectional and not self.bridge and self.hidden % 2:
            raise ValueError("hidden must be even, to be shared between two directions")
        return self


class RNNFeaturizer(WordFeaturizer):
    def batches(self, examples: Sequence[Example], spec: BatchSpec) -> BatchSource:
        items = [self.item(example) for example in examples]
        return Chained(items, spec) if Chained.suits(items, spec) else Bucketed(items, spec)


class Memory(NamedTuple):
    """The encoded source: the `values` and `keys` of attention, and the decoder's `first` states."""

    source: Int[Array, "batch source"]
    values: Float[Array, "batch source encoded"]
    keys: Float[Array, "batch source hidden"]
    first: list[CellState]
    energy: Float[Array, "batch 1 hidden"] | None
    """Additive attention's vector, copied for each row so that its gradient is summed after the loop."""


class Link(NamedTuple):
    """A chained row holds several targets, one after another.

    For each of its tokens, this gives its example's memory, and whether it is that example's first token.
    """

    memory: Memory
    starts: Bool[Array, "*time batch"]


class Carry(NamedTuple):
    """What one decoder step hands to the next."""

    states: list[CellState]
    feature: Float[Array, "batch feature"] | None
    """The last step's readout, where the cell reads it."""


class Masks(NamedTuple):
    """Dropout as factors. They are drawn for all steps beforehand, since a scan's body is traced once."""

    token: Float[Array, "*time batch _"]
    between_layers: list[Float[Array, "*time batch _"]]
    readout: Float[Array, "*time batch _"]
    feed: Float[Array, "*time batch feature"] | None


class Inputs(NamedTuple):
    """What a step reads besides its carry. `projected` is the token's share of the first cell's gates."""

    token: Float[Array, "*time batch embedding"]
    projected: Float[Array, "*time batch gates"]
    between_layers: list[Float[Array, "*time batch hidden"]]
    on_readout: Float[Array, "*time batch _"]
    on_feed: Float[Array, "*time batch feature"] | None


class Outputs(NamedTuple):
    """A step's readout, from which the logits are made, and its attention over the source."""

    feature: Float[Array, "*time batch feature"]
    attention: Float[Array, "*time batch source"] | None


def _additive_scores(
    query: Float[Array, "batch hidden"],
    keys: Float[Array, "batch source hidden"],
    energy: Float[Array, "batch 1 hidden"],
) -> Float[Array, "batch source"]:
    return (jnp.tanh(query[:, None] + keys) * energy).sum(-1)


class RNN(Autoregressive):
    """One definition of a decoder step serves training, free running and search."""

    config_type: ClassVar[type[RNNConfig]] = RNNConfig
    featurizer_type: ClassVar[type[WordFeaturizer]] = RNNFeaturizer

    def __init__(self, config: RNNConfig, featurizer: WordFeaturizer, rngs: nnx.Rngs) -> None:
        self.config = c = config
        embedding, words = c.embedding or c.hidden, len(featurizer.target)
        attends, additive = c.attention != "none", c.attention == "additive"

        # The encoder, whose states are `encoded` wide.
        encoded = 2 * c.hidden if c.bidirectional and c.bridge else c.hidden
        layer, units = (Bidirectional, encoded // 2) if c.bidirectional else (Cell, encoded)
        self.source_embedding = Embedding(len(featurizer.source), embedding, rngs)
        widths_below = [embedding] + [encoded] * (c.layers - 1)
        self.encoder = nnx.List([layer(c.cell, width, units, rngs) for width in widths_below])
        self.bridge = linear(encoded, c.hidden, rngs) if c.bridge else None

        # Attention.
        needs_keys = c.attention in ("additive", "bilinear") or (attends and encoded != c.hidden)
        self.key = linear(encoded, c.hidden, rngs, bias=False) if needs_keys else None
        self.query = linear(c.hidden, c.hidden, rngs, bias=False) if additive else None
        self.energy = linear(c.hidden, 1, rngs, bias=False) if additive else None
        context = encoded if attends else 0

        # The readout reads the cell's state and the context, and perhaps the token and its own last output.
        self.readout_inputs = c.hidden + context
        if c.read_token:
            self.readout_inputs += embedding
        if c.read_feature:
            self.readout_inputs += c.hidden
        self.feature = self.readout_inputs if c.readout == "direct" else c.hidden

        # The decoder's first cell reads the token, and either the last readout or the context.
        self.feeds_feature = attends and c.attend == "after"
        self.token_inputs = embedding if c.feed_token else 0
        cell_inputs = self.token_inputs + (self.feature if self.feeds_feature else context)
        self.target_embedding = Embedding(words, embedding, rngs) if c.feed_token or c.read_token else None
        widths_below = [cell_inputs] + [c.hidden] * (c.layers - 1)
        self.decoder = nnx.List([Cell(c.cell, width, c.hidden, rngs) for width in widths_below])
        self.readout = (
            None if c.readout == "direct" else linear(self.readout_inputs, c.hidden, rngs, bias=False)
        )
        self.output = linear(self.feature, words, rngs)
        self.copy_gate = linear(self.feature, 1, rngs) if c.copies else None

    def _embed(
        self, source: Int[Array, "batch source"], noise: Noise
    ) -> Float[Array, "batch source embedding"]:
        return self.source_embedding(source)

    def _encode(self, source: Int[Array, "batch source"], noise: Noise) -> Memory:
        x, first = self._embed(source, noise), []
        for layer in self.encoder:
            x, last = layer(noise.dropout(x, self.config.dropout), source != PAD)
            record_states(layer, x, "source")
            first.append(last if self.bridge is None else tuple(jnp.tanh(self.bridge(part)) for part in last))
        energy = None if self.energy is None else jnp.tile(self.energy.kernel[:, 0], (len(x), 1, 1))
        return Memory(source, x, x if self.key is None else self.key(x), first, energy)

    def _kernels(self) -> Kernels:
        """The matrices that the step multiplies by."""
        kernels = {f"state{depth}": cell.state_map for depth, cell in enumerate(self.decoder)}
        kernels |= {f"input{depth}": cell.input_map for depth, cell in enumerate(self.decoder) if depth}
        if self.config.attention != "none":
            kernels["feedback"] = self.decoder[0].input_kernel[self.token_inputs :], None
        if self.query is not None:
            kernels["query"] = self.query.kernel[...], None
        if self.readout is not None:
            kernels["readout"] = self.readout.kernel[...], None
        return kernels

    def _masks(self, shape: tuple[int, ...], noise: Noise) -> Masks:
        c, dtype = self.config, self.output.kernel[...].dtype

        def factors(width: int, rate: float) -> Array:
            # Without dropout, a single 1 serves the whole vector.
            ones = jnp.ones((*shape, width if noise.active and rate else 1), dtype)
            return noise.dropout(ones, rate)

        return Masks(
            factors(c.embedding or c.hidden, c.dropout),
            [factors(c.hidden, c.dropout) for _ in range(c.layers - 1)],
            factors(c.hidden if c.readout == "tanh" else self.readout_inputs, c.readout_dropout),
            factors(self.feature, c.feed_dropout) if c.feed_dropout else None,
        )

    def _inputs(self, tokens: Int[Array, "*time batch"], masks: Masks) -> Inputs:
        # A decoder with no embedding never reads `token`, and only its shape matters.
        token = masks.token if self.target_embedding is None else masks.token * self.target_embedding(tokens)
        cell, width = self.decoder[0], self.token_inputs
        # With the rows' axis first, each device can flatten its own rows without those of the others.
        rows_first = token[..., :width].swapaxes(0, -2)
        projected = affine(rows_first, cell.input_kernel[:width], cell.bias[...]).swapaxes(0, -2)
        return Inputs(token, projected, masks.between_layers, masks.readout, masks.feed)

    def _attend(self, products: Products, memory: Memory, state: Array) -> tuple[Array, Array]:
        """The context vector, and the weights over the source that made it."""
        if memory.energy is None:
            scores = dot_scores(state, memory.keys)
        else:
            # Each step would otherwise keep a vector per source token for the gradient.
            is_long = memory.keys.shape[1] > LONG_ROW
            score = jax.checkpoint(_additive_scores, prevent_cse=False) if is_long else _additive_scores
            scores = score(products["query"](state), memory.keys, memory.energy)
        weights = masked_softmax(scores, memory.source != PAD)
        return weighted_sum(weights, memory.values), weights

    def _step(self, products: Products, memory: Memory, carry: Carry, now: Inputs) -> tuple[Carry, Outputs]:
        c, projected = self.config, now.projected
        context = weights = None
        fed = carry.feature
        if fed is not None:
            if now.on_feed is not None:
                fed *= now.on_feed
            projected += products["feedback"](fed)
        elif c.attention != "none":
            context, weights = self._attend(products, memory, carry.states[-1][0])
            projected += products["feedback"](context)

        states: list[CellState] = []
        for depth, (cell, state) in enumerate(zip(self.decoder, carry.states, strict=True)):
            if depth:
                projected = products[f"input{depth}"](states[-1][0] * now.between_layers[depth - 1])
            states.append(cell.update(state, projected, products[f"state{depth}"](state[0])))
        if self.feeds_feature:
            context, weights = self._attend(products, memory, states[-1][0])

        parts = [
            now.token if c.read_token else None,
            fed if c.read_feature else None,
            states[-1][0],
            context,
        ]
        feature = jnp.concatenate([part for part in parts if part is not None], -1)
        if c.readout == "tanh":
            feature = jnp.tanh(products["readout"](feature))
        feature *= now.on_readout
        if c.readout == "linear":
            feature = products["readout"](feature)
        return Carry(states, feature if self.feeds_feature else None), Outputs(feature, weights)

    def _logits(self, outputs: Outputs, memory: Memory, unseen: int = 0) -> Float[Array, "batch time words"]:
        """`outputs` has the axes batch and time. `unseen` ids are kept for copied words that train lacks."""
        logits = self.output(outputs.feature)
        if self.copy_gate is None or outputs.attention is None:
            return logits
        return mix_in_copies(
            logits, self.copy_gate(outputs.feature), outputs.attention, memory.source, unseen
        )

    def _one_step(
        self, memory: Memory, carry: Carry, now: Inputs, unseen: int = 0
    ) -> tuple[Float[Array, "batch words"], Carry]:
        carry, outputs = self._step(plain_products(self._kernels()), memory, carry, now)
        return self._logits(jax.tree.map(lambda x: x[:, None], outputs), memory, unseen)[:, 0], carry

    def _follow(self, memory: Memory, carry: Carry, link: Link | None) -> tuple[Memory, Carry]:
        """The memory and the carry of a step. In a chained row, each example starts afresh."""
        if link is None:
            return memory, carry
        starts, fresh = link.starts[:, None], self._first_carry(link.memory)
        own = link.memory._replace(energy=memory.energy)
        return own, jax.tree.map(lambda new, old: jnp.where(starts, new, old), fresh, carry)

    def _free_run(
        self,
        memory: Memory,
        links: Link | None,
        gold: Int[Array, "time batch"],
        forced: Bool[Array, "time batch"],
        masks: Masks,
    ) -> Int[Array, "time batch"]:
        """The decoder's inputs: gold tokens where `forced`, and elsewhere its own best guesses."""

        def step(last: tuple[Carry, Array], now: tuple) -> tuple[tuple[Carry, Array], Array]:
            carry, guess = last
            link, given, is_forced, own_masks = now
            token = jnp.where(is_forced, given, guess)
            own_memory, carry = self._follow(memory, carry, link)
            logits, carry = self._one_step(own_memory, carry, self._inputs(token, own_masks))
            return (carry, logits.argmax(-1)), token

        return jax.lax.scan(step, (self._first_carry(memory), gold[0]), (links, gold, forced, masks))[1]

    def forward(self, batch: Batch, noise: Noise) -> Forward:
        source, target = batch["source"], batch["target"]
        memory = self._encode(source.reshape(-1, source.shape[-1]), noise)
        tokens, examples = self.previous_tokens(target).T, len(memory.source)

        # `owners` numbers the example of each row, or in chained rows that of each token.
        owners, links = jnp.arange(len(target)), None
        if source.ndim == 3:
            ends = jnp.ravel(target == END)
            owners = jnp.minimum(ends.cumsum() - ends, examples - 1).reshape(target.shape).T
            links = Link(jax.tree.map(lambda x: x[owners], memory._replace(energy=None)), tokens == START)
            memory = jax.tree.map(lambda x: x[owners[0]], memory)

        masks = self._masks(tokens.shape, noise)
        if noise.active and self.config.teacher_forcing < 1:
            # A first pass, with no gradient but the same dropout, finds the tokens that free examples read.
            forced = noise.coin((examples,), self.config.teacher_forcing)[owners]
            forced = jnp.broadcast_to(forced, tokens.shape) if links is None else forced | links.starts
            fixed, fixed_memory, fixed_links = jax.lax.stop_gradient((self, memory, links))
            tokens = jax.lax.cond(
                forced.all(),
                lambda gold: gold,
                lambda gold: fixed._free_run(fixed_memory, fixed_links, gold, forced, masks),
                tokens,
            )

        def step(products: Products, carry: Carry, now: tuple[Link | None, Inputs]) -> tuple[Carry, Outputs]:
            link, inputs = now
            own_memory, carry = self._follow(memory, carry, link)
            return self._step(products, own_memory, carry, inputs)

        _, outputs = scan(
            step,
            self._kernels(),
            self._first_carry(memory),
            (links, self._inputs(tokens, masks)),
            length=len(tokens),
        )
        outputs = jax.tree.map(lambda x: x.swapaxes(0, 1), outputs)
        if links is not None:
            memory = memory._replace(source=links.memory.source.swapaxes(0, 1))
        record_states(self.decoder, outputs.feature, "target", "output")
        outputs = outputs._replace(feature=noise.dropout(outputs.feature, self.config.output_dropout))
        # Any source word may be unseen and need an id of its own, except in training.
        unseen = 0 if noise.active else source.shape[-1]
        return Forward(self._logits(outputs, memory, unseen), outputs.attention)

    def encode(self, batch: Batch) -> Memory:
        return self._encode(batch["source"], Noise())

    def init_cache(self, memory: Memory, length: int) -> Any:
        return self._first_carry(memory)

    def _first_carry(self, memory: Memory) -> Carry:
        feature = jnp.zeros((len(memory.source), self.feature), memory.values.dtype)
        return Carry(memory.first, feature if self.feeds_feature else None)

    def decode_step(
        self, memory: Memory, cache: Any, token: Int[Array, " batch"], position: Int[Array, ""]
    ) -> tuple[Float[Array, "batch words"], Any]:
        now = self._inputs(token, self._masks(token.shape, Noise()))
        return self._one_step(memory, cache, now, unseen=memory.source.shape[1])
