"""Listens, with TLS wherever the network could overhear."""

import os
import signal
import socket
import ssl
import sys
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from redshank.console.access.site import Origin, Site, public_origin
from redshank.console.app import create_app
from redshank.schema.errors import FileError, RedshankError, UsageError
from redshank.schema.places import is_loopback
from redshank.store import Store

_GRACE_SECONDS = 2


def tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise UsageError("--certificate and --key go together")
    for path in (certificate, key):
        if not os.access(path, os.R_OK):
            raise FileError(path, "this file is missing or cannot be read")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError:
        raise FileError(certificate, f"this and {key} are not a PEM certificate and its unencrypted key") from None
    return context


def listen(host: str, port: int, has_tls: bool, public_url: str | None) -> tuple[socket.socket, Site]:
    public = public_origin(public_url) if public_url else None
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise UsageError(f"--host {host}: this is no address, and no name that can be looked up") from None
    if not (has_tls or is_loopback(str(address[0]))):
        raise UsageError(f"{host} is not a loopback address, so it needs TLS: give --certificate and --key")
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise RedshankError(f"cannot listen on {host} port {port}: {cause}; see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    name = socket.gethostname() if ip_address(address[0]).is_unspecified else host
    listening = Origin("https" if has_tls else "http", name.lower(), listener.getsockname()[1])
    return listener, Site(listening, public or listening)


def serve(store: Store, listener: socket.socket, site: Site, tls: ssl.SSLContext | None) -> None:
    """Until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        create_app(store, site),
        log_config=None,
        access_log=False,  # it would print a link's secret
        server_header=False,
        proxy_headers=site.public != site.listening,  # and then only from loopback
        ws="none",
        ssl_context_factory=(lambda *_: tls) if tls else None,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())  # uvicorn raises the signal again once it has finished
    uvicorn.Server(config).run([listener])
