"""`redshank reproduce`."""

from pathlib import Path

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.lab.studies import STUDIES, load_study


@click.command()
@click.argument("study", type=click.Choice(STUDIES))
@click.option("--data", type=FILE, metavar="DIR", required=True, help="The data set's folder, or one above it.")
@options.text_or_json
@options.cluster
def reproduce(study: str, data: Path, format_name: str, cluster: str | None) -> None:
    """Run a study again, and print our figures beside any published ones."""
    from redshank.pipeline.cluster.archives import on_cluster
    from redshank.respond.evaluation import write_outcome

    with on_cluster(cluster):
        write_outcome(load_study(study).reproduce(data), format_name, None)
