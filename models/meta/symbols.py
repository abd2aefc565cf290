"""The words and tokens that episodes shuffle, and lending them to the new words of a user's support pairs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from compozoo.errors import UserError


class Pair(NamedTuple):
    source: tuple[str, ...]
    target: tuple[str, ...]

    @classmethod
    def of(cls, source: str, target: str) -> "Pair":
        return cls(tuple(source.split()), tuple(target.split()))


class Renaming(NamedTuple):
    """New spellings for some source words and some target tokens."""

    words: Mapping[str, str] = {}
    tokens: Mapping[str, str] = {}

    def __call__(self, pair: Pair) -> Pair:
        source = tuple(map(self.words.get, pair.source, pair.source))
        return Pair(source, tuple(map(self.tokens.get, pair.target, pair.target)))


def invented(group: int, numbers: Iterable[int]) -> tuple[str, ...]:
    """Symbols that no text can hold, since they have a space in them."""
    return tuple(f"<invented {group}.{number}>" for number in numbers)


class Symbols(NamedTuple):
    """Interchangeable words and tokens. Each of the first `real` words truly means the token beside it."""

    words: tuple[str, ...]
    tokens: tuple[str, ...]
    real: int


def shuffle(groups: Sequence[Symbols], rng: np.random.Generator, *, together: bool = False) -> Renaming:
    """Respell each real word, and independently or `together` with it each token, within its group."""
    words: dict[str, str] = {}
    tokens: dict[str, str] = {}
    for group in groups:
        order = rng.permutation(len(group.words))
        words |= {group.words[old]: group.words[order[old]] for old in range(group.real)}
        order = order if together else rng.permutation(len(group.tokens))
        tokens |= {group.tokens[old]: group.tokens[order[old]] for old in range(group.real)}
    return Renaming(words, tokens)


def meanings(groups: Sequence[Symbols]) -> dict[str, str]:
    return {g.words[index]: g.tokens[index] for g in groups for index in range(g.real)}


def lend(
    groups: Sequence[Symbols], support: Sequence[Pair], asked: set[str], known: tuple[set[str], set[str]]
) -> Renaming:
    """Stand-ins for the words and tokens of `support` that are not `known`.

    Episodes leave a shuffled symbol no meaning of its own, so any will do that neither the support nor the
    words `asked` about have a use for.
    """
    usual, words, tokens = meanings(groups), dict[str, str](), dict[str, str]()
    taught = {word for pair in support for word in pair.source}
    busy_words = taught | asked
    busy_tokens = {token for pair in support for token in pair.target}
    busy_tokens |= {usual[word] for word in asked - taught if word in usual}

    def take(new: str, wanted: Iterable[str], busy: set[str]) -> str:
        if (free := next((symbol for symbol in wanted if symbol not in busy), None)) is None:
            raise UserError(
                f"This model has no symbol left for {new!r}: the support pairs and the inputs use all that "
                "it can give a new meaning. Use fewer words at once, or train with a larger model.invented."
            )
        busy.add(free)
        return free

    for pair in sorted(support, key=lambda pair: (len(pair.target), len(pair.source))):
        new_words = [w for w in dict.fromkeys(pair.source) if w not in known[0] and w not in words]
        new_tokens = [t for t in dict.fromkeys(pair.target) if t not in known[1] and t not in tokens]
        if not new_words and not new_tokens:
            continue
        meaning = tokens.get(pair.target[0], pair.target[0])
        homes = [group for group in groups if new_tokens or meaning in group.tokens or not usual]
        if usual and not (homes and len(pair.target) == 1 and len(new_words) <= 1):
            example = "{} -> {}".format(*next(iter(usual.items())))
            raise UserError(
                f"The model cannot read {(new_words + new_tokens)[0]!r} in the support pair "
                f"{' '.join(pair.source)!r}. It learns only new words of the kind of {example!r}: give each "
                "a pair of its own, with one token as its target."
            )
        # Spare symbols come last in a group, and lending those takes no known word away.
        for word in new_words:
            synonyms = [old for old in usual if usual[old] == meaning and old not in taught]
            words[word] = synonyms[0] if synonyms else take(word, homes[0].words[::-1], busy_words)
            busy_words.add(words[word])
        for token in new_tokens:
            own = (group for group in homes if any(words.get(w, w) in group.words for w in pair.source))
            tokens[token] = take(token, next(own, homes[0]).tokens[::-1], busy_tokens)
    return Renaming(words, tokens)
