"""`redshank analyze`."""

from pathlib import Path

import click

from redshank.cli import options
from redshank.cli.options import FILE, comma_separated


@click.command()
@options.inputs
@click.option("--format", "format_name", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write the incidents to this file.")
@click.option(
    "--home-net", metavar="CIDR", multiple=True, callback=comma_separated, help="Your networks; inferred if not given."
)
@click.option("--only", metavar="GROUPS", multiple=True, callback=comma_separated, help="Run only these detectors.")
@click.option("--leads", is_flag=True, help="Also list evidence that is too weak to raise.")
def analyze(
    inputs: tuple[str, ...],
    format_name: str,
    output: Path | None,
    home_net: tuple[str, ...] | None,
    only: tuple[str, ...] | None,
    leads: bool,
) -> None:
    """Print a ranked list of explained incidents.

    An INPUT is a capture, a folder, or - for standard input.
    """
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.analysis import find_incidents
    from redshank.respond.formats import write_incidents
    from redshank.schema.settings import Settings

    with session(inputs, Settings(home_networks=home_net or ()), outputs=[output]) as run:
        with showing_progress(run.ledger):
            incidents = find_incidents(run, only or (), leads)
        write_incidents(incidents, format_name, output)
