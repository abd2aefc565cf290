"""New expressions in the language of PCFG SET, with its systematicity and productivity tests."""

from functools import partial
from itertools import pairwise
from string import ascii_uppercase
from typing import Literal

from compozoo.data_pipelines.examples import Benchmark, Example, Tree
from compozoo.data_pipelines.generators import pcfg_language as language
from compozoo.data_pipelines.generators.sampling import (
    Chooser,
    Size,
    distinct,
    held_out_size,
    on_first_use,
    random_splits,
)

Test = Literal["random", "systematicity", "productivity"]

_FUNCTIONS = (*language.UNARY, *language.BINARY)
_SYMBOLS = [Tree(f"{letter}{number}") for letter in ascii_uppercase for number in range(1, 21)]
# Both follow the counts in the official dev set. They are indexed by number of symbols, and of functions.
_STRING_LENGTHS = (0, 0, 16, 30, 28, 26)
_FUNCTION_COUNTS = (
    *(0, 150, 1290, 1870, 1960, 1220, 1030, 690, 530, 360, 250, 180, 140, 90, 70, 50, 30, 20, 20, 15, 8),
    *(6, 5, 4, 3, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1),
)
_MOST_TRAINING_FUNCTIONS = 8
_LONGEST_TARGET = 1000


def _expression(chooser: Chooser, functions: int) -> Tree:
    if not functions:
        return Tree(
            language.STRING, tuple(chooser.one(_SYMBOLS) for _ in range(chooser.index(_STRING_LENGTHS)))
        )
    name = chooser.one(_FUNCTIONS)
    if name in language.UNARY:
        return Tree(name, (_expression(chooser, functions - 1),))
    first = chooser.one(range(functions))
    return Tree(name, (_expression(chooser, first), _expression(chooser, functions - 1 - first)))


def _sample(chooser: Chooser, test: Test, held_out: bool) -> Example | None:
    functions = chooser.index(_FUNCTION_COUNTS)
    if test == "productivity" and held_out != (functions > _MOST_TRAINING_FUNCTIONS):
        return None
    tree = _expression(chooser, functions)
    source, target = language.write(tree), language.evaluate(tree)
    pairs = [pair for pair in pairwise(source.split()) if pair in language.HELD_OUT_PAIRS]
    if len(target) > _LONGEST_TARGET or (test == "systematicity" and held_out != bool(pairs)):
        return None
    category = " ".join(pairs[0]) if test == "systematicity" and pairs else f"{functions:02} functions"
    return Example(source, " ".join(target), category, tree)


def load(*, size: Size = 80_000, seed: int = 0, test: Test = "random") -> Benchmark:
    """Generated PCFG SET.

    Args:
        size: The rows of train. Dev and test have an eighth as many each.
        seed: Fixes the data on every machine.
        test: What train and dev lack and test has: nothing, four pairs of adjacent functions
            (`systematicity`), or expressions of more than eight functions (`productivity`).
    """

    def generate() -> dict[str, list[Example]]:
        chooser = Chooser(f"pcfg {seed}")
        splits = random_splits(partial(_sample, chooser, test, False), size, held_out_size(size), chooser)
        if test != "random":
            splits["test"] = distinct(partial(_sample, chooser, test, True), held_out_size(size), set())
        return splits

    return Benchmark("generated/pcfg-like", on_first_use(generate))
