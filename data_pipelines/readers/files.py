"""Reading the examples of one file, or of two line-aligned files."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.read_options import FileFormat, ReadOptions
from compozoo.data_pipelines.readers import delimited, json_records, tables, text
from compozoo.data_pipelines.readers.reading import Reading, quote
from compozoo.errors import UserError

SUFFIXES: dict[str, FileFormat] = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
}
_SCAN_START = re.compile(r"\s*IN ?:", re.IGNORECASE)
_SCAN_MIDDLE = re.compile(r"\sOUT ?:", re.IGNORECASE)


def read_examples(path: Path, options: ReadOptions | None = None) -> list[Example]:
    """The examples of a TSV, CSV, JSON, JSON Lines or `IN: ... OUT: ...` file, in order."""
    options = options or ReadOptions()
    expected = options.file_format or SUFFIXES.get(text.suffix(path))
    lines = text.read_lines(path, options.encoding, long_lines=expected in ("json", "jsonl"))
    blank_code_fence(lines)
    reading = Reading(str(path), options)
    parse(lines, options.file_format or recognize(lines, expected), reading)
    return reading.finish()


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Rows hold no cycles, and scanning millions of them again and again costs more than reading them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_garbage_collection()
def parse(lines: list[str], layout: FileFormat, reading: Reading) -> None:
    """Add the examples on some lines to `reading`."""
    if layout in ("json", "jsonl"):
        json_records.read_records(lines, reading)
    elif layout == "scan":
        _read_scan(lines, reading)
    else:
        tables.read_table(delimited.read_rows(lines, reading, "," if layout == "csv" else "\t"), reading)


def blank_code_fence(lines: list[str]) -> None:
    """A table copied from Markdown keeps its fence."""
    first, last = (
        next((i for i in order if lines[i].strip()), None)
        for order in (range(len(lines)), reversed(range(len(lines))))
    )
    if (
        first is not None
        and last
        and re.fullmatch(r"```\w*\s*", lines[first])
        and lines[last].strip() == "```"
    ):
        lines[first] = lines[last] = ""


def recognize(lines: Sequence[str], expected: FileFormat | None) -> FileFormat:
    top = [line.strip() for line in lines[:100] if line.strip()]
    if expected in ("json", "jsonl") or not top:
        return expected or "tsv"
    if sum(split_scan_line(line) is not None for line in top) > len(top) / 2:
        return "scan"
    opens_json = top[0] in ("[", "{") or (top[0][0] in "[{" and json_records.is_json(top[0]))
    return "json" if opens_json and "\t" not in top[0] else expected or "tsv"


def split_scan_line(line: str) -> list[str] | None:
    """The texts after `IN:` and after each `OUT:`, or None for another kind of line."""
    start = _SCAN_START.match(line)
    parts = _SCAN_MIDDLE.split(line[start.end() :]) if start else []
    return parts if len(parts) > 1 else None


def _read_scan(lines: Sequence[str], reading: Reading) -> None:
    for number, line in enumerate(lines, 1):
        parts = split_scan_line(line)
        if parts and len(parts) == 2:
            reading.add(number, *parts)
        elif line.strip():
            reading.reject(number, f"expected one `IN: ... OUT: ...`, found {quote(line)}.")


def read_aligned(source_path: Path, target_path: Path, options: ReadOptions) -> list[Example]:
    """The examples of two files that have a source and its target on the same line."""
    sources, targets = (text.read_lines(path, options.encoding) for path in (source_path, target_path))
    for lines in (sources, targets):
        while lines and not lines[-1].strip():
            lines.pop()
    if len(sources) != len(targets):
        raise UserError(
            f"{source_path} has {len(sources):,} lines and {target_path} has {len(targets):,}, so line "
            f"{min(len(sources), len(targets)) + 1} has no partner. The two must be aligned line by line."
        )
    reading = Reading(f"{source_path} and {target_path.name}", options)
    for number, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if source.strip() or target.strip():
            reading.add(number, source, target)
    return reading.finish()


def read_sources(path: Path | str, encoding: str | None = None) -> list[str]:
    """One source per line, for prediction. A blank line stays, as an empty text. `-` is standard input."""
    return [text.clean(line) for line in text.read_lines(Path(path), encoding)]
