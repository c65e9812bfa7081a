"""Arguments that several commands share."""

from typing import Annotated

import typer

Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Captures, folders of them, or - for standard input.")
]
