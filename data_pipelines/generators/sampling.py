"""What the generators share: seeded choices, derivations, and splits of distinct examples."""

import random
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Annotated, TypeVar

from pydantic import Field

from compozoo.data_pipelines.examples import Example, Tree
from compozoo.errors import UserError

T = TypeVar("T")
Size = Annotated[int, Field(ge=1, le=10_000_000)]
Loaders = dict[str, Callable[[], Sequence[Example]]]

_MAX_REPEATS = 2000


class Chooser:
    """Built on `random.random` alone, the one method whose values Python keeps from version to version."""

    def __init__(self, seed: str) -> None:
        self._draw = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._draw() < probability

    def one(self, options: Sequence[T]) -> T:
        return options[int(self._draw() * len(options))]

    def index(self, weights: Sequence[int]) -> int:
        totals = list(accumulate(weights))
        return bisect(totals, self._draw() * totals[-1])

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self._draw())


def rule(label: str, *children: Tree) -> Tree:
    """A step of a derivation, such as `NP -> a <N>`, with a child for each symbol in angle brackets."""
    return Tree(label, children)


def symbols(tree: Tree) -> Iterator[tuple[str, Tree | None]]:
    """The right side of the top rule: each word alone, and each bracketed name with its child."""
    children = iter(tree.children)
    for symbol in tree.label.split()[2:]:
        yield (symbol[1:-1], next(children)) if symbol[0] == "<" else (symbol, None)


def words(tree: Tree) -> list[str]:
    """The words that a derivation derives."""
    return [word for symbol, child in symbols(tree) for word in (words(child) if child else [symbol])]


def distinct(sample: Callable[[], Example | None], count: int, seen: set[str]) -> list[Example]:
    """Examples whose sources are not in `seen`, to which they are added. None is a rejected sample."""
    found: list[Example] = []
    repeats = 0
    while len(found) < count:
        example = sample()
        if example and example.source not in seen:
            seen.add(example.source)
            found.append(example)
            repeats = 0
        elif (repeats := repeats + 1) > _MAX_REPEATS:
            raise UserError(
                f"The generator ran out after {len(found):,} of {count:,} distinct examples. "
                "Ask for fewer, or allow more depth."
            )
    return found


def held_out_size(size: int) -> int:
    """The rows of dev, and of test, beside `size` rows of train: 80/10/10."""
    return max(size // 8, 1)


def random_splits(
    sample: Callable[[], Example | None], train: int, held_out: int, chooser: Chooser
) -> dict[str, list[Example]]:
    # Short examples are used up first, so the order of drawing is not yet a random one.
    rows = chooser.shuffled(distinct(sample, train + 2 * held_out, set()))
    return {"train": rows[:train], "dev": rows[train : train + held_out], "test": rows[train + held_out :]}


def on_first_use(generate: Callable[[], dict[str, list[Example]]]) -> Loaders:
    """Loaders of train, dev and test, which are generated together so that they share no source."""
    generated = cache(generate)
    return {split: partial(lambda name: generated()[name], split) for split in ("train", "dev", "test")}
