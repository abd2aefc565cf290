"""Parsing as sequence tagging (Ontañón, Ainslie, Cvicek and Fisher, 2022).

A Transformer encoder gives each word five tags, each chosen by itself: its parent, its role, its kind,
whether it is definite, and its label. The paper's tags come from rules about English. These come from the
trees that the AM parser learns from, so a preposition is part of a role and has no tags of its own.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from pydantic import PositiveInt, model_validator

from compozoo.data_pipelines.batching import Batch, Item
from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.notations.graphs import CONSTANT, ENTITY, EVENT, WORD
from compozoo.data_pipelines.vocabulary import END, PAD, SPECIALS, START, UNKNOWN
from compozoo.files import read_document, write_document
from compozoo.models.base import Capabilities, Loss, Model, ModelConfig
from compozoo.models.compilation import jit
from compozoo.models.featurizer import Prediction, TrainingData
from compozoo.models.layers.alignment import MASKED, masked_softmax
from compozoo.models.layers.dense import Embedding, linear, uniform
from compozoo.models.layers.noise import Noise
from compozoo.models.search import DecodeConfig
from compozoo.models.structured.am_parser.treebank import (
    MAX_WORDS,
    Annotator,
    GraphFeaturizer,
    report,
    written_in_word_order,
)
from compozoo.models.structured.am_parser.trees import Branch, Link, Unusable, in_word_order
from compozoo.settings import Rate, check_heads

FORMAT_VERSION = 1
TAGS = ("parent", "role", "kind", "definite", "label")
KINDS = ("", CONSTANT, ENTITY, EVENT, WORD)

States = Float[Array, "batch words width"]


class TaggerConfig(ModelConfig):
    width: PositiveInt = 64
    feed_forward: PositiveInt = 256
    heads: PositiveInt = 4
    layers: PositiveInt = 2
    shared_layers: bool = True
    max_distance: PositiveInt = 16
    """Relative positions are clipped to this."""
    dropout: Rate = 0.1

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_heads(self.width, self.heads)
        return self


class Role(NamedTuple):
    """A word's link from its parent, and the role that it leaves open, as an infinitive does its agent."""

    name: str = ""
    binds: str | None = None
    open: str | None = None


def _roles(tree: Branch) -> dict[int, tuple[int, Role]]:
    """The parent and the role of each content word. The root is its own parent."""
    parents = {
        link.child.position: (head.position, link)
        for head in tree.walk()
        for link in head.links
        if link.child
    }
    roles = {}
    for branch in tree.walk():
        parent, link = parents.get(branch.position, (branch.position, Link("", None)))
        missing = next((own.role for own in branch.links if own.child is None), None)
        roles[branch.position] = parent, Role(link.role, link.binds, missing)
    return roles


