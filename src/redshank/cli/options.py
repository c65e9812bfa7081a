"""Arguments that several commands share."""

from pathlib import Path

import click

FILE = click.Path(path_type=Path, readable=False)
inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)


def comma_separated(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """The callback of an option that may be repeated, or hold a list."""
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())
