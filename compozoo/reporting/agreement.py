"""Every cell of the shipped tables that was run with the published hyperparameters, in one sheet."""

from pathlib import Path

from compozoo.config.recipes import table_files
from compozoo.experiments import summaries
from compozoo.experiments.cells import TOLERANCE, Result, fill_cells
from compozoo.experiments.plan import plan_table
from compozoo.experiments.protocol import departures
from compozoo.experiments.spec import load_spec
from compozoo.reporting.table_sheets import our_entry, published_entry
from compozoo.sheets import Sheet


def _is_unverified(result: Result) -> bool:
    return bool(result.cell.published and result.cell.published.unverified)


def _paper_cells(store: Path) -> list[tuple[str, Result]]:
    """Each cell with its table's name. A score that two tables show counts once, beside a checked figure."""
    found = [
        (name, result)
        for name in sorted(table_files())
        for result in fill_cells(plan_table(load_spec(name), "paper", store)).results
        if result.scores.n and result.cell.published and not any(map(departures, result.records))
    ]
    distinct: dict[tuple, tuple[str, Result]] = {}
    for name, result in sorted(found, key=lambda pair: _is_unverified(pair[1])):
        column = result.cell.column_spec.model_dump_json()
        distinct.setdefault((result.cell.experiments, column), (name, result))
    return list(distinct.values())


def _tally(results: list[Result]) -> str:
    judged = [result.agrees for result in results if result.agrees is not None]
    return f"{sum(judged)} of {len(judged)}"


def agreement_sheet(store: Path) -> Sheet:
    cells = _paper_cells(store)
    rows = [
        [
            name,
            result.cell.row,
            result.cell.column,
            published_entry(result.cell.published).text,
            our_entry(result).text,
            summaries.duration(summaries.mean_seconds(result.records)[1]),
        ]
        for name, result in cells
    ]
    checked = [result for _, result in cells if not _is_unverified(result)]
    unverified = [result for _, result in cells if _is_unverified(result)]
    notes = [
        f"Of the cells with three seeds or more, {_tally(checked)} agree with a checked figure, and "
        f"{_tally(unverified)} with an unverified one (†).",
        "Ours is in percent, as mean ± sample standard deviation (number of seeds). ≈ agrees within the two "
        f"spreads, and ≠ does not. A figure without a spread is given {TOLERANCE} points.",
    ]
    return Sheet(["Table", "Model", "Column", "Published", "Ours", "CPU time per run"], rows, notes)
