"""Cutting lines into cells, with or without a spreadsheet's double quotes.

The standard `csv` module does not say which cells were quoted, and that is how a spreadsheet's TSV is
told from a literal one.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAX_ROW_LINES = 1000
_QUOTED = re.compile(r' *+"((?:[^"]++|"")*+)" *+')
_UNCLOSED = re.compile(r' *+"(?:[^"]++|"")*+\Z')


class Row(NamedTuple):
    """A row that starts on line `number`. Bit i of `quoted` is set if cell i was wrapped in quotes."""

    number: int
    cells: list[str]
    quoted: int = 0


class UnclosedQuote(ValueError):
    """Raised with the number of the line on which the row starts."""


def literal_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """Rows in which quotes are text. Blank rows are left out."""
    blank = delimiter + " \t"
    return [
        Row(number, line.split(delimiter))
        for number, line in enumerate(lines, 1)
        if line.strip(blank) and not line.isspace()
    ]


def quoted_rows(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    """Rows in which a cell wrapped in quotes may hold delimiters, line ends and doubled quotes."""
    numbered = enumerate(lines, 1)
    for number, text in numbered:
        row = _cut(number, text, delimiter)
        while row is None:
            last, line = next(numbered, (None, ""))
            if last is None or last - number > MAX_ROW_LINES:
                raise UnclosedQuote(number)
            text += "\n" + line
            row = _cut(number, text, delimiter) if '"' in line else None
        if any(map(str.strip, row.cells)):
            yield row


def _cut(number: int, text: str, delimiter: str) -> Row | None:
    """A row, or None if its last cell goes on in the next line."""
    if '"' not in text:
        return Row(number, text.split(delimiter))
    cells: list[str] = []
    quoted = start = 0
    while start <= len(text):
        match = _QUOTED.match(text, start)
        if match and (match.end() == len(text) or text.startswith(delimiter, match.end())):
            quoted |= 1 << len(cells)
            cells.append(match[1].replace('""', '"'))
            end = match.end()
        elif _UNCLOSED.match(text, start):
            return None
        elif match and "\n" in match[1]:
            raise UnclosedQuote(number)
        else:
            end = found if (found := text.find(delimiter, start)) >= 0 else len(text)
            cells.append(text[start:end])
        start = end + len(delimiter)
    return Row(number, cells, quoted)
