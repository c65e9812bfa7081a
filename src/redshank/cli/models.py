"""`redshank models`."""

import getpass
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from redshank.cli import live_options, options
from redshank.cli.options import FILE
from redshank.schema.wording import printable

if TYPE_CHECKING:
    from redshank.pipeline.cluster.models.catalogue import Catalogue
    from redshank.pipeline.cluster.models.shelf import Shelf


@click.group()
def models() -> None:
    """List, publish and roll back the models that running engines follow."""


@models.command("list")
@live_options.access
@options.text_or_json
def list_(broker: str | None, credential: Path | None, format_name: str) -> None:
    """List the versions, the newest first, and how the learner's last round went."""
    with _shelf(broker, credential) as shelf:
        catalogue = shelf.catalogue()
    for line in map(printable, _lines(catalogue)) if format_name == "text" else [catalogue.model_dump_json()]:
        click.echo(line)
    if not catalogue.current:
        click.echo("No model is in use.", err=True)


@models.command()
@click.argument("file", type=FILE)
@live_options.access
def publish(file: Path, broker: str | None, credential: Path | None) -> None:
    """Make a model from `redshank train` the current version, without a comparison."""
    from redshank.pipeline.cluster.models.catalogue import read_version

    with _shelf(broker, credential) as shelf:
        catalogue = shelf.publish(*read_version(file, getpass.getuser()))
    click.echo(f"Published version {catalogue.current_number}. Engines change to it within seconds.", err=True)


@models.command()
@click.argument("version", type=int, required=False)
@live_options.access
def rollback(version: int | None, broker: str | None, credential: Path | None) -> None:
    """Go back to the version before the current one, or to VERSION."""
    with _shelf(broker, credential) as shelf:
        number = shelf.change(lambda catalogue: catalogue.rolled_back(version)).current_number
    click.echo(
        f"Version {number} is now current." if number else "No earlier version is left: none is in use.", err=True
    )


def _shelf(broker: str | None, credential: Path | None) -> "Shelf":
    from redshank.pipeline.cluster.broker.access import find_access
    from redshank.pipeline.cluster.models.shelf import Shelf

    return Shelf(find_access(broker, credential))


def _lines(catalogue: "Catalogue") -> Iterator[str]:
    from redshank.pipeline.cluster.models.comparing import comparison_lines

    for each in reversed(catalogue.versions):
        state = ", current" if each.number == catalogue.current_number else ", rolled back" * bool(each.rolled_back_at)
        when = f"{each.published_at:%Y-%m-%d %H:%M:%S} UTC"
        yield f"Version {each.number}{state}: {each.detector}, published {when} by {each.published_by}"
        yield from comparison_lines(each.comparison) if each.comparison else ()
    if last := catalogue.last_round:
        yield f"Last round, {last.at:%Y-%m-%d %H:%M:%S} UTC: {last.outcome}"
        is_new = all(each.comparison != last.comparison for each in catalogue.versions)
        yield from comparison_lines(last.comparison) if last.comparison and is_new else ()
