"""JSON and JSON Lines: finding the records, and their texts."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from compozoo.data_pipelines.readers import columns, tables
from compozoo.data_pipelines.readers.columns import ColumnError, Columns
from compozoo.data_pipelines.readers.quoting import Row
from compozoo.data_pipelines.readers.reading import Reading
from compozoo.errors import UserError

MAX_NESTING = 100
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels."
_GAP = re.compile(r"[\s,]*")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")

Record = tuple[int, Any]


class BadRecord(ValueError):
    """A record that is valid JSON, but not an example."""


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise BadRecord(f"the key {repeated!r} appears twice in one object.")
    return record


# Numbers stay as they were written, so that 1.10 is not 1.1. NaN is how pandas leaves a value out.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique, parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_ERRORS = (json.JSONDecodeError, BadRecord, RecursionError)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}."
    return _TOO_DEEP if isinstance(error, RecursionError) else str(error)


def records(lines: Sequence[str], reading: Reading) -> Iterable[Record]:
    """Each record of a file, with its line number. Inside a wrapping object, records are counted instead."""
    filled = (line for line in lines if line.strip())
    first, second = next(filled, ""), next(filled, "")
    # JSON Lines shows in its second line if the first is damaged, unless that one opens an array.
    if second and (is_json(first) or (is_json(second) and "[" not in first)):
        return _line_records(lines, reading)
    text = "\n".join(lines).rstrip()
    start = len(text) - len(text.lstrip())
    if text.startswith("[", start):
        return _values(text, start + 1, reading, closing="]")
    values = list(_values(text, start, reading, closing=""))
    if len(values) == 1 and isinstance(values[0][1], dict) and (inner := _unwrap(values[0][1], reading)):
        reading.unit = "record"
        return enumerate(inner, 1)
    return values


def is_json(line: str) -> bool:
    """Whether a line is one whole object or array."""
    try:
        return isinstance(_DECODER.decode(line.rstrip(", ")), dict | list)
    except _ERRORS:
        return False


def _line_records(lines: Sequence[str], reading: Reading) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line.rstrip(", "))
            except _ERRORS as error:
                reading.reject(number, _cause(error))


def _values(text: str, position: int, reading: Reading, closing: str) -> Iterator[Record]:
    """The values from `position` on, one at a time, which gives each its line."""
    number, counted = 1, 0
    while True:
        position = _GAP.match(text, position).end()  # type: ignore[union-attr]
        number, counted = number + text.count("\n", counted, position), position
        if position == len(text) - len(closing) and text.endswith(closing):
            return
        try:
            value, position = _DECODER.raw_decode(text, position)
        except _ERRORS as error:
            raise reading.error(getattr(error, "lineno", number), _cause(error)) from error
        yield number, value


def _unwrap(document: dict[str, Any], reading: Reading) -> list[Any] | None:
    """The records of `{"data": [...]}`, of an object of columns or of records by id. None for one record."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = [
        name
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict | list)
    ]
    # A wrapper may have a key such as "source" of its own, so the keys of its records count first.
    inner = [document[name][0] for name in lists if isinstance(document[name][0], dict)]
    wraps = any(columns.is_header(list(record), reading.options) for record in inner)
    if not wraps and columns.is_header(list(document), reading.options):
        return _transpose(document, reading)
    if len(lists) > 1:
        raise UserError(
            f"{reading.name} has several lists of records: {', '.join(map(repr, lists))}. "
            "Save each as a file of its own, such as train.json and test.json, and give their folder."
        )
    if lists:
        return list(document[lists[0]])
    by_id = len(document) > 1 and all(isinstance(value, dict) for value in document.values())
    return list(document.values()) if by_id else None


def _transpose(document: dict[str, Any], reading: Reading) -> list[Any] | None:
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        ids = dict.fromkeys(chain.from_iterable(values))
        return [{name: column.get(row) for name, column in document.items()} for row in ids]
    if not all(isinstance(value, list) for value in values):
        return None
    if len({len(value) for value in values}) > 1:
        sizes = ", ".join(f"{name!r} has {len(value):,}" for name, value in document.items())
        raise UserError(f"{reading.name}: the columns differ in length: {sizes}.")
    return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]


def read_records(lines: Sequence[str], reading: Reading) -> None:
    """Add the records of a file to `reading`: objects, or arrays that are the rows of a table."""
    rows = []
    layouts: dict[tuple[str, ...], Columns] = {}
    for number, record in records(lines, reading):
        try:
            if isinstance(record, dict):
                _add_object(number, flatten(record), layouts, reading)
            elif isinstance(record, list):
                _check_depth(record, 1)
                rows.append(Row(number, [as_text(value) for value in record]))
            else:
                raise BadRecord("expected an object, or an array of source and target.")
        except (BadRecord, ColumnError) as error:
            reading.reject(number, str(error))
    if rows and layouts:
        raise reading.error(rows[0].number, "this record is an array, and others are objects.")
    tables.read_table(rows, reading)


def _add_object(
    number: int, record: dict[str, Any], layouts: dict[tuple[str, ...], Columns], reading: Reading
) -> None:
    names = tuple(record)
    if names not in layouts:
        if not layouts:
            tables.note_split_column(names, number, reading)
        # A nested key goes by its last part, unless the user gave its whole path.
        given = columns.requested(reading.options).values()
        short = [name if name in given else name.rpartition(".")[2] for name in names]
        layouts[names] = columns.resolve(short, reading.options)
        _check_same_keys(layouts)
    source, target, category = (None if i is None else record[names[i]] for i in layouts[names])
    reading.add(number, as_text(source), as_text(target), as_text(category))


def _check_same_keys(layouts: dict[tuple[str, ...], Columns]) -> None:
    """A record that lacks `target` must not fall back on its `label`."""
    first, last = next(iter(layouts)), next(reversed(layouts))
    for expected, found in zip(layouts[first][:2], layouts[last][:2], strict=True):
        if columns.key(first[expected]) != columns.key(last[found]):
            del layouts[last]
            raise BadRecord(f"the key {first[expected]!r} of the first record is missing.")


def flatten(record: dict[str, Any]) -> dict[str, Any]:
    """An object with those directly inside it opened up: `translation.en`."""
    if all(type(value) is str for value in record.values()):
        return record
    _check_depth(record, 1)
    flat: dict[str, Any] = {}
    for name, value in record.items():
        opened = isinstance(value, dict) and value and not columns.is_usual(name, "source")
        if opened and (name == "translation" or not columns.is_usual(name, "target")):
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
        else:
            flat[name] = value
    return flat


def _check_depth(value: dict[str, Any] | list[Any], depth: int) -> None:
    if depth > MAX_NESTING:
        raise BadRecord(_TOO_DEEP)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            _check_depth(item, depth + 1)


def as_text(value: Any) -> str:
    """A string, a number or `true` as written, or a list of tokens. A missing value is empty."""
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        if sum(" " in token.strip() for token in value) > 1:
            raise BadRecord("expected one text or a list of tokens, and found a list of several texts.")
        value = " ".join(value)
    if isinstance(value, str):
        if ("\0" in value or not value.isascii()) and _UNWRITABLE.search(value):
            raise BadRecord("a text holds a NUL, or half of a surrogate pair.")
        return value
    if isinstance(value, dict | list):
        raise BadRecord("expected a text or a list of tokens, and found a nested value.")
    return "" if value is None else json.dumps(value)
