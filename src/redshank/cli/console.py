"""`redshank console`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from redshank.cli import options
from redshank.cli.options import FILE
from redshank.schema.wording import duration

if TYPE_CHECKING:
    from redshank.store import Store

PORT = 8470


@click.command()
@options.store_location
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", default=PORT, help=f"0: any.  [default: {PORT}]")
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="All but loopback need TLS.")
@click.option("--certificate", type=FILE, metavar="FILE", help="Serve TLS with this PEM certificate chain.")
@click.option("--key", type=FILE, metavar="FILE", help="The certificate's private key.")
@click.option("--public-url", metavar="URL", help="What browsers call the console, such as https://ids.example.com.")
@options.config
def console(
    location: str,
    port: int,
    host: str,
    certificate: Path | None,
    key: Path | None,
    public_url: str | None,
    config: Path | None,
) -> None:
    """Serve the web console and the JSON API. The first start prints a link that creates the first account."""
    from redshank.console.serving import listen, serve, tls_context
    from redshank.schema.settings_file import load_settings
    from redshank.store import open_store
    from redshank.store.accounts import list_users

    tls = tls_context(certificate, key)
    listener, site = listen(host, port, bool(tls), public_url)
    with listener, open_store(location, load_settings(config).store if config else None, create=False) as store:
        click.echo(f"The console is at {site.public}")
        if not os.access(store.folder, os.R_OK):  # only beside PostgreSQL
            advice = "name the sensors' store.folder in --config, and run as their user"
            click.echo(f"Warning: no flows can be read in {store.folder}; {advice}", err=True)
        if not list_users(store):
            print_link(store, str(site.public))
        serve(store, listener, site, tls)


def print_link(store: "Store", origin: str, name: str | None = None) -> None:
    from redshank.store.credentials import LINK_LIFE, create_link

    secret, purpose = create_link(store, name), "set a password" if name else "create an analyst's account"
    click.echo(f"Open this link within {duration(LINK_LIFE.total_seconds())} to {purpose}. It works once.", err=True)
    click.echo(f"{origin}/welcome?key={secret}")
