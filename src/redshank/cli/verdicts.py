"""`redshank verdicts`."""

import getpass
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.cli.values import comma_separated, incident_ids
from redshank.schema.errors import RedshankError
from redshank.schema.settings import AllowRule
from redshank.schema.verdicts import ALLOW_DAYS, Preview
from redshank.schema.wording import counted, printable

if TYPE_CHECKING:
    from redshank.store import Store

_incident = click.argument("incident", metavar="ID", callback=incident_ids)
_by = click.option(
    "--by", metavar="NAME", default=getpass.getuser, help="Whom the record names.  [default: your login name]"
)
_note = click.option("--note", metavar="TEXT", default="", help="Why.")
_days = click.option("--days", type=float, default=ALLOW_DAYS, show_default=True, help="Until the rule expires.")
_force = click.option("--force", is_flag=True, help="Even against someone else's verdict, or a confirmed incident.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the rule and what it would hide, and change nothing.")
_history = click.option("--all", "history", is_flag=True, help="Also those that no longer stand.")


@click.group()
def verdicts() -> None:
    """Judge stored incidents, and manage allow rules."""


@verdicts.command("list")
@options.store_location
@_history
@options.text_or_json
def list_them(location: str, history: bool, format_name: str) -> None:
    """List the verdicts, the latest first."""
    from redshank.respond.verdicts import json_line, verdict_line
    from redshank.store.verdicts import list_verdicts

    with _open(location) as store:
        found = list_verdicts(store, history)
    for each in found:
        print(json_line(each) if format_name == "json" else verdict_line(each))
    print(counted(len(found), "verdict"), file=sys.stderr)


@verdicts.command()
@_incident
@options.store_location
@_note
@_by
@_force
def confirm(incident: str, location: str, note: str, by: str, force: bool) -> None:
    """Confirm an incident. Its traffic is kept out of the baseline."""
    from redshank.respond.verdicts import verdict_line
    from redshank.store.verdicts import give_verdict

    with _open(location) as store:
        print(verdict_line(give_verdict(store, incident, "confirmed", by, note, overrule=force).verdict))


@verdicts.command()
@_incident
@options.store_location
@_note
@click.option("--allow", is_flag=True, help="Accept the allow rule that is offered.")
@_days
@_dry_run
@_by
@_force
def benign(
    incident: str, location: str, note: str, allow: bool, days: float, dry_run: bool, by: str, force: bool
) -> None:
    """Mark an incident benign, and see the allow rule that fits it."""
    from redshank.respond.verdicts import preview_lines, verdict_line
    from redshank.store.verdicts import give_verdict, offer

    with _open(location) as store:
        preview = offer(store, incident)
        if allow and not preview.rules:
            raise RedshankError("no narrow rule fits this incident; leave out --allow, or see `verdicts allow`")
        if preview.rules:
            print("This rule fits:" if allow else "With --allow:", *preview_lines(preview), sep="\n")
        if dry_run:
            return
        _refuse_if_confirmed(preview, force or not allow)
        rules = preview.rules if allow else ()
        print(
            verdict_line(give_verdict(store, incident, "benign", by, note, rules=rules, days=days, overrule=force)[0])
        )


@verdicts.command()
@_incident
@options.store_location
@_by
def undo(incident: str, location: str, by: str) -> None:
    """Take back an incident's verdict, with its allow rules and what it taught."""
    from redshank.respond.verdicts import verdict_line
    from redshank.store.verdicts import undo_verdict

    with _open(location) as store:
        verdict, returned = undo_verdict(store, incident, by)
    print(verdict_line(verdict), *[f"{counted(returned, 'other incident')} came back"] * bool(returned), sep="\n")


@verdicts.command()
@options.store_location
@click.option("-o", "--output", type=FILE, metavar="FILE.csv", help="Write the labels to this file.")
def export(location: str, output: Path | None) -> None:
    """Write the verdicts as labels for `redshank train --labels`."""
    from redshank.respond.labels import as_csv, label_rows
    from redshank.schema.files import replacing
    from redshank.store.verdicts import list_verdicts

    with _open(location) as store:
        found = list_verdicts(store)
    text = as_csv(rows := label_rows(found))
    if output:
        with replacing(output) as stream:
            stream.write(text.encode())
    else:
        print(text, end="")
    summary = f"{counted(len(rows), 'row')} of labels from {counted(len(found), 'verdict')}"
    print(printable(f"{summary}; the flows are in {store.folder / 'flows'}"), file=sys.stderr)


@verdicts.command()
@options.store_location
@_history
@options.text_or_json
def rules(location: str, history: bool, format_name: str) -> None:
    """List the allow rules."""
    from redshank.respond.verdicts import json_line, rule_line
    from redshank.store.allow_rules import active_rules, list_rules

    with _open(location) as store:
        found = list_rules(store) if history else active_rules(store)
    for each in found:
        print(json_line(each) if format_name == "json" else rule_line(each))
    print(counted(len(found), "allow rule"), file=sys.stderr)


@verdicts.command()
@options.store_location
@click.option("--source", metavar="CIDR", multiple=True, callback=comma_separated, help="The side that opens flows.")
@click.option("--target", metavar="CIDR", multiple=True, callback=comma_separated, help="The other side.")
@click.option("--domain", metavar="NAME", multiple=True, callback=comma_separated, help="Such as '*.example.com'.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", multiple=True, help="The target's port.")
@click.option("--program", metavar="NAME", multiple=True, help="In evidence from system calls.")
@click.option("--kind", metavar="KINDS", multiple=True, callback=comma_separated, help="[default: every detector]")
@_note
@_days
@_dry_run
@_by
@_force
def allow(location: str, note: str, days: float, dry_run: bool, by: str, force: bool, **scope: Any) -> None:
    """Add an allow rule of your own. All that it gives must match."""
    from redshank.respond.verdicts import preview_lines
    from redshank.store.allow_rules import add_rules, preview_rules

    rule = AllowRule(reason=note, **{key: tuple(values or ()) for key, values in scope.items()})
    with _open(location) as store:
        print(*preview_lines(preview := preview_rules(store, [rule])), sep="\n")
        if not dry_run:
            _refuse_if_confirmed(preview, force)
            add_rules(store, [rule], by, days)
            print(f"Allowed for {days:g} days")


@verdicts.command()
@click.argument("number", type=int)
@options.store_location
@_by
def disallow(number: int, location: str, by: str) -> None:
    """Remove an allow rule, and bring back what it hid."""
    from redshank.store.allow_rules import undo_rule

    with _open(location) as store:
        print(f"Removed allow rule {number}; {counted(undo_rule(store, number, by), 'incident')} came back")


def _open(location: str) -> "Store":
    from redshank.store import open_store

    return open_store(location, create=False)


def _refuse_if_confirmed(preview: Preview, force: bool) -> None:
    if preview.confirmed_count and not force:
        raise RedshankError("nothing was changed, as the rule matches a confirmed incident; --force accepts it")
