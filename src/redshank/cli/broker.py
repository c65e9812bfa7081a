"""`redshank broker`."""

import shlex
from pathlib import Path

import click

_folder = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
_names = click.argument("names", metavar="NAME...", nargs=-1, required=True)


@click.group()
def broker() -> None:
    """Write the configuration of nats-server, and the credentials of sensors and engines."""


@broker.command()
@_folder
@click.option(
    "--address",
    "addresses",
    metavar="HOST[:PORT]",
    multiple=True,
    required=True,
    help="How others reach this machine. Repeat it for each further name.",
)
@click.option("--sensor", "sensors", metavar="NAME", multiple=True, help="Write a credential for it. May be repeated.")
@click.option(
    "--disk",
    type=click.FloatRange(0.1, 1e6),
    default=10,
    show_default=True,
    metavar="GB",
    help="How much the broker may store.",
)
def init(folder: Path, addresses: tuple[str, ...], sensors: tuple[str, ...], disk: float) -> None:
    """Write everything into a new FOLDER, on the machine that will run the broker."""
    from redshank.pipeline.cluster.broker.folder import CONFIGURATION, create

    _list(create(folder, addresses, sensors, round(disk * 1e9)))
    click.echo(f"Start the broker with: {shlex.join(['nats-server', '-c', str(folder / CONFIGURATION)])}", err=True)


@broker.command()
@_folder
@_names
def add(folder: Path, names: tuple[str, ...]) -> None:
    """Write credentials for more sensors. The others stay as they are."""
    from redshank.pipeline.cluster.broker.folder import add

    _list(add(folder, names))
    _ask_for_reload(folder, 2)  # nats-server 2.9 connects a new account's subjects only at the second


@broker.command()
@_folder
@_names
def revoke(folder: Path, names: tuple[str, ...]) -> None:
    """Withdraw credentials for good. The name "engine" is that of the engines' credential."""
    from redshank.pipeline.cluster.broker.folder import revoke

    revoke(folder, names)
    _ask_for_reload(folder, 1)


def _list(credentials: list[Path]) -> None:
    click.echo("Copy each credential to the machine that it is for, and keep it private:", err=True)
    click.echo("\n".join(map(str, credentials)))


def _ask_for_reload(folder: Path, times: int) -> None:
    from redshank.pipeline.cluster.broker.configuration import PID

    command = " && sleep 1 && ".join([shlex.join(["nats-server", "--signal", f"reload={folder / PID}"])] * times)
    click.echo(f"A running broker takes no notice until you restart it, or run: {command}", err=True)
