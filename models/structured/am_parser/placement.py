"""Choosing, for a whole language, between the few ways in which its markers could be placed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from compozoo.models.structured.am_parser.layout import Layout
from compozoo.models.structured.am_parser.markers import Counts, Run, Site, estimate
from compozoo.models.structured.am_parser.supertags import (
    LEFT,
    RIGHT,
    TERM,
    Modifier,
    Root,
    Rule,
    Supertag,
    Words,
)
from compozoo.models.structured.am_parser.treebank import Sentence
from compozoo.models.structured.am_parser.trees import Unusable

# Function words are common, so this many sentences show them all. The rest only add to the cost.
_SAMPLE = 4000


class _Place(NamedTuple):
    """A site while learning. Terms that are never definite have sites of their own: a notation may not tell
    names from nouns, and an article that only nouns take would then seem to belong to neither."""

    rule: Rule
    place: int
    can_be_definite: bool


def place_markers(layout: Layout, sentences: Sequence[Sentence]) -> tuple[Layout, Counts]:
    """The layout that explains the function words best, and how often each of its sites emits each string."""
    definite = {branch.label for sentence in sentences for branch in sentence.tree.walk() if branch.definite}
    sample = _varied(sentences)
    runs, places = _runs(layout, sample, definite)
    best = estimate(runs)

    # A modifier may come between its head and the head's markers.
    sides = {rule.slot.side for rule, _, _ in places if isinstance(rule, Modifier)}
    for side in (side for side in (LEFT, RIGHT) if side in sides):
        other = replace(layout, inside=(*layout.inside, side))
        other_runs, other_places = _runs(other, sample, definite)
        if (found := estimate(other_runs)).merit > best.merit + 1:
            layout, runs, places, best = other, other_runs, other_places, found

    # A full stop is as well predicted by the last clause as by the root, where it is one string and not many.
    favoured: set[int] = set()
    for end in (0, 1):
        ends = {n for n, (rule, place, _) in enumerate(places) if isinstance(rule, Root) and place == end}
        if (found := estimate(runs, favoured | ends)).merit > best.merit + 1:
            favoured, best = favoured | ends, found

    counts: dict[tuple[Site, Words], float] = defaultdict(float)
    for (number, words), count in best.counts.items():
        counts[places[number][:2], words] += count  # type: ignore[call-overload]
    return layout, counts


def _varied(sentences: Sequence[Sentence]) -> list[Sentence]:
    """An even sample, and every sentence with a function word or a set of roles that is still rare in it."""
    seen, sample, stride = Counter[object](), [], -(-len(sentences) // _SAMPLE)
    for number, sentence in enumerate(sentences):
        branches = {branch.position: branch for branch in sentence.tree.walk()}
        traits: list[object] = [
            word for position, word in enumerate(sentence.words) if position not in branches
        ]
        traits += [tuple([link.role for link in branch.links]) for branch in branches.values()]
        if number % stride == 0 or any(seen[trait] < 20 for trait in traits):
            sample.append(sentence)
            seen.update(traits)
    return sample


def _runs(
    layout: Layout, sentences: Sequence[Sentence], definite: set[str]
) -> tuple[Counter[Run], list[_Place]]:
    """The runs, whose sites are indices into the list of places."""
    runs, numbers = Counter[Run](), dict[_Place, int]()
    for words, tree in sentences:
        with suppress(Unusable):
            plan = layout.plan(tree, words)
            uses = [
                (rule, isinstance(rule, Supertag) and rule.type == TERM and head.label in definite)
                for rule, head, _ in plan.uses
            ]
            for sites, between in plan.runs:
                places = (_Place(uses[use][0], place, uses[use][1]) for use, place in sites)
                runs[Run(tuple([numbers.setdefault(place, len(numbers)) for place in places]), between)] += 1
    return runs, list(numbers)
