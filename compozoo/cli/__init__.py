"""The `compozoo` command. Each command imports what it needs when it runs, so that help is instant."""

import logging
import os
import sys
from collections.abc import Sequence

import typer

from compozoo.cli import data
from compozoo.errors import CompozooError

app = typer.Typer(
    help="A JAX model zoo for compositional generalization.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(data.app, name="data")


class _Messages(logging.Handler):
    """Writes to whatever `sys.stderr` is at the time, which a progress bar replaces while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command: results go to standard output, progress and errors to standard error."""
    logger = logging.getLogger("compozoo")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    try:
        app(args=arguments, prog_name="compozoo")
    except CompozooError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
