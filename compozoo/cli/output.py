"""Results on standard output: aligned tables for people, and UTF-8 whatever the locale."""

import io
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from compozoo.messages import printable


def print_lines(lines: Iterable[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()


def print_json(content: Any) -> None:
    print_lines([json.dumps(content, indent=1)])


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([label.ljust(widths[0]), *map(str.rjust, values, widths[1:])]).rstrip()
        for label, *values in cells
    ]
