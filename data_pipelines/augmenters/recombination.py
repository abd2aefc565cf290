"""Data recombination (Jia & Liang, 2016): abstracting entities, and concatenation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from compozoo.data_pipelines.augmenters.synthesis import Pair, Synthesizer

# In `stateid ( ' new york ' )`, the type is `stateid` and the name is `new york`.
# A name with a second argument, as a city has its state, does not stand by itself.
_CONSTANT = re.compile(r"""(?<!\S)(\S+) \( (?:['"] )?((?:[^\s(),'"]+ )+?)(?:['"] )?(?:, _ )?\)(?!\S)""")


class Mention(NamedTuple):
    kind: str
    name: str


def _phrase(*names: str) -> re.Pattern[str]:
    """Any of `names` as whole tokens, the longest first."""
    return re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, sorted(names, key=len)[::-1]))})(?!\S)")


class Recombination(Synthesizer):
    samples: PositiveInt = 10_000
    share: float | None = Field(0.5, ge=0.01, le=0.99)
    entities: bool = True
    """Replace each name that is on both sides of a pair by another of its type."""
    types: tuple[str, ...] = ()
    """The functions whose first argument is a name, such as `stateid`. By default, any function."""
    names: tuple[tuple[str, ...], ...] = ()
    """Lists of interchangeable names, for targets that do not show their types."""
    concatenate: int = Field(2, ge=1, le=16)
    """Join this many pairs into each new one."""
    separator: str = Field("<sep>", pattern=r"^\S+$")

    def _mentions(self, source: str, target: str) -> list[Mention]:
        typed = [Mention(kind, name.strip()) for kind, name in _CONSTANT.findall(target)]
        found = [mention for mention in typed if not self.types or mention.kind in self.types]
        for number, names in enumerate(self.names):
            found += [Mention(f"list {number}", name) for name in _phrase(*names).findall(target) if name]
        by_name = {mention.name: mention for mention in found if _phrase(mention.name).search(source)}
        return list(by_name.values())

    def propose(self, pairs: list[Pair], rng: np.random.Generator) -> Iterator[Pair]:
        mentions = [self._mentions(*pair) if self.entities else [] for pair in pairs]
        by_kind: dict[str, set[str]] = defaultdict(set)
        for kind, name in (mention for some in mentions for mention in some):
            by_kind[kind].add(name)
        by_kind |= {f"list {number}": set(names) for number, names in enumerate(self.names)}
        choices = {kind: sorted(names) for kind, names in by_kind.items()}

        def draw() -> Pair:
            index = rng.integers(len(pairs))
            new = {name: choices[kind][rng.integers(len(choices[kind]))] for kind, name in mentions[index]}
            if not new:
                return pairs[index]
            source, target = (_phrase(*new).sub(lambda old: new[old[0]], side) for side in pairs[index])
            return source, target

        while True:
            parts = [draw() for _ in range(self.concatenate)]
            source, target = (f" {self.separator} ".join(side) for side in zip(*parts, strict=True))
            yield source, target