@dataclass(frozen=True)
class TagFeaturizer(GraphFeaturizer):
    """Gives `words`, between `START` and `END`, and each of `TAGS`. `tagged` marks what the loss counts.

    A word with no parent points at itself. The label `UNKNOWN` means that the word is its own label.
    """

    annotator: Annotator
    roles: tuple[Role, ...] = (Role(),)
    in_word_order: bool = True

    @classmethod
    def fit(cls, config: TaggerConfig, data: TrainingData) -> Self:
        return cls(Annotator.of(data)).extended(data)

    def extended(self, data: TrainingData) -> Self:
        annotator, sentences, left_out = self.annotator.learn(data)
        report(left_out, len(sentences))
        found = (role for sentence in sentences for _, role in _roles(sentence.tree).values())
        return type(self)(
            annotator, tuple(dict.fromkeys((*self.roles, *found))), written_in_word_order(sentences)
        )

    def save(self, folder: Path) -> None:
        own = {"roles": self.roles, "in_word_order": self.in_word_order}
        write_document(folder / "tags.json", FORMAT_VERSION, own | self.annotator.as_json())

    @classmethod
    def load(cls, config: TaggerConfig, folder: Path) -> Self:
        saved = read_document(folder / "tags.json", FORMAT_VERSION)
        return cls(
            Annotator.from_json(saved), tuple(Role(*role) for role in saved["roles"]), saved["in_word_order"]
        )

    def query(self, source: str) -> Item:
        ids = self.annotator.lexicon.words.encode(source.split())
        return {"words": np.array([START, *(ids if len(ids) <= MAX_WORDS else ()), END], np.int32)}

    def item(self, example: Example) -> Item:
        words, query = example.source.split(), self.query(example.source)
        size = len(query["words"])
        tags = {name: np.zeros(size, np.int32) for name in (*TAGS, "tagged")}
        tags["parent"][:] = range(size)
        with suppress(Unusable):
            tree = self._tree(example)
            roles, labels = _roles(tree), self.annotator.lexicon.labels
            for branch in tree.walk():
                parent, role = roles[branch.position]
                copied = branch.kind != EVENT and branch.label == words[branch.position]
                label = UNKNOWN if copied else labels.encode([branch.label])[0]
                number = self.roles.index(role) if role in self.roles else 0
                values = parent + 1, number, KINDS.index(branch.kind), branch.definite, label
                for name, value in zip(TAGS, values, strict=True):
                    tags[name][branch.position + 1] = value
            tags["tagged"][:] = 1
        return {**query, **tags}

    def _tree(self, example: Example) -> Branch:
        """A word that stands alone has only a kind and a label."""
        if len(example.source.split()) != 1:
            return self.annotator.sentence(example).tree
        graph = self.annotator.graph(example)
        node = graph.nodes[graph.root]
        if node.kind not in KINDS:
            raise Unusable("the root stands for no word")
        return Branch(0, node.label, node.kind, False)

    def read(self, output: Item, source: str) -> Prediction:
        words = source.split()
        if settled := self.without_parsing(words):
            return settled
        tree = self._assemble({name: output[name][1 : len(words) + 1].tolist() for name in TAGS}, words)
        if tree is None:
            return Prediction(None, note="the tags do not form a tree")
        return Prediction(self.annotator.write(in_word_order(tree) if self.in_word_order else tree))

    def _assemble(self, tags: dict[str, list[int]], words: Sequence[str]) -> Branch | None:
        content = [position for position, kind in enumerate(tags["kind"]) if kind]
        children, labels = defaultdict(list), self.annotator.lexicon.labels
        for position in content:
            parent = tags["parent"][position] - 1
            children[None if parent == position else parent].append(position)

        def grow(position: int) -> Branch:
            roles = [(self.roles[tags["role"][child]], child) for child in children[position]]
            links = [Link(role.name, grow(child), role.binds) for role, child in roles]
            if missing := self.roles[tags["role"][position]].open:
                links.append(Link(missing, None))
            number = tags["label"][position]
            label = labels.word(number) if number >= SPECIALS else words[position]
            return Branch(
                position, label, KINDS[tags["kind"][position]], bool(tags["definite"][position]), tuple(links)
            )

        tree = grow(children[None][0]) if len(children[None]) == 1 else None
        return tree if tree and len(list(tree.walk())) == len(content) else None


