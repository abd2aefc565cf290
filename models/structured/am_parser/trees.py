"""Graphs as dependency trees over words, and back.

An edge that a tree cannot hold becomes an *open* link. It stays open up the tree until some link binds it:
to that link's own head (a relative clause), or to another argument of that head (control). One that is
still open at the root is what a question asks for.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from compozoo.data_pipelines.notations.graphs import ASKED, OPEN, Graph, Node

HEAD = "(head)"


class Unusable(Exception):
    """A training pair that has no analysis. The message completes "rows in which ..."."""


class Link(NamedTuple):
    """An edge, open if it has no child. `binds` is `HEAD` or a role: what fills the child's open link."""

    role: str
    child: "Branch | None"
    binds: str | None = None


class Branch(NamedTuple):
    """A word that stands for a node, with its links in the order that they are written."""

    position: int
    label: str
    kind: str
    definite: bool
    links: tuple[Link, ...] = ()

    def walk(self) -> Iterator["Branch"]:
        yield self
        for link in self.links:
            if link.child:
                yield from link.child.walk()

    @property
    def is_open(self) -> bool:
        return any(link.child is None or (not link.binds and link.child.is_open) for link in self.links)


def to_tree(graph: Graph) -> Branch:
    """Each node hangs from its parent nearest the root. All but open nodes must have positions."""
    nodes = graph.nodes
    owners, waiting = {graph.root: (-1, -1)}, deque([graph.root])
    while waiting:
        number = waiting.popleft()
        for edge, (_, target) in enumerate(nodes[number].edges):
            if target not in owners and nodes[target].kind != OPEN:
                owners[target] = (number, edge)
                waiting.append(target)

    def grow(number: int) -> tuple[Branch, int | None]:
        """The branch, and the node that its open link points at."""
        node, links, unbound = nodes[number], [], []
        for edge, (role, target) in enumerate(node.edges):
            child, missing = grow(target) if owners.get(target) == (number, edge) else (None, target)
            binders = {other: name for name, other in node.edges} | {number: HEAD}
            binds = binders.get(missing) if child and missing is not None else None
            if missing is not None and not binds:
                unbound.append(missing)
            links.append(Link(role, child, binds))
        if len(unbound) > 1:
            raise Unusable("a phrase has two open arguments")
        assert node.position is not None
        return Branch(node.position, node.label, node.kind, node.definite, tuple(links)), next(
            iter(unbound), None
        )

    if nodes[graph.root].kind == OPEN:
        raise Unusable("the root stands for no word")
    tree, missing = grow(graph.root)
    if missing is not None and nodes[missing].kind != OPEN:
        raise Unusable("a node is shared by distant phrases")
    return tree


def to_graph(tree: Branch) -> Graph:
    """Evaluate a tree. The last node is the one asked for, whether or not anything points at it."""
    numbers = {branch.position: number for number, branch in enumerate(tree.walk())}
    nodes = [ASKED] * (len(numbers) + 1)

    def fill(branch: Branch, outer: int) -> None:
        own = numbers[branch.position]
        edges = tuple((role, numbers[child.position] if child else outer) for role, child, _ in branch.links)
        nodes[own] = Node(branch.label, branch.kind, branch.definite, branch.position, edges)
        binders: dict[str | None, int] = {**dict(edges), HEAD: own}
        for _, child, binds in branch.links:
            if child:
                fill(child, binders.get(binds, outer))

    fill(tree, len(numbers))
    return Graph(tuple(nodes))


def in_word_order(tree: Branch) -> Branch:
    """The tree with each node's links sorted by the position of the word that they point at."""
    nodes = to_graph(tree).nodes
    places = {node.position: [nodes[target].position or 0 for _, target in node.edges] for node in nodes[:-1]}

    def sort(branch: Branch) -> Branch:
        ranked = sorted(zip(places[branch.position], branch.links, strict=True), key=lambda pair: pair[0])
        return branch._replace(
            links=tuple([Link(role, child and sort(child), binds) for _, (role, child, binds) in ranked])
        )

    return sort(tree)
