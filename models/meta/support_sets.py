"""The episodes of meta seq2seq: support pairs and queries under one fresh assignment of meanings."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Literal

import numpy as np
from jaxtyping import Float
from pydantic import NonNegativeInt, PositiveInt

from compozoo.data_pipelines.batching import BatchSource, BatchSpec, Drawn, Item
from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.tokenizers.vocabulary import END
from compozoo.errors import UserError, unknown
from compozoo.models.meta.episodes import EpisodeConfig, EpisodeFeaturizer, as_pairs, id_rows, shortest_with
from compozoo.models.meta.symbols import Pair, Renaming, meanings, shuffle

Assignment = frozenset[tuple[str, str]]
"""Each class word of an episode, with the token that it means there."""

# In this many draws for each assignment that is needed, any that can be drawn is all but sure to come up.
_DRAWS_PER_ASSIGNMENT = 100


class SupportSetConfig(EpisodeConfig):
    episodes: Literal["random", "shortest", "mutual_exclusivity", "length"] = "random"
    """The support is random rows; each class word's shortest row, as at prediction time; all class words
    alone but one, with queries of each length equally often; or rows shorter than the queries."""
    support: PositiveInt = 20
    """Support pairs in an episode."""
    queries: PositiveInt = 20
    """Queries in an episode."""
    long_from: PositiveInt = 12
    """In `length` episodes, the fewest target tokens of a query."""
    hide: Literal["nothing", "true_mapping"] | tuple[str, ...] = "nothing"
    """What no episode shows: the true meanings of all class words at once, or of any word listed."""
    held_out: NonNegativeInt = 0
    """No episode shows this many further assignments of meanings, which the seed chooses."""
    support_loss: bool = True
    """The support pairs are queries too."""
    targets_per_row: PositiveInt = 1
    """In training, join about this many targets end to end to save padding. The loss is the same."""


def chain(pairs: Sequence[Pair], rows: int) -> list[list[Pair]]:
    """Share pairs among rows so that their targets add up to about the same length."""
    if rows >= len(pairs):
        return [[pair] for pair in pairs]
    chains: list[list[Pair]] = [[] for _ in range(rows)]
    for pair in sorted(pairs, key=lambda pair: -len(pair.target)):
        min(chains, key=lambda row: sum(len(other.target) + 1 for other in row)).append(pair)
    return chains


def _even_by_length(pairs: Sequence[Pair]) -> Float[np.ndarray, " pairs"]:
    """Chances under which each length of source is as likely as any other."""
    counts = Counter(len(pair.source) for pair in pairs)
    return np.array([1 / (len(counts) * counts[len(pair.source)]) for pair in pairs])


@dataclass(frozen=True)
class SupportSetFeaturizer(EpisodeFeaturizer):
    """A query is `source` [length], with `support_source` and `support_target` [pairs, length].

    All queries have the same support. In an episode, `source` and `target` are [queries, length].
    With `targets_per_row`, targets have fewer rows, and the n-th target belongs to the n-th source.
    """

    config: SupportSetConfig

    def _words_alone(self) -> list[Pair]:
        return [Pair((word,), (token,)) for word, token in meanings(self.groups).items()]

    def choose_library(self, train: list[Pair], rng: np.random.Generator) -> Sequence[Pair]:
        c, true_meanings = self.config, meanings(self.groups)
        hidden_words = () if isinstance(c.hide, str) else c.hide
        if strangers := [word for word in hidden_words if word not in true_meanings]:
            raise unknown("class word in model.hide:", strangers[0], true_meanings)
        if c.episodes == "mutual_exclusivity":
            return self._words_alone()[:-1]
        if c.episodes == "length":
            return [train[index] for index in rng.permutation(len(train))[: c.support]]
        return [pair for word in true_meanings for pair in shortest_with(word, train, 1)]

    def _arrays(self, pairs: Sequence[Pair], rows: int, prefix: str = "") -> Item:
        chains = chain(pairs, rows)
        sources = id_rows(self.source, [pair.source for row in chains for pair in row])
        joined = [[n for pair in row for n in (*self.target.encode(pair.target), END)] for row in chains]
        targets = np.zeros((len(joined), max(map(len, joined), default=1)), np.int32)
        for row, tokens in zip(targets, joined, strict=True):
            row[: len(tokens)] = tokens
        return {f"{prefix}source": sources, f"{prefix}target": targets}

    def query(self, source: str) -> Item:
        return {"source": id_rows(self.source, [self.words(source)])[0], **self._support}

    @cached_property
    def _support(self) -> Item:
        pairs = [*self.given, *self.library]
        return self._arrays(pairs, len(pairs), "support_")

    def _assignment(self, renaming: Renaming) -> Assignment:
        true_meanings = meanings(self.groups).items()
        return frozenset((renaming.words[word], renaming.tokens[token]) for word, token in true_meanings)

    def _choose_held_out(self, rng: np.random.Generator) -> list[Assignment]:
        count = self.config.held_out
        draws = (self.renaming(rng) for _ in range(_DRAWS_PER_ASSIGNMENT * (count + 1)))
        distinct = list(dict.fromkeys(map(self._assignment, draws)))
        if len(distinct) <= count:
            raise UserError(
                f"model.held_out ({count}) leaves nothing to train on: the class words have only "
                f"{len(distinct)} assignments of meanings that model.hide allows."
            )
        return distinct[:count]

    def renaming(self, rng: np.random.Generator, held_out: Collection[Assignment] = ()) -> Renaming:
        """A random assignment of meanings, drawn again while it is held out or shows what `hide` forbids."""
        true_meanings, hide = meanings(self.groups), self.config.hide
        while True:
            renaming = shuffle(self.groups, rng)
            assigned = self._assignment(renaming)
            with_true_meaning = {word for word, token in assigned if true_meanings.get(word) == token}
            if hide == "nothing":
                is_allowed = True
            elif hide == "true_mapping":
                is_allowed = len(with_true_meaning) < len(true_meanings)
            else:
                is_allowed = with_true_meaning.isdisjoint(hide)
            if is_allowed and assigned not in held_out:
                return renaming

    def batches(self, examples: Sequence[Example], spec: BatchSpec) -> BatchSource:
        c, query_pool = self.config, list(dict.fromkeys(as_pairs(examples)))
        support_pool, count = query_pool, c.support
        if c.episodes == "shortest":
            support_pool, count = list(self.library), len(self.library)
        elif c.episodes == "mutual_exclusivity":
            support_pool = self._words_alone()
            count = len(support_pool) - 1
        elif c.episodes == "length":
            support_pool = [pair for pair in query_pool if len(pair.target) < c.long_from]
            query_pool = [pair for pair in query_pool if len(pair.target) >= c.long_from]
            if not support_pool or not query_pool:
                raise UserError(
                    f"Length episodes need targets on both sides of model.long_from ({c.long_from})."
                )
        count, queries = min(count, len(support_pool)), min(c.queries, len(query_pool))
        total = queries + count if c.support_loss else queries
        # Most strings are long, and from long ones alone a network is slow to learn to use its memory.
        chances = _even_by_length(query_pool) if c.episodes == "mutual_exclusivity" else None
        rows, support_rows = (ceil(n / c.targets_per_row) for n in (total, count))
        held_out = self._choose_held_out(np.random.default_rng(spec.seed))

        def episode(rng: np.random.Generator, _: int) -> Item:
            rename = self.renaming(rng, held_out)
            support = [
                rename(support_pool[index]) for index in rng.choice(len(support_pool), count, replace=False)
            ]
            asked = rng.choice(len(query_pool), queries, replace=False, p=chances)
            pairs = [rename(query_pool[index]) for index in asked]
            arrays = self._arrays(pairs + support if c.support_loss else pairs, rows)
            return {**arrays, **self._arrays(support, support_rows, "support_")}

        sources = 1 + max(len(pair.source) for pair in support_pool + query_pool)
        targets = 1 + max(len(pair.target) for pair in support_pool + query_pool)
        support_length = 1 + max(len(pair.target) for pair in support_pool)
        largest = {
            "source": (total, sources),
            "target": (rows, targets * c.targets_per_row),
            "support_source": (count, sources),
            "support_target": (support_rows, support_length * c.targets_per_row),
        }
        varying = ["target", "support_target"] if c.episodes == "random" else ["target"]
        return Drawn(episode, 1, largest, varying, spec)
