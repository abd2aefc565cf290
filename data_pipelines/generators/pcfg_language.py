"""The language of PCFG SET (Hupkes et al. 2020): string edits in prefix notation, and their meaning."""

from collections.abc import Callable

from compozoo.data_pipelines.examples import Tree
from compozoo.errors import UserError

Symbols = list[str]

UNARY: dict[str, Callable[[Symbols], Symbols]] = {
    "copy": lambda x: x,
    "reverse": lambda x: x[::-1],
    "shift": lambda x: x[1:] + x[:1],
    "swap_first_last": lambda x: x[-1:] + x[1:-1] + x[:1] if len(x) > 1 else x,
    "repeat": lambda x: x + x,
    "echo": lambda x: x + x[-1:],
}
BINARY: dict[str, Callable[[Symbols, Symbols], Symbols]] = {
    "append": lambda x, y: x + y,
    "prepend": lambda x, y: y + x,
    "remove_first": lambda x, y: y,
    "remove_second": lambda x, y: x,
}
HELD_OUT_PAIRS = (
    ("swap_first_last", "repeat"),
    ("append", "remove_second"),
    ("repeat", "remove_second"),
    ("append", "swap_first_last"),
)
"""The adjacent functions that the systematicity test keeps out of train."""
STRING = "string"
"""The label of a node whose children are the symbols of a literal string."""

MAX_DEPTH = 200
MAX_OUTPUT = 1_000_000


def _function(token: str) -> str:
    """The substitutivity test spells some functions a second way."""
    return token.removesuffix("_twin")


def _arity(token: str) -> int:
    return 1 if _function(token) in UNARY else 2 if _function(token) in BINARY else 0


def parse(source: str) -> Tree:
    """`reverse A1 B2` becomes `reverse(string(A1, B2))`."""
    unread = source.split()[::-1]

    def malformed(cause: str) -> UserError:
        return UserError(f"Not a PCFG SET expression ({cause}): {source[:200]!r}")

    def expression(depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise malformed(f"nested more than {MAX_DEPTH} deep")
        if not unread or unread[-1] == ",":
            raise malformed("an argument is missing")
        if not _arity(unread[-1]):
            symbols = []
            while unread and unread[-1] != "," and not _arity(unread[-1]):
                symbols.append(Tree(unread.pop()))
            return Tree(STRING, tuple(symbols))
        name = unread.pop()
        first = expression(depth + 1)
        if _arity(name) == 1:
            return Tree(name, (first,))
        if not unread or unread.pop() != ",":
            raise malformed(f"{name} needs a comma between its arguments")
        return Tree(name, (first, expression(depth + 1)))

    tree = expression(0)
    if unread:
        raise malformed(f"{unread[-1]!r} follows a complete expression")
    return tree


def write(tree: Tree) -> str:
    """The inverse of `parse`."""
    if tree.label == STRING:
        return " ".join(symbol.label for symbol in tree.children)
    return f"{tree.label} " + " , ".join(write(child) for child in tree.children)


def evaluate(tree: Tree) -> Symbols:
    if tree.label == STRING:
        return [symbol.label for symbol in tree.children]
    arguments = [evaluate(child) for child in tree.children]
    name = _function(tree.label)
    result = UNARY[name](*arguments) if name in UNARY else BINARY[name](*arguments)
    if len(result) > MAX_OUTPUT:
        raise UserError(f"A PCFG SET expression gives more than {MAX_OUTPUT:,} symbols.")
    return result


def interpret(source: str) -> str:
    """The target of a source: `interpret("echo A1 B2") == "A1 B2 B2"`."""
    return " ".join(evaluate(parse(source)))
