"""Denial of service."""

import numpy as np

from ..addresses import public_ipv4
from ..conversations import UDP, Outcome, conversations
from ..office import Office
from ..simulation import Scene, attack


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
