"""Support pairs for a meta-trained model: `source -> target` lines, any file of examples, or pairs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.read_options import ReadOptions
from compozoo.data_pipelines.readers import text
from compozoo.data_pipelines.readers.files import SUFFIXES, blank_code_fence, parse, recognize
from compozoo.data_pipelines.readers.reading import Reading, quote
from compozoo.errors import UserError

Support = str | Path | Mapping[str, str] | Iterable[Sequence[str] | Example]
_HEADERS = ("source", "target"), ("input", "output")
_ARROW = re.compile(r"-+>|=>|[\u2013\u2014]>|\u2192")


def read_support(support: Support) -> list[Example]:
    """The distinct pairs, in order."""
    if isinstance(support, str | Path):
        reading = _read_file(Path(support).expanduser())
    else:
        reading = Reading("The support", ReadOptions(), unit="pair")
        for number, pair in enumerate(support.items() if isinstance(support, Mapping) else support, 1):
            is_pair = isinstance(pair, Example) or (isinstance(pair, list | tuple) and len(pair) == 2)
            if not is_pair or not all(isinstance(side, str) for side in pair[:2]):
                raise reading.error(number, f"expected a source and a target, found {quote(repr(pair))}.")
            reading.add(number, pair[0], pair[1])
    if reading.bad_rows:
        raise reading.error(*min(reading.bad_rows))
    targets: dict[str, str] = {}
    for source, target, *_ in reading.finish():
        if targets.setdefault(source, target) != target:
            both = f"{quote(targets[source])} and {quote(target)}"
            raise UserError(f"{reading.name} gives {quote(source)} two targets, {both}.")
    return list(map(Example, targets, targets.values()))


def _read_file(path: Path) -> Reading:
    lines, reading = text.read_lines(path), Reading(str(path), ReadOptions())
    blank_code_fence(lines)
    filled = [line for line in lines if line.strip()]
    layout = recognize(lines, SUFFIXES.get(text.suffix(path)))
    # In a table, an arrow is only text. A tab beside an arrow is spacing.
    arrows = [line for line in filled if _ARROW.search(line) and not _is_row(line)]
    if layout not in ("tsv", "csv") or 2 * len(arrows) < len(filled):
        parse(lines, layout, reading)
        return reading
    for number, line in enumerate(lines, 1):
        sides = _ARROW.split(_unquoted(line.strip()))
        if line is filled[0] and tuple(side.strip().lower() for side in sides) in _HEADERS:
            reading.note(number, "read as a header.")
        elif len(sides) == 2:
            reading.add(number, *sides)
        elif line.strip():
            reading.reject(number, f"expected one `source -> target`, found {quote(line)}.")
    return reading


def _unquoted(line: str) -> str:
    """A spreadsheet may wrap a whole line in quotes."""
    wrapped = re.fullmatch(r'"((?:[^"]|"")*)"', line)
    return wrapped[1].replace('""', '"') if wrapped else line


def _is_row(line: str) -> bool:
    return any("\t" in side.strip() for side in _ARROW.split(line))
