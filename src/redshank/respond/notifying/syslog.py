"""One syslog message for each incident: RFC 5424 on the network, and the short form that a local socket takes."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from redshank.respond.formats import LINE_FORMATS
from redshank.respond.json_lines import timestamp
from redshank.respond.parties import main_evidence
from redshank.schema.findings import Incident
from redshank.schema.policy import format_of, syslog_server
from redshank.schema.settings import OutputSettings

_LOCAL0 = 16 << 3
_LEVELS = {"critical": 2, "high": 3, "medium": 4, "low": 5}
_LONGEST = 7800  # bytes; servers commonly cut a message at 8 kB
_FEW_PARTIES, _SHORT_TEXT = 3, 300
_REFUSAL_SECONDS = 0.1


class SyslogChannel:
    def __init__(self, settings: OutputSettings) -> None:
        self._address, self._timeout = settings.syslog, settings.timeout_seconds
        self._line = LINE_FORMATS[format_of(settings)]

    def send(self, incidents: Sequence[Incident]) -> None:
        """On a new connection each time, as a write to one that the server has closed would seem to succeed."""
        with self._connect() as connection:
            is_stream = connection.type == socket.SOCK_STREAM
            for incident in incidents:
                connection.sendall(self._header(incident) + self._body(incident) + b"\n" * is_stream)
            if connection.family != socket.AF_UNIX:
                _await_refusal(connection)

    def _header(self, incident: Incident) -> bytes:
        priority = f"<{_LOCAL0 + _LEVELS[incident.severity]}>"
        if self._address.startswith("/"):
            return f"{priority}redshank: ".encode()
        return f"{priority}1 {timestamp(datetime.now(UTC))} {socket.gethostname()} redshank - - - ".encode()

    def _body(self, incident: Incident) -> bytes:
        body = self._line(incident).encode()
        return body if len(body) <= _LONGEST else self._line(_abridged(incident)).encode()[:_LONGEST]

    def _connect(self) -> socket.socket:
        if self._address.startswith("/"):
            try:
                return self._open(socket.AF_UNIX, socket.SOCK_DGRAM, self._address)
            except OSError:
                return self._open(socket.AF_UNIX, socket.SOCK_STREAM, self._address)
        transport, host, port = syslog_server(self._address)
        if transport == "tcp":
            return socket.create_connection((host, port), self._timeout)
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        family, kind, _, _, address = min(found, key=lambda each: each[0])  # IPv4, if it has both
        return self._open(family, kind, address)

    def _open(self, family: int, kind: int, address: str | tuple[object, ...]) -> socket.socket:
        connection = socket.socket(family, kind)
        try:
            connection.settimeout(self._timeout)
            connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection


def _await_refusal(connection: socket.socket) -> None:
    """Syslog has no receipts, but a closed port or a reset shows as an error on the next read."""
    connection.settimeout(_REFUSAL_SECONDS)
    with suppress(TimeoutError):
        connection.recv(1)


def _abridged(incident: Incident) -> Incident:
    main = main_evidence(incident)
    sources, targets = main.sources[:_FEW_PARTIES], main.targets[:_FEW_PARTIES]
    main = replace(main, sources=sources, targets=targets, summary=main.summary[:_SHORT_TEXT])
    title = incident.title[:_SHORT_TEXT]
    return replace(incident, title=title, sources=sources, targets=targets, names={}, evidence=(main,))
