"""`redshank extract`."""

import sys
from pathlib import Path
from typing import Any

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.cli.values import incident_ids, is_path
from redshank.schema.wording import counted, printable


@click.command()
@click.argument("incident_id", callback=incident_ids)
@click.argument("captures", metavar="CAPTURE...", nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, metavar="FILE.pcap", required=True, help="The capture to write.")
@options.only
@options.model
@options.rules
@options.plugin
@options.home_net
@options.reading
def extract(
    incident_id: str,
    captures: tuple[str, ...],
    output: Path,
    only: tuple[str, ...] | None,
    model: Path | None,
    rules: tuple[Path, ...],
    **reading: Any,
) -> None:
    """Write the packets of one incident to a capture for Wireshark.

    Give the captures and options that you gave to analyze. The start of an id is enough.
    """
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.extraction import extract_incident

    if reading["netflow"]:
        raise click.UsageError("NetFlow describes packets but does not hold them, so there are none to extract")
    if is_path(incident_id) and not is_path(captures[-1]) and captures[-1] != "-":
        raise click.UsageError(f"the id comes first: redshank extract {captures[-1]} {incident_id}")
    with (
        session(captures, [output], [model, *rules], writes_packets=True, **reading) as run,
        showing_progress(run.ledger),
    ):
        incident, count = extract_incident(run, incident_id, output, only or (), model, rules)
    print(printable(f"Wrote {counted(count, 'packet')} to {output}: {incident.title}"), file=sys.stderr)
