"""Arguments that several commands share."""

from typing import Annotated

import typer

Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Captures, folders of them, or - for standard input.")
]


def split_commas(values: list[str] | None) -> tuple[str, ...]:
    """An option may be repeated, or hold a list."""
    return tuple(part.strip() for value in values or () for part in value.split(",") if part.strip())
