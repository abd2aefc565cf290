"""From the rows of a table to examples: finding the header, and holding every row to its shape."""

import re
from collections import Counter
from collections.abc import Sequence

from compozoo.data_pipelines.readers import columns
from compozoo.data_pipelines.readers.columns import ColumnError, Columns
from compozoo.data_pipelines.readers.delimited import MAX_TITLE_ROWS
from compozoo.data_pipelines.readers.quoting import Row
from compozoo.data_pipelines.readers.reading import Reading, quote

_NAME = re.compile(r"\s*(?:[^\W\d][\w.-]*(?: [\w.()-]+){0,2})?\s*")


def read_table(rows: Sequence[Row], reading: Reading) -> None:
    """Add a table's rows to `reading`."""
    if not rows:
        return
    position = _find_header(rows, reading)
    first = rows[position or 0]
    try:
        if position is None:
            chosen, width = _unnamed_columns(rows, reading)
        else:
            chosen, width = columns.resolve(first.cells, reading.options, by_position=True), _width(first)
    except ColumnError as error:
        raise reading.error(first.number, str(error)) from error
    if position is None:
        _add_rows(rows, chosen, width, None, reading)
        _note_unknown_header(first, reading)
    else:
        note_split_column(first.cells, first.number, reading)
        if reading.options.header is None and columns.key(first.cells[chosen.source]) in ("x", "in"):
            reading.note(first.number, "taken for column names. If it is an example, use --no-header.")
        _add_rows(rows[position + 1 :], chosen, width, first, reading)


def note_split_column(names: Sequence[str], number: int, reading: Reading) -> None:
    if "split" in map(columns.key, names) and "split" not in columns.requested(reading.options).values():
        reading.note(number, "the column 'split' is not used. To keep your splits, give each its own file.")


def _width(row: Row) -> int:
    """The number of cells, without the empty ones that spreadsheets add at the end."""
    width = len(row.cells)
    while width and not row.cells[width - 1].strip():
        width -= 1
    return width


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _find_header(rows: Sequence[Row], reading: Reading) -> int | None:
    """The position of the row of column names, if there is one."""
    options = reading.options
    if options.header is False:
        return None
    top = rows[: MAX_TITLE_ROWS + 1]
    position = next((i for i, row in enumerate(top) if columns.is_header(row.cells, options)), None)
    if position is None:
        named = any(not name.isdecimal() for name in columns.requested(options).values())
        position = next((i for i, row in enumerate(top) if _filled(row) > 1), 0)
        if not (options.header or named):
            _refuse_half_known_header(top[position], reading)
            return None
    if position:
        _skip_title(top[:position], top[position], reading)
    return position


def _refuse_half_known_header(row: Row, reading: Reading) -> None:
    known = [cell for cell in row.cells if any(columns.is_usual(cell, role) for role in ("source", "target"))]
    # Short names, and a word that maps to itself, are likelier to be data.
    known = [cell for cell in known if len(columns.key(cell)) > 2]
    distinct = len({columns.key(cell) for cell in row.cells}) > 1
    if known and distinct and all(map(_NAME.fullmatch, row.cells)):
        raise reading.error(
            row.number,
            f"{', '.join(map(quote, row.cells))} may be column names or an example. Use --header, "
            "--source-column and --target-column, or --no-header.",
        )


def _skip_title(title: Sequence[Row], header: Row, reading: Reading) -> None:
    set_apart = header.number > title[-1].number + 1
    like_examples = [row for row in title if _filled(row) >= _filled(header) and row.cells[0][:1] != "#"]
    if like_examples and not (set_apart or reading.options.header):
        raise reading.error(
            header.number,
            "this looks like a header, but the rows above it look like examples. Use --header to skip "
            "those rows, or --no-header to read every row as an example.",
        )
    text = " ".join(" ".join(title[0].cells).split())
    more = f" and {len(title) - 1} more rows" if len(title) > 1 else ""
    reading.note(title[0].number, f"skipped {quote(text)}{more}, as a title above the header.")


def _unnamed_columns(rows: Sequence[Row], reading: Reading) -> tuple[Columns, int]:
    """Without a header the columns are source, target and perhaps category, unless the user numbers them."""
    sizes = Counter(len(row.cells) for row in rows)
    widths = Counter(map(_width, rows))
    # Where every row has the same cells, an empty one at the end is a value left out.
    width = max(2, max(widths) if len(sizes) == 1 else max(widths, key=lambda w: (w > 1, widths[w], -w)))
    used = [i for i in range(width) if any(row.cells[i].strip() for row in rows if len(row.cells) == width)]
    used = used if len(used) > 1 else list(range(width))
    given = columns.requested(reading.options)
    if given:
        names = [str(i + 1) if i in used else "" for i in range(width)]
        return columns.resolve(names, reading.options, by_position=True), width
    flags = "Number them with --source-column and --target-column, or add a header."
    if len(used) > 3:
        raise ColumnError(f"there are {len(used)} columns and no usual column names. {flags}")
    firsts = [row.cells[used[0]].strip() for row in rows[1:] if len(row.cells) == width]
    if len(used) == 3 and firsts and _are_ids(firsts):
        raise ColumnError(f"the first of three columns may hold ids or sources. {flags}")
    return Columns(*used), width


def _are_ids(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[A-Za-z_-]*\d+", cell) for cell in cells) and len(set(cells)) == len(cells)


def _add_rows(rows: Sequence[Row], chosen: Columns, width: int, header: Row | None, reading: Reading) -> None:
    source, target, category = chosen
    needed = max(source, target, category or 0) + 1
    for row in rows:
        number, cells, _ = row
        if len(cells) < needed or (len(cells) > width and _width(row) > width):
            reading.reject(number, _wrong_width(row, width))
        elif header and cells == header.cells and reading.options.header is None:
            reading.note(number, "skipped a repeat of the header.")
        else:
            reading.add(number, cells[source], cells[target], "" if category is None else cells[category])


def _wrong_width(row: Row, width: int) -> str:
    if len(row.cells) == 1:
        return f"no tab or other delimiter separates source and target in {quote(row.cells[0])}."
    cause = f"expected {width} columns, found {_width(row)}."
    return cause + " A text that holds the delimiter needs double quotes." * (len(row.cells) > width)


def _note_unknown_header(first: Row, reading: Reading) -> None:
    """Say so if a first row that was read as an example is unlike all the others."""
    if reading.options.header is False or len(reading.examples) < 3 or reading.bad_rows:
        return
    if not all(map(_NAME.fullmatch, first.cells)):
        return
    head, *others = reading.examples
    words = set(f"{head.source} {head.target}".split())
    if all(words.isdisjoint(f"{row.source} {row.target}".split()) for row in others[:10_000]):
        shown = f"{quote(head.source)}, {quote(head.target)}"
        reading.note(
            first.number, f"{shown} was read as an example. If these are column names, use --header."
        )
