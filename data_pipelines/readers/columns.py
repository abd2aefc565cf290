"""Which column is the source, which the target and which the category."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from compozoo.data_pipelines.read_options import ReadOptions

# Usual names, in ranks. A name of an earlier rank wins; two of one rank are ambiguous.
USUAL_NAMES = {
    "source": (
        "source src sourcetext srctext sourcesentence",
        "input inputs in inputtext inp questionpatternmodentities",
        "question questions command commands sentence sentences utterance utterances prompt instruction nl",
        "text query context x",
    ),
    "target": (
        "target targets tgt trg targettext tgttext targetsentence",
        "output outputs out outputtext sparqlpatternmodentities",
        "action actions actionsequence logicalform logicalforms lf mr meaning program parse semanticparse "
        "sparql sql funql completion response translation reference gold groundtruth",
        "query answer answers code form",
        "label labels y",
    ),
    "category": ("category categories", "generalizationtype gentype type tag group distribution case"),
}
_RANKS = {
    role: {name: rank for rank, names in enumerate(ranks) for name in names.split()}
    for role, ranks in USUAL_NAMES.items()
}


class Columns(NamedTuple):
    source: int
    target: int
    category: int | None = None


class ColumnError(ValueError):
    """The columns cannot be told from their names."""


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation: `Logical form` is `logical_form`."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def requested(options: ReadOptions) -> dict[str, str]:
    """The columns that the user named or numbered, by role."""
    given = options.source_column, options.target_column, options.category_column
    return {role: str(name) for role, name in zip(Columns._fields, given, strict=True) if name is not None}


def is_usual(name: str, role: str) -> bool:
    return key(name) in _RANKS[role]


def is_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether a row has the names that the user gave or, failing those, a usual name for each side."""
    if named := {key(name) for name in requested(options).values() if not name.isdecimal()}:
        return named <= {key(cell) for cell in cells}
    sources, targets = (
        {key(cell) for cell in cells if is_usual(cell, role)} for role in ("source", "target")
    )
    return bool(sources and targets) and len(sources | targets) > 1


def resolve(names: Sequence[str], options: ReadOptions, *, by_position: bool = False) -> Columns:
    """Find the columns by name. With `by_position`, a missing source and target may be the two left over."""
    found = {role: _find(name, names, role) for role, name in requested(options).items()}
    for role in ("source", "target", "category"):
        if role not in found and (column := _usual(names, role, found)) is not None:
            found[role] = column
    missing = [role for role in ("source", "target") if role not in found]
    free = [column for column, name in enumerate(names) if name.strip() and column not in found.values()]
    if missing and not (by_position and len(free) == len(missing)):
        flags = " and ".join(f"--{role}-column" for role in missing)
        raise ColumnError(f"no {' or '.join(missing)} column among {_listed(names)}. Use {flags}.")
    found |= zip(missing, free, strict=False)
    if found["source"] == found["target"]:
        raise ColumnError("the source and the target are the same column.")
    return Columns(**found)


def _find(name: str, names: Sequence[str], role: str) -> int:
    matches = [column for column, other in enumerate(names) if other.strip() == name]
    matches = matches or [column for column, other in enumerate(names) if key(other) == key(name)]
    if len(matches) > 1:
        raise ColumnError(f"several columns are named {name!r}. Give --{role}-column a number instead.")
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise ColumnError(f"no {role} column {name!r} among {_listed(names)}. Numbers count from 1.")


def _usual(names: Sequence[str], role: str, taken: dict[str, int]) -> int | None:
    ranks = {
        column: _RANKS[role][key(name)]
        for column, name in enumerate(names)
        if column not in taken.values() and is_usual(name, role)
    }
    best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
    if role != "category" and _provenance(names, ranks, role):
        best = list(ranks)
    if len(best) > 1:
        rivals = _listed([names[column] for column in best])
        raise ColumnError(f"{rivals} could each be the {role}. Choose one with --{role}-column.")
    return best[0] if best else None


def _provenance(names: Sequence[str], ranks: dict[int, int], role: str) -> bool:
    """Beside `question` and `answer`, a column `source` may well say where a row came from."""
    keys = {key(name) for name in names}
    paired = keys & set(USUAL_NAMES["target"][0].split())
    rivals = [column for column in ranks if not is_usual(names[column], "target")]
    return role == "source" and "source" in keys and not paired and len(rivals) > 1


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name.strip()[:40]) for name in names[:20]) or "none"
