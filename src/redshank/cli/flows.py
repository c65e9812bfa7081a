"""`redshank flows`."""

from pathlib import Path
from typing import Any

import click

from redshank.cli import options
from redshank.cli.options import FILE


@click.command()
@options.inputs
@click.option("-o", "--output", type=FILE, metavar="FILE", required=True, help="A .parquet, .csv or .jsonl file.")
@click.option("--dns", type=FILE, metavar="FILE", help="Also write every DNS query to this file.")
@click.option("--features", type=click.Choice(["core", "kdd", "pisa"]), default="core", help="The set of columns.")
@click.option("--community-id", is_flag=True, help="Add each flow's Community ID.")
@options.reading
@options.cluster
def flows(
    inputs: tuple[str, ...],
    output: Path,
    dns: Path | None,
    features: str,
    community_id: bool,
    cluster: str | None,
    **reading: Any,
) -> None:
    """Write the two-way flows of the inputs to a file."""
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.cluster.archives import on_cluster
    from redshank.pipeline.export import flow_table, write_tables

    with session(inputs, [output, dns], **reading) as run, on_cluster(cluster, run), showing_progress(run.ledger):
        write_tables(run, {flow_table(features): output} | ({"dns": dns} if dns else {}), community_id)
