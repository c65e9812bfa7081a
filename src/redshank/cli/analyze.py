"""`redshank analyze`."""

import sys
from pathlib import Path
from typing import Any

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.schema.severity import SEVERITIES, Severity

_FAILED_ON_SEVERITY = 3


@click.command()
@options.inputs
@options.incident_format
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write the incidents to this file.")
@click.option("--report", type=FILE, metavar="FILE.html", help="Also write a self-contained page.")
@click.option(
    "--store", metavar="PATH|URL", help="Also keep incidents and flows in this folder or PostgreSQL database."
)
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit with 3 if an incident is at least this severe.")
@click.option("--leads", is_flag=True, help="Also list evidence that is too weak to raise.")
@options.only
@options.model
@options.rules
@options.plugin
@options.host
@options.home_net
@options.reading
@options.cluster
def analyze(
    inputs: tuple[str, ...],
    format_name: str,
    output: Path | None,
    report: Path | None,
    store: str | None,
    fail_on: Severity | None,
    leads: bool,
    only: tuple[str, ...] | None,
    model: Path | None,
    rules: tuple[Path, ...],
    cluster: str | None,
    **reading: Any,
) -> None:
    """Print a ranked list of explained incidents.

    An INPUT is a capture, a flow log, a log of system calls, a folder of them, or - for standard input.
    """
    from redshank.cli.progress import showing_progress
    from redshank.cli.session import session
    from redshank.pipeline.analysis import examine, reported
    from redshank.pipeline.cluster.archives import on_cluster
    from redshank.respond.formats import write_incidents

    with session(inputs, [output, report], [model, *rules], **reading) as run:
        keeping = None
        if store is not None:
            from redshank.pipeline.keeping import Keeping

            keeping = Keeping(run, store, only or ())
        with on_cluster(cluster, run), showing_progress(run.ledger):
            engine, found = examine(run, only or (), model, keeping.prepare if keeping else None, rules)
            incidents = reported(run, engine, found, leads)
        write_incidents(incidents, format_name, output)
        if report:
            from redshank.respond.report import write_report

            write_report(incidents, run.ledger, report)
        if keeping:
            keeping.finish(engine, found)
    failing = SEVERITIES[SEVERITIES.index(fail_on) :] if fail_on else ()
    if any(incident.severity in failing and not incident.is_lead for incident in incidents):
        sys.exit(_FAILED_ON_SEVERITY)
