"""Arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

FILE = click.Path(path_type=Path, readable=False)
_Command = TypeVar("_Command", bound=Callable[..., Any])


def comma_separated(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """The callback of an option that may be repeated, or hold a list."""
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
home_net = click.option(
    "--home-net", metavar="CIDR", multiple=True, callback=comma_separated, help="Your networks; inferred if not given."
)
only = click.option(
    "--only", metavar="GROUPS", multiple=True, callback=comma_separated, help="Run only these groups or detectors."
)
model = click.option("--model", type=FILE, metavar="FILE", help="Also apply this model, from `redshank train`.")


def reading(command: _Command) -> _Command:
    """How to read the inputs. A command takes these, and `home_net`, as `**reading` and passes them to `session`."""
    options = (
        click.option("--since", metavar="TIME", help="Leave out what is earlier, such as 2024-05-01T13:30."),
        click.option("--until", metavar="TIME", help="Leave out what is this late or later."),
        click.option("--netflow", is_flag=True, help="Read captures for the NetFlow and IPFIX datagrams in them."),
        click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings."),
    )
    for option in reversed(options):
        command = option(command)
    return command
