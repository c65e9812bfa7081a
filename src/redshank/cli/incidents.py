"""`redshank incidents`."""

import sys
from pathlib import Path

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.cli.values import comma_separated, incident_ids
from redshank.schema.severity import SEVERITIES, Severity
from redshank.schema.status import IN_QUEUE, STATUSES

_TEXT_LIMIT = 50


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1, callback=incident_ids)
@options.store_location
@options.incident_format
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write the incidents to this file.")
@click.option("--severity", type=click.Choice(SEVERITIES), default="low", help="At least this severe.")
@click.option(
    "--status",
    metavar="NAMES",
    multiple=True,
    callback=comma_separated,
    help=f"Any of {', '.join(STATUSES)}.  [default: {','.join(IN_QUEUE)}]",
)
@click.option("--kind", metavar="KINDS", multiple=True, callback=comma_separated, help="Such as port_scan,beacon.")
@click.option("--host", metavar="HOST", default="", help="An address, a network or a name, on either side.")
@click.option("--search", metavar="WORDS", default="", help="Each occurs in the title, names or summaries.")
@click.option("--since", metavar="TIME", help="Leave out what ended earlier, such as 2024-05-01T13:30.")
@click.option("--until", metavar="TIME", help="Leave out what began this late or later.")
@click.option("--leads", is_flag=True, help="Also list evidence that is too weak to raise.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help=f"[default: {_TEXT_LIMIT} as text, or else all]")
@click.option("--config", type=FILE, metavar="FILE", help="A TOML file of settings, for its time zone.")
def incidents(
    ids: tuple[str, ...],
    location: str,
    format_name: str,
    output: Path | None,
    severity: Severity,
    status: tuple[str, ...],
    kind: tuple[str, ...],
    host: str,
    search: str,
    since: str | None,
    until: str | None,
    leads: bool,
    limit: int | None,
    config: Path | None,
) -> None:
    """List the incidents in a store, most urgent first.

    With an ID, or the start of one, show that incident whatever the filters.
    """
    from redshank.respond.formats import write_incidents
    from redshank.schema.settings import Settings
    from redshank.schema.span import Span
    from redshank.store import open_store
    from redshank.store.filters import Filter
    from redshank.store.incidents import count_incidents, list_incidents, require_incident

    settings = Settings()
    if config:
        from redshank.schema.settings_file import load_settings

        settings = load_settings(config)
    span = Span.parse(since, until, settings.time_zone)
    wanted = Filter(
        statuses=status or IN_QUEUE,
        severities=SEVERITIES[SEVERITIES.index(severity) :],
        kinds=kind,
        host=host,
        text=search,
        since=span.since if since else None,
        until=span.until if until else None,
        leads=leads,
    )
    with open_store(location, settings.store, create=False) as store:
        limit = limit or (_TEXT_LIMIT if format_name == "text" else None)
        found = [require_incident(store, each) for each in ids] or list_incidents(store, wanted, limit)
        total = count_incidents(store, wanted).total if len(found) == limit and not ids else len(found)
    write_incidents([each.incident for each in found], format_name, output)
    if total > len(found):
        print(f"These are the first {len(found):,} of {total:,}; --limit shows more", file=sys.stderr)
