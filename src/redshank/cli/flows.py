"""`redshank flows`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from redshank.cli.options import Inputs


def flows(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .parquet, .csv or .jsonl file.")],
    dns: Annotated[Path | None, typer.Option(help="Also write every DNS query to this file.")] = None,
    features: Annotated[Literal["core"], typer.Option(help="The set of columns.")] = "core",
    community_id: Annotated[bool, typer.Option("--community-id", help="Add each flow's Community ID.")] = False,
) -> None:
    """Write the two-way flows of the inputs to a file."""
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.export import write_tables
    from redshank.schema.settings import Settings

    with session(inputs, Settings(), outputs=[output, dns]) as run, showing_progress(run.ledger):
        write_tables(run, {"flows": output, "dns": dns} if dns else {"flows": output}, community_id)
