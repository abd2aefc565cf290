"""A filled table for readers: an overview shaped like the paper's, and the sheets that go below it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from compozoo.experiments import summaries
from compozoo.experiments.baselines import Contrasts
from compozoo.experiments.cells import TOLERANCE, FilledTable, Result
from compozoo.experiments.spec import Figure
from compozoo.reporting.differences import difference_cells, difference_notes
from compozoo.runs.record import without_folders
from compozoo.sheets import Sheet

VERDICTS = {True: "yes", False: "no", None: ""}
_MARKS = {True: " ≈", False: " ≠", None: ""}


class Entry(NamedTuple):
    """A cell of the overview, with its score as printed."""

    text: str = ""
    score: float | None = None


class _Line(NamedTuple):
    label: str
    whose: str
    entries: Sequence[Entry]


def published_entry(figure: Figure | None) -> Entry:
    if figure is None:
        return Entry()
    statistic = " (median)" if figure.statistic == "median" else ""
    return Entry(f"{figure}{statistic}†" if figure.unverified else f"{figure}{statistic}", figure.value)


def our_entry(result: Result) -> Entry:
    if not result.scores.n:
        return Entry()
    text = f"{result.scores} ({result.scores.n}){_MARKS[result.agrees]}"
    return Entry(text, float(summaries.percent(result.scores.mean)))


def _knowledge_by_row(table: FilledTable) -> dict[str, str]:
    """For each row that uses extra knowledge: the published method's, or else that of our runs."""
    found = {}
    for name, group in groupby(table.results, lambda result: result.cell.row):
        results = list(group)
        informed = [record for result in results for record in result.records if record.extra_knowledge]
        if declared := results[0].cell.row_spec.extra_knowledge:
            found[name] = declared
        elif informed:
            found[name] = summaries.knowledge_text(informed)
    return found


def _columns(table: FilledTable) -> list[str]:
    return list(dict.fromkeys(cell.column for cell in table.plan.cells))


def _lines(table: FilledTable) -> Iterator[_Line]:
    """A model has a line of published figures, a line of ours, or both."""
    knowledge = _knowledge_by_row(table)
    for name, group in groupby(table.results, lambda result: result.cell.row):
        by_column = {result.cell.column: result for result in group}
        results = [by_column.get(column) for column in _columns(table)]
        label = f"{name}*" if name in knowledge else name
        ours = [our_entry(result) if result else Entry() for result in results]
        theirs = [published_entry(result.cell.published if result else None) for result in results]
        if not any(entry.text for entry in theirs):
            yield _Line(label, "ours", ours)
            continue
        yield _Line(label, "published", theirs)
        if any(entry.text for entry in ours):
            yield _Line("", "ours", ours)


def _has_published(table: FilledTable) -> bool:
    return any(result.cell.published for result in table.results)


def overview(table: FilledTable) -> Sheet:
    header = ["Model", "", *_columns(table)]
    rows = [[line.label, line.whose, *(entry.text for entry in line.entries)] for line in _lines(table)]
    if not _has_published(table):
        # Every figure is ours, so no column needs to say whose it is.
        header, *rows = ([label, *cells] for label, _whose, *cells in [header, *rows])
    return Sheet(header, rows, list(_notes(table)))


def best_cells(table: FilledTable) -> set[tuple[int, int]]:
    """The overview's best score in each column, among ours and among the published, by row and column.

    Scores that print alike are tied, and one without a rival is not marked.
    """
    rivals: dict[tuple[str, int], dict[int, float]] = defaultdict(dict)
    for row, line in enumerate(_lines(table)):
        for column, entry in enumerate(line.entries, 2 if _has_published(table) else 1):
            if entry.score is not None:
                rivals[line.whose, column][row] = entry.score
    return {
        (row, column)
        for (_whose, column), scores in rivals.items()
        for row, score in scores.items()
        if len(scores) > 1 and score == max(scores.values())
    }


def _notes(table: FilledTable) -> Iterator[str]:
    spec, cells = table.plan.spec.table, [result.cell for result in table.results]
    if spec.source:
        yield f"Published figures: {spec.source.rstrip('.')}."
    yield from spec.notes
    if any(result.scores.n for result in table.results):
        yield (
            f"Ours: {table.plan.tier} tier, in percent, as mean ± sample standard deviation "
            "(number of seeds). An empty cell was not run."
        )
    if any(result.agrees is not None for result in table.results):
        yield (
            "≈ agrees with the published figure within the two spreads; ≠ does not. "
            f"A figure without a spread is given {TOLERANCE} points."
        )
    if any(cell.published and cell.published.unverified for cell in cells):
        yield "† Unverified: not checked against the paper."
    splits = {cell.column: cell.column_spec.split for cell in cells if cell.column_spec.split}
    yield from (f"{column} is scored on {split}." for column, split in splits.items())
    if given := [f"{name}: {knowledge}" for name, knowledge in _knowledge_by_row(table).items()]:
        yield f"* Uses extra knowledge. {'; '.join(given)}."
    for (row, column), choice in table.choices.items():
        outcome = f"{choice.winner} was chosen on dev" if choice.winner else "no point is scored on dev yet"
        yield f"{row}, {column}: {outcome}."
    rows = {cell.row: cell.row_spec for cell in cells}
    yield from (f"{name}: {row.note}" for name, row in rows.items() if row.note)
    yield from (f"{c.row}, {c.column}: {c.published.note}" for c in cells if c.published and c.published.note)
    yield from table.remarks


def differences(contrasts: Contrasts) -> Sheet | None:
    rows = [
        {"Model": row, "Column": column, **difference_cells(found)}
        for (row, column), found in contrasts.differences.items()
    ]
    if not rows:
        return None
    notes = [f"Each model minus {contrasts.baseline}, in points."]
    return Sheet.of(rows, notes + difference_notes(list(contrasts.differences.values())))


def dev_scores(table: FilledTable) -> Sheet | None:
    rows = [
        {
            "Model": row,
            "Column": column,
            "Settings": point,
            "Dev": f"{scores} ({scores.n})" if scores.n else "",
            "Choice": choice.verdict(point),
        }
        for (row, column), choice in table.choices.items()
        for point, scores in choice.dev.items()
    ]
    return Sheet.of(rows, ["Test is shown for the chosen settings alone."]) if rows else None


def with_parts(table: FilledTable) -> Iterator[Result]:
    """Each cell, and after a mean over several data sets each of those."""
    for result in table.results:
        yield result
        for part in result.parts if len(result.parts) > 1 else ():
            column = f"{result.cell.column}: {without_folders(part.experiment.data)}"
            yield Result(result.cell._replace(column=column, published=None), [part], part.scores, None)


def recipes_text(result: Result) -> str:
    return ", ".join(dict.fromkeys(part.experiment.name for part in result.parts))


def details(table: FilledTable) -> Sheet | None:
    results = [result for result in with_parts(table) if result.scores.n]
    rows = [
        {
            "Model": result.cell.row,
            "Column": result.cell.column,
            "Recipe": recipes_text(result),
            "n": str(result.scores.n),
            "Per seed": result.scores.each_text(),
            "Median": result.scores.median_text(),
            "Agrees": VERDICTS[result.agrees],
            "Extra knowledge": summaries.knowledge_text(result.records),
            "Wall / CPU time": summaries.cost_text(result.records),
        }
        for result in results
    ]
    records = [record for result in results for record in result.records]
    return Sheet.of(rows, [summaries.processor_note(records)]) if rows else None
