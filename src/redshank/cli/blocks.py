"""`redshank blocks`."""

import getpass
import json
from typing import TYPE_CHECKING

import click

from redshank.cli import options
from redshank.cli.users import store_option
from redshank.schema.errors import RedshankError
from redshank.schema.wording import printable

if TYPE_CHECKING:
    from redshank.store import Store
    from redshank.store.blocks import Block


@click.group()
def blocks() -> None:
    """List and undo the blocks that `watch` has made."""


@blocks.command("list")
@store_option
@click.option("--all", "everything", is_flag=True, help="Also those that have ended, and refusals with their reasons.")
@options.text_or_json
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", default=10_000, show_default=True)
def list_(store: "Store", everything: bool, format_name: str, limit: int) -> None:
    """List the blocks that stand, the newest first."""
    from redshank.respond.json_lines import timestamp
    from redshank.store.blocks import list_blocks

    found = list_blocks(store, everything, limit=limit)
    for each in found:
        click.echo(
            _line(each) if format_name == "text" else json.dumps(vars(each) | {"state": each.state}, default=timestamp)
        )
    if not found:
        click.echo(
            "No blocks." if everything else "No block stands. --all also lists past ones and refusals.", err=True
        )


@blocks.command()
@click.argument("which", metavar="NUMBER|ADDRESS")
@store_option
def undo(which: str, store: "Store") -> None:
    """Let an address back in. The same incident will not block it again."""
    from redshank.store.blocks import undo_blocks

    undone = undo_blocks(store, which, getpass.getuser())
    if not undone:
        raise RedshankError(f"{which}: no such block stands; `redshank blocks list` shows those that do")
    for each in undone:
        click.echo(f"Undid block {each.id}, of {each.address}. Its watcher lets it back in within seconds.", err=True)


def _line(block: "Block") -> str:
    from redshank.schema.wording import period

    when = f"{block.decided_at:%Y-%m-%d %H:%M:%S} UTC"
    when = when if block.state == "refused" else f"{period(block.decided_at, block.ends_at)}, {block.action}"
    state = block.state + (" (dry run)" if block.is_dry_run and block.state != "dry run" else "")
    state += f" by {block.undone_by}" if block.undone_by else ""
    story = f"{state}: {block.reason} ({when}, incident {block.incident_id})"
    return printable(f"{block.id:>4}  {block.address:<15}  {story}")
