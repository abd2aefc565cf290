"""Cutting a dependency tree into rules, and laying their marker sites out in the order of the sentence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from compozoo.models.structured.am_parser.markers import Emissions, Run
from compozoo.models.structured.am_parser.supertags import (
    LEFT,
    NOTHING,
    PREDICATE,
    RIGHT,
    TERM,
    Modifier,
    Root,
    Rule,
    Slot,
    Supertag,
    Words,
)
from compozoo.models.structured.am_parser.trees import Branch, Link, Unusable

MAX_MARKERS = 8
"""The most function words in a row."""


class Use(NamedTuple):
    """A rule at the word `head`, with the filler of each of its slots, None where it is open."""

    rule: Rule
    head: Branch
    fillers: tuple[Branch | None, ...]


class Plan(NamedTuple):
    """A derivation whose rules have no markers yet. A site is a use's index and a place in its markers."""

    uses: list[Use]
    runs: list[tuple[list[tuple[int, int]], Words]]

    def marked(self, emissions: Emissions) -> list[Use]:
        """The uses, with every function word given to its likeliest site."""
        found: list[list[Words]] = [[] for _ in self.uses]
        for sites, words in self.runs:
            run = Run(tuple([(self.uses[use].rule, place) for use, place in sites]), words)
            for (use, _), part in zip(sites, emissions.split(run), strict=True):
                found[use].append(part)
        return [
            Use(rule._replace(markers=tuple(markers)), head, fillers)
            for (rule, head, fillers), markers in zip(self.uses, found, strict=True)
        ]


@dataclass(frozen=True)
class Layout:
    """What is true of a language as a whole.

    Attributes:
        modifier_roles: The roles that are added to a term, instead of being slots of its supertag.
        inside: The sides on which a modifier comes between the head and the head's own markers.
        in_word_order: Whether edges are written in the order of the words, and not in one of their own.
        frames: How often each supertag is used, markers aside. They show where an open slot belongs.
    """

    modifier_roles: frozenset[str]
    inside: tuple[str, ...] = ()
    in_word_order: bool = True
    frames: Counter[Supertag] = field(default_factory=Counter)

    def type_of(self, branch: Branch) -> str:
        is_term = all(link.child and link.role in self.modifier_roles for link in branch.links)
        return TERM if is_term else PREDICATE

    def plan(self, tree: Branch, words: Sequence[str]) -> Plan:
        uses = [Use(Root(self.type_of(tree), tree.is_open), tree, ())]
        positions: list[int] = []
        sites: list[list[tuple[int, int]]] = [[(0, 0)]]

        def modify(branch: Branch, side: str) -> None:
            for slot, child in self._filled(branch):
                if slot.side == side:
                    number = len(uses)
                    uses.append(Use(Modifier(slot), branch, (child,)))
                    sites[-1].append((number, 0))
                    visit(child)
                    sites[-1].append((number, 1))

        def visit(branch: Branch) -> None:
            use, number = self.supertag(branch), len(uses)
            assert isinstance(use.rule, Supertag)
            uses.append(use)
            inside = self.inside if use.rule.type == TERM else ()
            outside = {LEFT, RIGHT}.difference(inside) if use.rule.type == TERM else ()
            elements = [*use.fillers[: use.rule.head], branch, *use.fillers[use.rule.head :]]
            if LEFT in outside:
                modify(branch, LEFT)
            for place, element in enumerate(elements):
                sites[-1].append((number, place))
                if element is branch:
                    if LEFT in inside:
                        modify(branch, LEFT)
                    positions.append(branch.position)
                    sites.append([])
                    if RIGHT in inside:
                        modify(branch, RIGHT)
                elif element:
                    visit(element)
            sites[-1].append((number, len(elements)))
            if RIGHT in outside:
                modify(branch, RIGHT)

        visit(tree)
        sites[-1].append((0, 1))
        return Plan(uses, list(zip(sites, _between(positions, words), strict=True)))

    def supertag(self, branch: Branch) -> Use:
        """The supertag of a node, without markers."""
        if self.type_of(branch) == TERM:
            return Use(Supertag(branch.kind, branch.definite, (), ()), branch, ())
        filled = self._filled(branch)
        slots, fillers = [slot for slot, _ in filled], [child for _, child in filled]
        missing = next((link for link in branch.links if link.child is None), None)
        if missing is None:
            return self._use(branch, slots, fillers)
        options = [self._use(branch, [Slot(missing.role, LEFT, NOTHING), *slots], [None, *fillers])]
        for place in range(len(slots) + 1):
            for side in (LEFT, RIGHT):
                wider = [*slots[:place], Slot(missing.role, side, TERM), *slots[place:]]
                options.append(self._use(branch, wider, [*fillers[:place], None, *fillers[place:]]))
        # An open slot is where the commonest supertag that fits has it. If none fits, it is nowhere.
        return max(options, key=lambda use: self.frames.get(use.rule, 0))  # type: ignore[arg-type]

    def _use(self, branch: Branch, slots: list[Slot], fillers: Sequence[Branch | None]) -> Use:
        written = (
            range(len(slots)) if self.in_word_order else (fillers.index(link.child) for link in branch.links)
        )
        return Use(
            Supertag(branch.kind, branch.definite, tuple(slots), tuple(written)), branch, tuple(fillers)
        )

    def _filled(self, branch: Branch) -> list[tuple[Slot, Branch]]:
        """The links that have a child, from left to right."""

        def slot(link: Link, child: Branch) -> Slot:
            return Slot(
                link.role,
                LEFT if child.position < branch.position else RIGHT,
                self.type_of(child),
                link.binds,
            )

        found = [(slot(link, link.child), link.child) for link in branch.links if link.child]
        return sorted(found, key=lambda pair: pair[1].position)


def _between(positions: list[int], words: Sequence[str]) -> list[Words]:
    """The runs of function words, given the content words in the order of the tree."""
    runs = []
    for before, after in pairwise([-1, *positions, len(words)]):
        if after <= before:
            raise Unusable("edges cross")
        runs.append(tuple(words[before + 1 : after]))
    if max(map(len, runs)) > MAX_MARKERS:
        raise Unusable(f"more than {MAX_MARKERS} words in a row stand for no node")
    return runs
