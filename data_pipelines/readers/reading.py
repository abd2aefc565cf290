"""The state of reading one file: its examples so far, and what the user should be told about it."""

import logging
from dataclasses import dataclass, field

from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.read_options import ReadOptions
from compozoo.data_pipelines.readers.text import MAX_LINE, clean
from compozoo.errors import UserError

logger = logging.getLogger(__name__)


@dataclass
class Reading:
    """Every row ends as an example, a counted bad row or a note, so that none is lost in silence."""

    name: str
    options: ReadOptions
    unit: str = "line"
    examples: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bad_rows: list[tuple[int, str]] = field(default_factory=list)

    def error(self, number: int, cause: str) -> UserError:
        return UserError(f"{self.name}, {self.unit} {number}: {cause}")

    def note(self, number: int, remark: str) -> None:
        self.notes.append(f"{self.name}, {self.unit} {number}: {remark}")

    def reject(self, number: int, cause: str) -> None:
        self.bad_rows.append((number, cause))

    def add(self, number: int, source: str, target: str, category: str = "") -> None:
        if max(len(source), len(target)) > MAX_LINE:
            raise self.error(number, f"a text is longer than the limit of {MAX_LINE:,} characters.")
        source, target = clean(source), clean(target)
        if source and target:
            self.examples.append(Example(source, target, category and clean(category)))
        else:
            self.reject(number, f"the {'target' if source else 'source'} is empty.")

    def finish(self) -> list[Example]:
        """Report on the file, and give its examples."""
        for note in self.notes:
            logger.warning("%s", note)
        if self.bad_rows:
            self._report_bad_rows()
        if not self.examples:
            raise UserError(f"{self.name} has no examples.")
        return self.examples

    def _report_bad_rows(self) -> None:
        (number, cause), *others = sorted(self.bad_rows)
        if others:
            listed = ", ".join(str(number) for number, _ in others[:5]) + ", ..." * (len(others) > 5)
            cause += f" Also malformed: {self.unit} {listed}."
        if not self.examples:
            raise self.error(number, cause)
        if not self.options.skip_bad_rows:
            raise self.error(number, f"{cause} To leave such rows out, use --skip-bad-rows.")
        total = len(self.bad_rows) + len(self.examples)
        logger.warning("Skipped %d of %d rows. %s", len(self.bad_rows), total, self.error(number, cause))


def quote(text: str) -> str:
    """The start of a user's text, safe to show in a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
