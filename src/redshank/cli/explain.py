"""`redshank explain`."""

from pathlib import Path
from typing import Any

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.cli.values import is_path


@click.command()
@click.argument("host")
@options.inputs
@options.text_or_json
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write to this file.")
@options.only
@options.model
@options.rules
@options.plugin
@options.home_net
@options.reading
def explain(
    host: str,
    inputs: tuple[str, ...],
    format_name: str,
    output: Path | None,
    only: tuple[str, ...] | None,
    model: Path | None,
    rules: tuple[Path, ...],
    **reading: Any,
) -> None:
    """Show a host's profile, and why it was or was not flagged.

    HOST is an address, or a name that the input reveals. The INPUTs are those of `redshank analyze`.
    """
    if is_path(host) and not is_path(inputs[-1]) and inputs[-1] != "-":
        raise click.UsageError(f"the host comes first: redshank explain {inputs[-1]} {host}")

    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.explaining import portray
    from redshank.respond.portrait import write_portrait

    with session(inputs, [output], [model, *rules], **reading) as run:
        with showing_progress(run.ledger):
            portrait = portray(run, host, only or (), model, rules)
        write_portrait(portrait, format_name, output)
