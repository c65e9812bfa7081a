"""`redshank analyze`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from redshank.cli.options import Inputs, split_commas


def analyze(
    inputs: Inputs,
    format_name: Annotated[Literal["text", "json"], typer.Option("--format", help="How to write incidents.")] = "text",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    home_net: Annotated[
        list[str] | None, typer.Option(metavar="CIDR", help="Your own networks. Inferred if not given.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="GROUPS", help="Run only these groups or detectors.")
    ] = None,
    leads: Annotated[bool, typer.Option("--leads", help="Also list evidence that is too weak to raise.")] = False,
) -> None:
    """Print a ranked list of explained incidents."""
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.analysis import find_incidents
    from redshank.respond.formats import write_incidents
    from redshank.schema.settings import Settings

    with session(inputs, Settings(home_networks=split_commas(home_net)), outputs=[output]) as run:
        with showing_progress(run.ledger):
            incidents = find_incidents(run, split_commas(only), leads)
        write_incidents(incidents, format_name, output)
