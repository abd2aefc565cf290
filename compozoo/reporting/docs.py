"""Fill the tables in README.md and docs/ from the records under results/runs/.

python -m compozoo.reporting.docs [FILE ...]    rewrite the blocks
python -m compozoo.reporting.docs --check       fail if any block differs
python -m compozoo.reporting.docs --add RUN     copy a run's record into results/runs/ first

A block lies between two comments, such as `<!-- results: OPTIONS -->` and `<!-- /results -->`:

    results: recipe=GLOBS data=GLOBS    a row per recipe and data set, with any `columns=` and `categories=`
    table: NAME tier=paper only=cgps    ours beside a paper's figures
    agreement:                          every cell that was run with the published hyperparameters
    speed:  or  benchmark: NAME         the records under results/benchmarks/
    settings:                           every key of a recipe, from the config classes
"""

import logging
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from compozoo import sheets
from compozoo.errors import CompozooError, UserError, unknown
from compozoo.experiments.cells import fill_cells
from compozoo.experiments.plan import plan_table
from compozoo.experiments.records import Record, check_reported, find_records, keep_records
from compozoo.experiments.spec import load_spec
from compozoo.files import write_text
from compozoo.messages import show_messages
from compozoo.reporting import overview
from compozoo.reporting.agreement import agreement_sheet
from compozoo.reporting.measurements import measurement_sheet
from compozoo.reporting.results import DEFAULT_COLUMNS, results_sheet, select
from compozoo.reporting.settings import settings_reference
from compozoo.reporting.speed import speed_sheet, speed_summary
from compozoo.reporting.tables import ResultsTable

logger = logging.getLogger("compozoo.reporting.docs")

STORE = Path("results/runs")
SPEED = Path("benchmarks/speed")
NOTHING_RECORDED = "No run is recorded.\n"
# Code comes first, so that a marker shown as an example is passed over.
_PARTS = re.compile(
    r"^ *(?P<fence>`{3,}|~{3,}).*?^ *(?P=fence)|`[^`\n]+`"
    r"|(?P<opening><!-- *(?P<kind>results|table|agreement|speed|benchmark|settings):(?P<options>[^>]*?)-->)"
    r"(?:(?:(?!<!--).)*(?P<closing><!-- */(?P=kind) *-->))?",
    re.MULTILINE | re.DOTALL,
)


def _options(words: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    options = {key: value for key, _, value in (word.partition("=") for word in words)}
    if strays := [key for key in options if key not in known]:
        raise unknown("option", strays[0], known)
    return options


def _results_block(words: Sequence[str], records: Sequence[Record]) -> str:
    options = _options(words, ("recipe", "data", "columns", "categories"))
    groups = select(records, options.get("recipe", "*"), options.get("data", "*"))
    if not groups:
        logger.warning("No record matches %s.", " ".join(words))
        return NOTHING_RECORDED
    columns, categories = (re.findall(r"[^,]+", options.get(key, "")) for key in ("columns", "categories"))
    return sheets.markdown(results_sheet(groups, columns or DEFAULT_COLUMNS, categories))


def _table_block(words: Sequence[str], store: Path) -> str:
    options = _options(words[1:], ("tier", "only"))
    plan = plan_table(load_spec(words[0] if words else ""), options.get("tier", "desk"), store)
    table = fill_cells(plan.only([options["only"]] if "only" in options else []))
    # The seeds and times are left to the leaderboard and to each method's page.
    return sheets.markdown(ResultsTable(table).sheets()[0])


def filled(page: Path, store: Path, records: Sequence[Record]) -> str:
    """The text of `page`, with every block made afresh."""
    text = _read(page)

    def fill(part: re.Match[str]) -> str:
        if not part["opening"]:
            return part[0]
        try:
            if not part["closing"]:
                raise UserError(f"the block is not closed by <!-- /{part['kind']} -->.")
            words = part["options"].split()
            if part["kind"] == "speed":
                sheet = speed_summary if words == ["brief"] else speed_sheet
                body = sheets.markdown(sheet(store.parent / SPEED))
            elif part["kind"] == "benchmark":
                body = sheets.markdown(measurement_sheet(store.parent / SPEED.parent, "".join(words)))
            elif part["kind"] == "settings":
                body = settings_reference()
            elif part["kind"] == "agreement":
                body = sheets.markdown(agreement_sheet(store))
            elif part["kind"] == "table":
                body = _table_block(words, store)
            else:
                body = _results_block(words, records)
        except UserError as error:
            line = text.count("\n", 0, part.start()) + 1
            raise UserError(f"{page}, line {line}: {error}") from error
        return f"{part['opening']}\n{body}{part['closing']}"

    return _PARTS.sub(fill, text)


def _read(page: Path) -> str:
    try:
        return page.read_text(encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot read {page}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{page} is not UTF-8.") from error


def outdated(root: Path, pages: Sequence[Path] = ()) -> dict[Path, str]:
    """The new text of each page or figure that differs from the records. By default, of all."""
    records = find_records(root / STORE)
    check_reported(records)
    pages = pages or [*root.glob("README.md"), *sorted(root.glob("docs/**/*.md"))]
    if not pages:
        raise UserError(f"{root.resolve()} has no README.md or docs/. Run this in the repository's root.")
    texts = {page: filled(page, root / STORE, records) for page in pages}
    changes = {page: text for page, text in texts.items() if text != _read(page)}
    if any(f"]({overview.FILE})" in text for text in texts.values()):
        changes |= overview.outdated(root, records)
    return changes


def command(
    pages: Annotated[list[Path] | None, typer.Argument(help="Default: README.md and docs/.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; fail if a block differs.")] = False,
    add: Annotated[
        list[Path] | None, typer.Option(metavar="RUN|DIR", help="Copy these runs' records in first.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let --add overwrite records.")] = False,
) -> None:
    """Fill the tables in README.md and docs/ from the records under results/runs/."""
    if check and add:
        raise UserError("--check changes nothing, so it cannot be combined with --add.")
    found = {place: find_records(place) for place in add or []}
    if empty := [place for place in found if not found[place]]:
        raise UserError(f"There is no finished run in {empty[0]}.")
    for path in keep_records([record for some in found.values() for record in some], STORE, replace=replace):
        print(f"recorded {path}")
    changes = outdated(Path(), pages or ())
    if check and changes:
        names = ", ".join(map(str, changes))
        raise CompozooError(f"Not as in {STORE}: {names}. Run `python -m compozoo.reporting.docs`.")
    for page, text in changes.items():
        write_text(page, text)
        print(f"updated {page}")


def main(arguments: Sequence[str] | None = None) -> None:
    show_messages()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(command)
    try:
        app(args=arguments, prog_name="python -m compozoo.reporting.docs")
    except CompozooError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
