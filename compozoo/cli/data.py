"""`compozoo data`: look at a data set."""

import typer

app = typer.Typer(help="Show, check or export a data set.", no_args_is_help=True)
