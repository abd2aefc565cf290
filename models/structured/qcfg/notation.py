"""Which runs of a target may be a phrase's translation. Brackets are found by counting, under any name."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, permutations

from compozoo.models.structured.qcfg.config import QCFGConfig
from compozoo.models.structured.qcfg.rules import SLOTS, Rule


class Notation:
    """`brackets` are the pairs of tokens that nest in every target. No rule may leave one open.

    Where targets are written as `head ( argument , argument )`, `config.fillers` asks for more.
    """

    def __init__(self, targets: Sequence[str], config: QCFGConfig) -> None:
        self.brackets, self._config = _find_brackets(targets), config
        self.max_slots = config.max_slots
        self._openings: set[str] = set()
        self._separators: set[str] = set()
        for opening, closing in self.brackets if config.fillers != "balanced" else ():
            followers = {b for target in targets for a, b in pairwise(target) if a == closing != b}
            if len(followers) <= 1 and not any(target[0] == opening for target in targets):
                self._openings.add(opening)
                self._separators |= followers | _role_tokens(targets, {opening, *followers})
        self.complete = lru_cache(maxsize=100_000)(self._complete)

    def _complete(self, text: str) -> bool:
        """Whether `text` may be the target of a rule."""
        if text[0] in self._openings or any(_depth(*pair, text) is None for pair in self.brackets):
            return False
        return not any(
            token in self._separators
            and all(text.count(a, 0, at) == text.count(b, 0, at) for a, b in self.brackets)
            for at, token in enumerate(text if self._separators else "")
        )

    def admits(self, target: str, slot: str) -> bool:
        """False if slots must be whole arguments, and `slot` is not one in `target`."""
        if self._config.fillers != "arguments" or not self._openings:
            return True
        before, after = self._separators | self._openings, self._separators | {b for _, b in self.brackets}
        return all((b != slot or a in before) and (a != slot or b in after) for a, b in pairwise(target))

    def allows(self, rule: Rule) -> bool:
        return rule.arity <= self.max_slots and all(
            self.admits(rule.target, slot) and (self._config.repeats or rule.target.count(slot) == 1)
            for slot in SLOTS[: rule.arity]
        )


def _role_tokens(targets: Sequence[str], openers: set[str]) -> set[str]:
    """In `f ( role = x )`: the `=`, known by occurring once in every argument, and each token before it."""
    marks = set("".join(targets))
    for target in targets:
        arguments = sum(map(target.count, openers))
        marks = {token for token in marks if target.count(token) == arguments}
    neighbours = {pair for target in targets for pair in pairwise(target)}
    # Brackets can match that count by chance, but unlike a mark they do not stand between two names.
    marks -= {token for pair in neighbours if openers.intersection(pair) for token in pair}
    marks -= {target[-1] for target in targets}
    return marks | {a for a, b in neighbours if b in marks} - {a for a, b in neighbours if b not in marks}


def _find_brackets(targets: Sequence[str]) -> list[tuple[str, str]]:
    counts = defaultdict(list)
    for row, target in enumerate(targets):
        for token in dict.fromkeys(target):
            counts[token].append((row, target.count(token)))
    alike = defaultdict(list)
    for token, rows in counts.items():
        alike[tuple(rows)].append(token)
    return [
        (opening, closing)
        for rows, tokens in alike.items()
        if len(rows) >= 5 and len(tokens) <= 8
        for opening, closing in permutations(tokens, 2)
        if _nests(opening, closing, [targets[row] for row, _ in rows])
    ]


def _depth(opening: str, closing: str, text: str) -> int | None:
    """How deep the brackets go, or None if they do not match."""
    depth = deepest = 0
    for token in text:
        if token == opening:
            depth += 1
            deepest = max(deepest, depth)
        elif token == closing and (depth := depth - 1) < 0:
            return None
    return None if depth else deepest


def _nests(opening: str, closing: str, targets: Sequence[str]) -> bool:
    deepest = 0
    for target in targets:
        if (depth := _depth(opening, closing, target)) is None:
            return False
        deepest = max(deepest, depth)
    return deepest > 1
