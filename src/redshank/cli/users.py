"""`redshank users`."""

import sys
from typing import TYPE_CHECKING

import click

from redshank.cli.console import PORT, print_link

if TYPE_CHECKING:
    from redshank.store import Store

ROLES = click.Choice(["viewer", "analyst"])


def _opened(context: click.Context, option: click.Parameter, location: str) -> "Store":
    from redshank.store import open_store

    return context.with_resource(open_store(location, create=False))


store_option = click.option(
    "--store", metavar="PATH|URL", required=True, callback=_opened, help="A store's folder or PostgreSQL URL."
)
role_option = click.option(
    "--role", type=ROLES, default="viewer", show_default=True, help="Viewers read; analysts also give verdicts."
)


@click.group()
def users() -> None:
    """Manage who may log in to the console. A password is asked for, or read from standard input."""


@users.command()
@click.argument("name")
@role_option
@store_option
def add(name: str, role: str, store: "Store") -> None:
    """Add a user."""
    from redshank.store.accounts import add_user, checked_name

    add_user(store, name := checked_name(name), role, _new_password())
    click.echo(f"Added {name}, with the role {role}.", err=True)


@users.command("list")
@store_option
def list_(store: "Store") -> None:
    """List the users and their roles."""
    from redshank.store.accounts import list_users

    for user in list_users(store):
        click.echo(f"{user.name:<24} {user.role}")


@users.command()
@click.argument("name")
@store_option
def remove(name: str, store: "Store") -> None:
    """Remove a user, and end their sessions. Their verdicts stay."""
    from redshank.store.accounts import remove_user

    remove_user(store, name)


@users.command()
@click.argument("name")
@store_option
def password(name: str, store: "Store") -> None:
    """Set a user's password, and end their sessions."""
    from redshank.store.accounts import set_password

    set_password(store, name, _new_password())


@users.command()
@click.argument("name")
@click.argument("role", type=ROLES)
@store_option
def role(name: str, role: str, store: "Store") -> None:
    """Change a user's role, with effect at once."""
    from redshank.store.accounts import set_role

    set_role(store, name, role)


@users.command()
@click.argument("name", required=False)
@click.option("--public-url", metavar="URL", default=f"http://127.0.0.1:{PORT}", show_default=True, help="The console.")
@store_option
def link(name: str | None, public_url: str, store: "Store") -> None:
    """Print a one-time link that sets NAME's password and logs them in. Without a NAME, it creates an analyst."""
    from redshank.console.access.site import public_origin

    print_link(store, str(public_origin(public_url)), name)


def _new_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline(4096).rstrip("\r\n")
