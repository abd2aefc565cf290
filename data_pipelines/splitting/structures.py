"""Where an example's atoms and compounds come from."""

import runpy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from compozoo.data_pipelines.examples import Example, NotationError, Tree
from compozoo.data_pipelines.splitting.target_trees import bracket_tree, cogs_tree, sparql_tree
from compozoo.errors import UserError, unknown


class Parts(NamedTuple):
    """An example's atoms and compounds, named outright. Each mention counts once, with no weighting."""

    atoms: Sequence[str]
    compounds: Sequence[str]


StructureFunction = Callable[[Example], Tree | str | Sequence[Tree | str] | Parts]
"""Gives trees, texts or `Parts`. A text stands for a chain of tokens, whose compounds are its n-grams."""


@dataclass(frozen=True)
class Structure:
    """A named structure function. If not `ordered`, a child's position is no part of a compound."""

    name: str
    function: StructureFunction
    ordered: bool = True

    def read(self, example: Example) -> Parts | tuple[Tree | str, ...]:
        """The function's answer, checked and hashable."""
        try:
            found = self.function(example)
            if isinstance(found, Parts):
                found = Parts(tuple(found.atoms), tuple(found.compounds))
            else:
                found = (found,) if isinstance(found, Tree | str) else tuple(found)
                if not all(isinstance(part, Tree | str) for part in found):
                    raise TypeError("it must give a Tree, a text, a list of those, or Parts")
            hash(found)
        except Exception as error:
            cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            raise UserError(
                f"The structure {self.name} failed on the row {example.source[:100]!r}: {cause}"
            ) from error
        return found


def _derivation(example: Example) -> Tree:
    if example.structure is None:
        raise UserError(
            "it has no derivation. SCAN, PCFG SET and the generators have them. For files, try ngrams."
        )
    return example.structure


STRUCTURES = {
    structure.name: structure
    for structure in (
        Structure("derivation", _derivation),
        Structure("brackets", bracket_tree),
        Structure("sparql", sparql_tree, ordered=False),
        Structure("cogs", cogs_tree, ordered=False),
        Structure("ngrams", lambda example: (example.source, example.target)),
        Structure("source-ngrams", lambda example: example.source),
        Structure("target-ngrams", lambda example: example.target),
    )
}
_OF_FAMILY = {"cfq": "sparql", "cogs": "cogs", "slog": "cogs", "geoquery": "brackets"}


def default_structure(spec: str, examples: Sequence[Example], measure: str) -> Structure:
    """Derivations if there are any, a benchmark's own notation, or n-grams. TMCD reads only targets."""
    if measure != "tmcd" and all(example.structure for example in examples):
        return STRUCTURES["derivation"]
    family = spec.partition(":")[0].removeprefix("generated/").removesuffix("-like").partition("/")[0]
    if family in _OF_FAMILY and "form=reversible" not in spec:
        return STRUCTURES[_OF_FAMILY[family]]
    if measure != "tmcd":
        return STRUCTURES["ngrams"]
    try:
        nested = [bool(bracket_tree(example).children) for example in examples]
    except NotationError:
        nested = []
    return STRUCTURES["brackets" if 2 * sum(nested) > len(examples) else "target-ngrams"]


def _import_function(address: str) -> StructureFunction:
    place, _, name = address.rpartition(":")
    # A console script's path lacks the working folder, where users keep their modules.
    sys.path.insert(0, str(Path(place).parent if place.endswith(".py") else Path.cwd()))
    try:
        names = runpy.run_path(place) if place.endswith(".py") else vars(import_module(place))
    except Exception as error:
        raise UserError(f"Cannot load {place} for --structure: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(0)
    functions = {key: value for key, value in names.items() if callable(value)}
    if name not in functions:
        raise unknown(f"function in {place}:", name, functions)
    function: StructureFunction = functions[name]
    return function


def resolve_structure(structure: str | Structure | StructureFunction) -> Structure:
    """A built-in name, `FILE.py:FUNCTION`, `MODULE:FUNCTION`, or a function."""
    if isinstance(structure, Structure):
        return structure
    if not isinstance(structure, str):
        return Structure(f"python:{getattr(structure, '__name__', 'function')}", structure)
    if ":" in structure:
        return Structure(structure, _import_function(structure))
    if structure not in STRUCTURES:
        hint = f"Choose from {', '.join(STRUCTURES)}, or give FILE.py:FUNCTION."
        raise unknown("structure", structure, STRUCTURES, hint)
    return STRUCTURES[structure]
