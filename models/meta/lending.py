"""Fitting a user's support pairs to a trained model.

Episodes leave a shuffled symbol no meaning of its own. A new word or token can therefore borrow any that
neither the support nor the queries have a use for.
"""

from collections.abc import Iterable, Sequence

from compozoo.errors import UserError
from compozoo.models.meta.symbols import Pair, Renaming, Symbols, meanings


def _frame(pair: Pair, word: str, token: str) -> Pair:
    return Renaming({word: ""}, {token: ""})(pair)


class Lender:
    """`library` is the model's usual support, and `asked` the words of the queries."""

    def __init__(
        self, groups: Sequence[Symbols], library: Sequence[Pair], support: Sequence[Pair], asked: set[str]
    ) -> None:
        self._groups, self._library, self._support, self._usual = groups, library, support, meanings(groups)
        self._homes = {word: group for group in groups for word in group.words}
        self._taught = {word for pair in support for word in pair.source}
        self._busy_words = self._taught | asked
        self._busy_tokens = {token for pair in support for token in pair.target}
        self._busy_tokens |= {self._usual[word] for word in asked - self._taught if word in self._usual}
        self._lent_for: dict[str, str] = {}
        self._words: dict[str, str] = {}
        self._tokens: dict[str, str] = {}

    def lend(self, known_words: frozenset[str], known_tokens: frozenset[str]) -> Renaming:
        """A stand-in for each word and token of the support that is not known."""

        def new(pair: Pair) -> tuple[list[str], list[str]]:
            words = [w for w in dict.fromkeys(pair.source) if w not in known_words and w not in self._words]
            return words, [
                t for t in dict.fromkeys(pair.target) if t not in known_tokens and t not in self._tokens
            ]

        # Synonyms of known words come first, so that nothing else has taken those words.
        for pair in sorted(self._support, key=lambda pair: bool(new(pair)[1])):
            if self._usual:
                self._lend_in_class(pair, *new(pair))
            else:
                words, tokens = new(pair)
                self._words |= {w: self._take(w, self._groups[0].words, self._busy_words) for w in words}
                self._tokens |= {t: self._take(t, self._groups[0].tokens, self._busy_tokens) for t in tokens}
        for pair in self._support:
            for unread in (*new(pair)[0], *new(pair)[1]):
                example = " -> ".join(" ".join(side) for side in self._library[0])
                raise UserError(
                    f"The model cannot read {unread!r} in the support pair {' '.join(pair.source)!r}. "
                    f"It learns only new members of its word classes, each from a pair like {example!r}."
                )
        return Renaming(self._words, self._tokens)

    def _class_of(self, pair: Pair, word: str, token: str) -> Symbols | None:
        """That of the word which a usual pair has in the same place."""
        frame = _frame(pair, word, token)
        for usual in self._library:
            for own in (own for own in usual.source if own in self._usual):
                if _frame(usual, own, self._usual[own]) == frame:
                    return self._homes[own]
        if frame != Pair(("",), ("",)):
            return None
        return self._homes.get(word) or next((g for g in self._groups if token in g.tokens), self._groups[0])

    def _lend_in_class(self, pair: Pair, words: list[str], tokens: list[str]) -> None:
        if max(len(words), len(tokens)) != 1:
            return
        for word in words or [word for word in pair.source if word in self._homes]:
            for token in tokens or pair.target:
                group = self._class_of(pair, word, token)
                if group is None or not (tokens or self._tokens.get(token, token) in group.tokens):
                    continue
                if tokens:
                    self._tokens[token] = self._take(token, group.tokens, self._busy_tokens)
                if words:
                    free = (
                        w
                        for w in group.words
                        if w not in self._taught and self._lent_for.get(w, token) == token
                    )
                    synonym = next((w for w in free if self._usual.get(w) == token), None)
                    self._words[word] = stand_in = synonym or self._take(word, group.words, self._busy_words)
                    self._lent_for[stand_in] = token
                    self._busy_words.add(stand_in)
                return

    @staticmethod
    def _take(new: str, symbols: Sequence[str], busy: set[str]) -> str:
        # Spare symbols come last, and lending those takes no known word away.
        if (free := next((symbol for symbol in reversed(symbols) if symbol not in busy), None)) is None:
            raise UserError(
                f"This model has no symbol left for {new!r}: the support pairs and the inputs use all that "
                "it can give a new meaning. Use fewer words at once, or train with a larger model.invented."
            )
        busy.add(free)
        return free


def uncontradicted(
    library: Iterable[Pair], given: Sequence[Pair], lent: Renaming, groups: Sequence[Symbols]
) -> tuple[Pair, ...]:
    """The usual pairs that still hold. `given` is spelled with the stand-ins of `lent`."""
    library, usual, borrowed = list(library), meanings(groups), set(lent.tokens.values())
    news = [pair for pair in given if pair not in library]
    if usual:
        changed = {
            w for p in news for w in p.source if w in usual and usual[w] not in set(p.target) - borrowed
        }
    else:
        changed = {pair.source[0] for pair in news if len(pair.source) == 1} | set(lent.words.values())
    sources = {pair.source for pair in given}
    return tuple(
        pair
        for pair in library
        if pair.source not in sources and changed.isdisjoint(pair.source) and borrowed.isdisjoint(pair.target)
    )
