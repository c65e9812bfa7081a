"""`redshank detectors`."""

import json

import click


@click.command()
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="JSON is one object a line."
)
def detectors(form: str) -> None:
    """List the detectors that `train` and `evaluate` can fit."""
    from redshank.learn.registry import DETECTORS

    entries = DETECTORS.values()
    names, families = max(len(each.name) for each in entries), max(len(each.family) for each in entries)
    for entry in entries:
        if form == "json":
            click.echo(json.dumps(entry._asdict()))
        else:
            click.echo(f"{entry.name:{names}}  {entry.family:{families}}  {entry.summary}")
