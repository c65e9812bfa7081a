"""Denial of service."""

from typing import Literal

import numpy as np

from .. import messages
from ..addresses import public_ipv4
from ..conversations import FULL_WINDOW, UDP, Outcome, conversations
from ..office import Office
from ..simulation import Scene, attack

SlowStyle = Literal["headers", "body", "read"]

# The first payload, the bytes sent and received in each trickle, and the seconds between trickles.
_TRICKLES = {
    "headers": (b"GET /?1742 HTTP/1.1\r\nUser-Agent: Mozilla/5.0\r\nAccept-language: en-US,en,q=0.5\r\n", 11, 0, 15),
    "body": (b"POST /login HTTP/1.1\r\nHost: office.example\r\nContent-Length: 1000000\r\n\r\n", 1, 0, 10),
    "read": (messages.http_request("office.example", "/catalogue.pdf"), 0, 32, 5),
}
_TLS_RECORD_BYTES = 22


def syn_flood(
    office: Office,
    source: str | None,
    target: str,
    *,
    port: int = 80,
    answered: float = 0.3,
    start: float = 60,
    seconds: float = 30,
    rate: float = 2000,
) -> Scene:
    """SYNs that are never followed up, of which the target answers a share. With no `source`, each forges its own."""
    count = int(seconds * rate)
    syns = conversations(
        office.rng,
        source or public_ipv4(office.rng, count),
        target,
        start=office.paced(start, rate, count),
        client_port=np.resize(office.rng.permutation(np.arange(1024, 65536)), count),
        server_port=port,
        outcome=np.where(office.rng.random(count) < answered, Outcome.ABANDONED, Outcome.UNANSWERED),
    )
    return attack("flood", source, [target], syns)


def udp_flood(
    office: Office,
    source: str,
    target: str,
    *,
    port: int = 80,
    size: int = 1200,
    start: float = 60,
    seconds: float = 30,
    rate: float = 2000,
) -> Scene:
    """Datagrams from a few sockets, as a captured host sends them to an outside target."""
    count = int(seconds * rate)
    datagrams = conversations(
        office.rng,
        source,
        target,
        start=office.paced(start, rate, count),
        proto=UDP,
        client_port=office.rng.choice(office.rng.integers(32768, 61000, 8), count),
        server_port=port,
        padded_to=size,
        outcome=Outcome.UNANSWERED,
    )
    return attack("flood", source, [target], datagrams)


def amplification(
    office: Office,
    target: str,
    *,
    reflectors: int = 300,
    service_port: int = 123,
    start: float = 60,
    seconds: float = 30,
    rate: float = 2000,
) -> Scene:
    """Large replies from many outside servers, to requests that were forged in the target's name."""
    count = int(seconds * rate)
    reflector = office.rng.integers(reflectors, size=count)
    replies = conversations(
        office.rng,
        public_ipv4(office.rng, reflectors)[reflector],
        target,
        start=office.paced(start, rate, count),
        proto=UDP,
        client_port=service_port,
        server_port=office.rng.integers(1024, 65536, reflectors)[reflector],
        padded_to=1400,
        outcome=Outcome.UNANSWERED,
    )
    return attack("flood", None, [target], replies)


def slow_dos(
    office: Office,
    source: str,
    target: str,
    *,
    style: SlowStyle = "headers",
    tls: bool = False,
    connections: int = 150,
    start: float = 60,
    seconds: float = 600,
    rate: float = 50,
) -> Scene:
    """Many connections to a web server, each kept barely alive by a trickle of headers, of body or of reading."""
    opening, sent, received, pause = _TRICKLES[style]
    record = _TLS_RECORD_BYTES * tls
    held = conversations(
        office.rng,
        source,
        target,
        start=office.paced(start, rate, connections),
        server_port=443 if tls else 80,
        request=messages.tls_client_hello(target) if tls else opening,
        response=messages.TLS_SERVER_HELLO if tls else messages.HTTP_RESPONSE if received else b"",
        exchanges=int(seconds / pause),
        request_bytes=sent and sent + record,
        response_bytes=received,
        window=received or FULL_WINDOW,
        acknowledged=True,
        pause=pause,
    )
    return attack("slow_dos", source, [target], held)
