"""Reading any system's predictions, one per gold example."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.read_options import ReadOptions
from compozoo.data_pipelines.readers import columns, delimited, files, json_records, text
from compozoo.data_pipelines.readers.quoting import UnclosedQuote, quoted_rows
from compozoo.data_pipelines.readers.reading import Reading, quote
from compozoo.errors import UserError

_NAMES = "prediction predictions predicted pred preds hypothesis hyp generated generatedtext modeloutput"
_BYSTANDERS = ("", "id", "idx", "index", "score", "logprob", "probability", "confidence")


class Prediction(NamedTuple):
    number: int
    text: str
    source: str | None = None


def read_predictions(
    path: Path, gold: Sequence[Example], column: str | None = None, encoding: str | None = None
) -> list[str]:
    """Plain lines, or a table or JSON file with a column of predictions. An empty one is an abstention.

    If the file has the sources too, they must be the gold ones, in order.
    """
    layout = files.SUFFIXES.get(text.suffix(path))
    lines = text.read_lines(path, encoding, long_lines=layout in ("json", "jsonl"))
    reading = Reading(str(path), ReadOptions(target_column=column))
    if layout in ("json", "jsonl"):
        found = _from_json(lines, reading)
    else:
        table = _from_table(lines, layout, reading)
        found = _from_lines(lines, layout, len(gold), reading) if table is None else table
    if reading.bad_rows:
        raise reading.error(*reading.bad_rows[0])
    if len(found) != len(gold):
        raise UserError(
            f"{path} has {len(found):,} predictions for {len(gold):,} gold examples. It needs one for each, "
            "in order, with an empty line for an abstention."
        )
    for prediction, example in zip(found, gold, strict=True):
        if prediction.source is not None and text.clean(prediction.source) != text.clean(example.source):
            raise reading.error(
                prediction.number,
                f"the source is {quote(prediction.source)}, where the gold file has {quote(example.source)}. "
                "The two must be in the same order.",
            )
    return [text.clean(prediction.text) for prediction in found]


def _choose(names: Sequence[str], reading: Reading) -> tuple[int, int | None]:
    """The columns of the predictions and of the sources, if any. `output` does where it has no rival."""
    keys = [columns.key(name) for name in names]
    wanted = reading.options.target_column
    matches = [
        i for i, key in enumerate(keys) if key in ([columns.key(wanted)] if wanted else _NAMES.split())
    ]
    strangers = [
        name
        for name, key in zip(names, keys, strict=True)
        if key not in _BYSTANDERS and not any(columns.is_usual(name, role) for role in columns.USUAL_NAMES)
    ]
    if not matches and not wanted and not strangers:  # beside a stranger, `output` may be the gold one
        matches = [i for i, name in enumerate(names) if columns.is_usual(name, "target")]
    if len(matches) != 1:
        raise columns.ColumnError(
            f"cannot tell which of {', '.join(map(quote, names))} holds the predictions. "
            "Name it with --prediction-column."
        )
    sources = [i for i, name in enumerate(names) if i != matches[0] and columns.is_usual(name, "source")]
    return matches[0], sources[0] if len(sources) == 1 else None


def _from_json(lines: list[str], reading: Reading) -> list[Prediction]:
    found = []
    for number, record in json_records.records(lines, reading):
        try:
            source = None
            if isinstance(record, dict):
                values = list(record.values())
                column, source_column = _choose(list(record), reading)
                source = None if source_column is None else json_records.as_text(values[source_column])
                record = values[column]
            found.append(Prediction(number, json_records.as_text(record), source))
        except (columns.ColumnError, json_records.BadRecord) as error:
            raise reading.error(number, str(error)) from error
    return found


def _is_header(cells: Sequence[str], reading: Reading) -> bool:
    named = any(columns.key(cell) in _NAMES.split() for cell in cells)
    return len(cells) > 1 and (named or columns.is_header(cells, reading.options))


def _from_table(lines: list[str], layout: str | None, reading: Reading) -> list[Prediction] | None:
    """The predictions of a file with several columns, or None if it has only one."""
    top = [line for line in lines[: delimited.MAX_TITLE_ROWS] if line.strip()]
    delimiters = "\t,;" if layout else "\t"
    named = next((d for line in top for d in delimiters if _is_header(line.split(d), reading)), None)
    if not named and not (top and all("\t" in line.lstrip() for line in top)):
        return None
    rows = delimited.read_rows(lines, Reading(reading.name, ReadOptions(delimiter=named or "\t")), "\t")
    position = next((i for i, row in enumerate(rows) if named and _is_header(row.cells, reading)), None)
    column, source, width = 1, 0, 2
    try:
        if position is not None:
            (column, source), width = _choose(rows[position].cells, reading), len(rows[position].cells)  # type: ignore[assignment]
            rows = rows[position + 1 :]
    except columns.ColumnError as error:
        raise reading.error(rows[position or 0].number, str(error)) from error
    found = []
    for number, cells, _ in rows:
        if any(map(str.strip, cells[width:])):
            raise reading.error(
                number, f"expected {width} columns. Name them in a header: source, prediction."
            )
        cells = cells + [""] * width
        found.append(Prediction(number, cells[column], None if source is None else cells[source]))
    return found


def _from_lines(lines: list[str], layout: str | None, expected: int, reading: Reading) -> list[Prediction]:
    found = [Prediction(number, line) for number, line in enumerate(lines, 1)]
    pairs = [(row, files.split_scan_line(row.text)) for row in found if row.text.strip()]
    if pairs and all(parts for _, parts in pairs):
        return [Prediction(row.number, parts[1], parts[0]) for row, parts in pairs if parts]
    if layout == "csv":
        found = [_from_csv_line(row, reading) for row in found]
    names = [*_NAMES.split(), columns.key(reading.options.target_column or "prediction")]
    if len(found) > expected and columns.key(found[0].text) in names:
        found.pop(0)
    while len(found) > expected and not found[-1].text.strip():
        found.pop()
    return found


def _from_csv_line(line: Prediction, reading: Reading) -> Prediction:
    """One cell, or a source and a prediction."""
    try:
        cells = next((row.cells for row in quoted_rows([line.text], ",")), [""])
    except UnclosedQuote as error:
        raise reading.error(line.number, "a quote opens a cell and is never closed.") from error
    if len(cells) > 2:
        raise reading.error(line.number, "expected a header that names the columns: source, prediction.")
    return Prediction(line.number, cells[-1], cells[0] if len(cells) == 2 else None)