class RelativeScores(nnx.Module):
    """(q . k + q . A[r] + b[r]) / sqrt(size) for the clipped distance r. The heads share A and b."""

    def __init__(self, config: TaggerConfig, heads: int, rngs: nnx.Rngs) -> None:
        self.heads, self.reach = heads, config.max_distance
        self.query, self.key = (linear(config.width, config.width, rngs, "glorot") for _ in range(2))
        self.vectors = nnx.Param(uniform(0.05)(rngs.params(), (2 * self.reach + 1, config.width // heads)))
        self.biases = nnx.Param(uniform(0.05)(rngs.params(), (2 * self.reach + 1,)))

    def __call__(self, x: States) -> Float[Array, "batch heads words words"]:
        queries, keys = (layer(x).reshape(*x.shape[:2], self.heads, -1) for layer in (self.query, self.key))
        places = np.arange(x.shape[1])
        distances = np.clip(places[:, None] - places, -self.reach, self.reach) + self.reach
        scores = jnp.einsum("bqhs,bkhs->bhqk", queries, keys) + self.biases[...][distances]
        scores += jnp.einsum("bqhs,qks->bhqk", queries, self.vectors[...][distances])
        return scores * queries.shape[-1] ** -0.5


class Layer(nnx.Module):
    def __init__(self, config: TaggerConfig, rngs: nnx.Rngs) -> None:
        self.dropout, width = config.dropout, config.width
        self.scores = RelativeScores(config, config.heads, rngs)
        self.value, self.output = (linear(width, width, rngs, "glorot") for _ in range(2))
        self.expand = linear(width, config.feed_forward, rngs, "glorot")
        self.contract = linear(config.feed_forward, width, rngs, "glorot")
        self.first_norm, self.second_norm = (nnx.LayerNorm(width, epsilon=1e-6, rngs=rngs) for _ in range(2))

    def __call__(self, x: States, real: Bool[Array, "batch words"], noise: Noise) -> States:
        weights = masked_softmax(self.scores(x), real[:, None, None])
        values = self.value(x).reshape(*x.shape[:2], weights.shape[1], -1)
        mixed = jnp.einsum("bhqk,bkhs->bqhs", weights, values).reshape(x.shape)
        x = self.first_norm(x + noise.dropout(self.output(mixed), self.dropout))
        return self.second_norm(x + noise.dropout(self.contract(nnx.relu(self.expand(x))), self.dropout))


def classifiers(featurizer: TagFeaturizer, width: int, rngs: nnx.Rngs) -> nnx.List:
    """One for each tag but the parent."""
    sizes = len(featurizer.roles), len(KINDS), 2, len(featurizer.annotator.lexicon.labels)
    return nnx.List([linear(width, size, rngs, "glorot") for size in sizes])


class Tagger(Model):
    config_type = TaggerConfig
    featurizer_type = TagFeaturizer
    capabilities = Capabilities(any_target=False)

    def __init__(self, config: TaggerConfig, featurizer: TagFeaturizer, rngs: nnx.Rngs) -> None:
        self.config, lexicon = config, featurizer.annotator.lexicon
        self.embedding = Embedding(len(lexicon.words), config.width, rngs, uniform(0.05))
        self.layers = nnx.List(
            [Layer(config, rngs) for _ in range(1 if config.shared_layers else config.layers)]
        )
        self.parent = RelativeScores(config, 1, rngs)
        self.classifiers = classifiers(featurizer, config.width, rngs)

    def logits(
        self, words: Int[Array, "batch words"], noise: Noise
    ) -> dict[str, Float[Array, "batch words _"]]:
        c, real = self.config, words != PAD
        x = noise.dropout(self.embedding(words) * c.width**0.5, c.dropout)
        for number in range(c.layers):
            x = self.layers[number % len(self.layers)](x, real, noise)
        parents = jnp.where(real[:, None], self.parent(x)[:, 0], MASKED)
        return dict(zip(TAGS, (parents, *(classifier(x) for classifier in self.classifiers)), strict=True))

    def loss(self, batch: Batch, key: PRNGKeyArray | None, step: Int[Array, ""]) -> Loss:
        losses = sum(
            optax.softmax_cross_entropy_with_integer_labels(logits.astype(jnp.float32), batch[name])
            for name, logits in self.logits(batch["words"], Noise(key)).items()
        )
        return Loss(jnp.where(batch["tagged"] > 0, losses / len(TAGS), 0).sum(), batch["tagged"].sum())

    def predict(self, batch: Batch, key: PRNGKeyArray | None, decode: DecodeConfig = DecodeConfig()) -> Batch:
        tags: Batch = _best_tags(self, batch["words"])
        return tags


@jit
def _best_tags(model: Tagger, words: Int[Array, "batch words"]) -> Batch:
    return {name: logits.argmax(-1) for name, logits in model.logits(words, Noise()).items()}
