"""The file layouts that several benchmarks share. Published files are read strictly, with no guessing."""

import json
from collections.abc import Iterable, Sequence

from compozoo.data_pipelines.benchmarks.downloads import locate, read_lines
from compozoo.data_pipelines.examples import Example, T, normalize
from compozoo.errors import UserError


def parse_tsv(lines: Iterable[str], name: str) -> list[Example]:
    """Source, target and perhaps a category, with no header."""
    examples = []
    for number, line in enumerate(lines, 1):
        cells = [normalize(cell) for cell in line.split("\t")]
        if len(cells) not in (2, 3) or not all(cells):
            raise UserError(f"{name}, line {number}: expected a source and a target, separated by a tab.")
        examples.append(Example(cells[0], cells[1], "".join(cells[2:])))
    return examples


def read_tsv(name: str) -> list[Example]:
    return parse_tsv(read_lines(name), name)


def read_aligned(source_name: str, target_name: str) -> list[Example]:
    """Two files with an example on each line."""
    sources, targets = read_lines(source_name), read_lines(target_name)
    if len(sources) != len(targets):
        raise UserError(
            f"{locate(source_name)} has {len(sources):,} lines, "
            f"but {locate(target_name)} has {len(targets):,}."
        )
    return [Example(normalize(s), normalize(t)) for s, t in zip(sources, targets, strict=True)]


def select(corpus: Sequence[T], index_file: bytes, key: str, name: str) -> list[T]:
    """The items at the positions that a JSON object lists under `key`."""
    try:
        indices = [int(index) for index in json.loads(index_file)[key]]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{name} should be a JSON object with a list of positions under {key!r}.") from error
    if not all(0 <= index < len(corpus) for index in indices):
        raise UserError(f"{name} lists positions beyond the {len(corpus):,} examples of its corpus.")
    return [corpus[index] for index in indices]
