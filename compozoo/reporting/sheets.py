"""A table of plain text, written for a terminal, Markdown or LaTeX. Whatever a cell holds stays text."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from compozoo.messages import printable

_LATEX = {
    **{letter: "\\" + letter for letter in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as arguments of the line break
    "*": "{*}",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "≠": r"$\neq$",
    "†": r"\dag{}",
}
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, str]], notes: Sequence[str] = ()) -> Self:
        """From rows of cells by heading. A column that is empty throughout is left out."""
        names = dict.fromkeys(name for row in rows for name in row)
        header = [name for name in names if any(row.get(name) for row in rows)]
        return cls(header, [[row.get(name, "") for name in header] for row in rows], notes)

    def holds_numbers(self, column: int) -> bool:
        return column > 0 and all(re.match(r"$|[-+]?\d", row[column]) for row in self.rows)


def markdown_text(text: str) -> str:
    text = re.sub(r"&(?=#?\w+;)", "&amp;", printable(text)).replace("<", "&lt;").replace(">", "&gt;")
    return _MARKDOWN.sub(r"\\\g<0>", text)


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in printable(text))


def markdown(sheet: Sheet) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = "|".join("--:" if sheet.holds_numbers(column) else "---" for column in range(len(sheet.header)))
    table = "\n".join([line(sheet.header), f"|{rule}|", *map(line, sheet.rows)])
    notes = [f"- {markdown_text(note)}" for note in sheet.notes]
    below = notes[0][2:] if len(notes) == 1 else "\n".join(notes)
    return f"{table}\n\n{below}".strip() + "\n"


def latex(sheet: Sheet) -> str:
    """A `table` for the booktabs and adjustbox packages, shrunk if it is wider than the page."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    alignment = "".join("r" if sheet.holds_numbers(column) else "l" for column in range(len(sheet.header)))
    lines = [
        r"\begin{table}\centering",
        r"\adjustbox{max width=\linewidth}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(sheet.header),
        r"\midrule",
        *map(line, sheet.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\caption{{{latex_text(' '.join(sheet.notes))}}}"] if sheet.notes else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def terminal(sheet: Sheet) -> str:
    """Aligned columns. No cell is wrapped or cut, however narrow the window."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(sheet.header):
        table.add_column(Text(printable(name)), justify="right" if sheet.holds_numbers(column) else "left")
    for row in sheet.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(file=(text := io.StringIO()), width=100_000, color_system=None).print(table)
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    return "\n".join([*lines, "", *map(printable, sheet.notes)]).rstrip() + "\n"
