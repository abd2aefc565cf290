"""From the lines of a TSV or CSV file to rows: which delimiter it has, and what its quotes mean."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from compozoo.data_pipelines.readers import columns
from compozoo.data_pipelines.readers.quoting import Row, UnclosedQuote, literal_rows, quoted_rows
from compozoo.data_pipelines.readers.reading import Reading, quote
from compozoo.errors import UserError

DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|||": "triple bar", "|": "bar"}
MAX_TITLE_ROWS = 30


def read_rows(lines: list[str], reading: Reading, usual: str) -> list[Row]:
    """The rows that are not blank. `usual` is the delimiter that the file's suffix suggests."""
    delimiter = _declared_delimiter(lines, reading) or _find_delimiter(lines, reading, usual)
    quotes = reading.options.quotes
    if quotes == "literal" or not any('"' in line for line in lines):
        return literal_rows(lines, delimiter)
    if quotes == "auto" and delimiter == "\t":
        return _spreadsheet_rows(lines, reading) or literal_rows(lines, delimiter)
    try:
        rows = list(quoted_rows(lines, delimiter))
    except UnclosedQuote as error:
        cause = "a quote opens a cell and is never closed. If quotes are text, use --quotes literal."
        raise reading.error(error.args[0], cause) from error
    if quotes == "auto":
        _check_joined_lines(rows, lines, delimiter, reading)
    return rows


def _declared_delimiter(lines: list[str], reading: Reading) -> str | None:
    """The delimiter of the option, or of Excel's first line `sep=;`."""
    declared = None
    if lines and (match := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE)):
        declared, lines[0] = match[1], ""
    names = {name: delimiter for delimiter, name in DELIMITERS.items()} | {"\\t": "\t"}
    option = reading.options.delimiter
    if option is not None and (not option or '"' in option):
        raise UserError(f"{option!r} cannot be a delimiter.")
    return names.get(option, option) if option else declared


def _find_delimiter(lines: Sequence[str], reading: Reading, usual: str) -> str:
    samples = {delimiter: _sample(lines[:2000], delimiter) for delimiter in DELIMITERS}
    if reading.options.header is not False:
        for delimiter, rows in samples.items():
            if any(_is_wide_header(row, reading) for row in rows[: MAX_TITLE_ROWS + 1]):
                return delimiter
    fits = {delimiter: _regularity(rows) for delimiter, rows in samples.items()}
    if fits["\t"] > (0 if usual == "\t" else 0.5) or max(fits.values()) < 0.5:
        return "\t" if fits["\t"] > 0 else usual
    best = [delimiter for delimiter, fit in fits.items() if fit == max(fits.values())]
    if best[-2:] == ["|||", "|"]:
        best.pop()
    # A delimiter that sets off quoted cells is the one that the writer meant.
    best = [delimiter for delimiter in best if any(row.quoted for row in samples[delimiter])] or best
    first = samples[best[0]][0].number
    if len(best) > 1:
        names = " or ".join(f"{DELIMITERS[delimiter]}s" for delimiter in best)
        raise reading.error(first, f"the columns could be separated by {names}. Choose with --delimiter.")
    if usual == "\t":
        if fits[best[0]] < 1:
            return usual
        reading.note(first, f"there are no tabs, so the columns were cut at each {DELIMITERS[best[0]]}.")
    return best[0]


def _is_wide_header(row: Row, reading: Reading) -> bool:
    return len(row.cells) > 1 and columns.is_header(row.cells, reading.options)


def _sample(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(quoted_rows(lines, delimiter))
    except UnclosedQuote as error:
        rows += [row for row in literal_rows(lines, delimiter) if row.number >= error.args[0]]
    return rows


def _regularity(rows: Sequence[Row]) -> float:
    """The share of rows that have the commonest number of columns, one column not counting."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.values()) / len(rows) if widths else 0


def _joined(rows: Sequence[Row]) -> Iterator[tuple[Row, int]]:
    """The rows that run over several lines, with the number of lines."""
    for row in rows:
        if row.quoted and (breaks := sum(cell.count("\n") for cell in row.cells)):
            yield row, breaks + 1


def _check_joined_lines(rows: Sequence[Row], lines: Sequence[str], delimiter: str, reading: Reading) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    joined = list(_joined(rows))
    for row, count in joined:
        parts = [line for line in lines[row.number - 1 : row.number - 1 + count] if line.strip()]
        if all(line.count(delimiter) == len(row.cells) - 1 for line in parts):
            raise reading.error(
                row.number,
                f"quotes join {count} lines that each look like a row. Use --quotes spreadsheet if they "
                "are one row, or --quotes literal if the quotes are text.",
            )
    if joined:
        row, count = joined[0]
        reading.note(row.number, f"a quoted cell joins {count} lines (rows like this: {len(joined):,}).")


def _spreadsheet_rows(lines: Sequence[str], reading: Reading) -> list[Row] | None:
    """The rows of a tab-separated file whose quotes only a spreadsheet would have written, else None.

    A spreadsheet wraps every cell that holds a quote, a tab or a line end, and Excel those with a comma
    too. Other programs wrap all text. None leaves a bare quote in a cell, or wraps plain cells at random.
    """
    rows = []
    try:
        for row in quoted_rows(lines, "\t"):
            if any('"' in cell for cell in _cells(row, quoted=False)):
                return None
            rows.append(row)
    except UnclosedQuote:
        return None
    first = next((row for row in rows if row.quoted), None)
    if first is None:
        return rows
    if any(_joined(rows)) and _regularity(literal_rows(lines, "\t")) == 1:
        return None
    wrapped = [cell for row in rows if row.quoted for cell in _cells(row, quoted=True)]
    if any('"' in cell or "\t" in cell or "\n" in cell for cell in wrapped):
        _check_joined_lines(rows, lines, "\t", reading)
        return rows
    if _is_wide_header(first, reading) or not any(re.search(r"[^\d\s.+-]", cell) for cell in _bare(rows)):
        return rows
    shown = quote(f'"{wrapped[0]}"')
    if all("," in cell or ";" in cell or cell != cell.strip() for cell in wrapped) and not any(
        "," in cell for cell in _bare(rows)
    ):
        reading.note(
            first.number, f"the quotes of {shown} were taken for Excel's. --quotes literal keeps them."
        )
        return rows
    reading.note(first.number, f"the quotes of {shown} were kept as text. --quotes spreadsheet removes them.")
    return None


def _cells(row: Row, quoted: bool) -> list[str]:
    return [cell for column, cell in enumerate(row.cells) if row.quoted >> column & 1 == quoted]


def _bare(rows: Sequence[Row]) -> Iterator[str]:
    """The cells without quotes, but for those of a header."""
    skip = all(any(columns.is_usual(cell, role) for cell in rows[0].cells) for role in ("source", "target"))
    return (cell for row in rows[skip:] for cell in _cells(row, quoted=False))
