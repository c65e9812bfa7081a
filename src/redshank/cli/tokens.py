"""`redshank tokens`."""

from datetime import timedelta
from typing import TYPE_CHECKING

import click

from redshank.cli.users import role_option, store_option

if TYPE_CHECKING:
    from redshank.store import Store


@click.group()
def tokens() -> None:
    """Manage the tokens that scripts use for the console's JSON API."""


@tokens.command()
@click.argument("name")
@role_option
@click.option("--days", type=click.IntRange(1, 3650), default=365, show_default=True, help="Until it expires.")
@store_option
def create(name: str, role: str, days: int, store: "Store") -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    from redshank.store.credentials import create_token

    click.echo(create_token(store, name, role, timedelta(days)))


@tokens.command("list")
@store_option
def list_(store: "Store") -> None:
    """List the tokens, without their secrets."""
    from redshank.store.credentials import list_tokens

    for token in list_tokens(store):
        used = f"last used {token.used_at:%Y-%m-%d}" if token.used_at else "never used"
        click.echo(f"{token.name:<24} {token.role:<8} until {token.expires_at:%Y-%m-%d}, {used}")


@tokens.command()
@click.argument("name")
@store_option
def revoke(name: str, store: "Store") -> None:
    """Delete a token, with effect at once."""
    from redshank.store.credentials import revoke_token

    revoke_token(store, name)
