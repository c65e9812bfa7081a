"""Single attacks. `start` is in seconds into the simulation, and `rate` in attempts a second.

Any address may be inside the office or outside it. The office's hosts answer on their `open_ports`.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from .addresses import as_numbers, as_texts, public_ipv4
from .conversations import ACK, ARP, FIN, ICMP, PSH, SYN, TCP, UDP, URG, Outcome, conversations
from .office import Office
from .simulation import Scene, attack
from .sites import Sites
from .table import Array

ScanStyle = Literal["syn", "connect", "fin", "null", "xmas", "ack", "udp"]
SweepStyle = Literal["tcp", "icmp", "arp"]

_PROBE_FLAGS = {"syn": SYN, "connect": SYN, "fin": FIN, "null": 0, "xmas": FIN | PSH | URG, "ack": ACK, "udp": 0}
_AT_OPEN_PORT = {"syn": Outcome.HALF_OPEN, "connect": Outcome.ABORTED, "ack": Outcome.REFUSED}


def port_scan(
    office: Office,
    source: str,
    targets: Sequence[str],
    *,
    style: ScanStyle = "syn",
    ports: Sequence[int] = range(1, 1001),
    replies: bool = True,
    start: float = 60,
    rate: float = 100,
) -> Scene:
    """Probe every port of every target, in random order. Without `replies`, closed ports stay silent."""
    order = office.rng.permutation(len(targets) * len(ports))
    target, port = as_numbers(targets)[order // len(ports)], np.asarray(ports)[order % len(ports)]
    is_open = _listens(office, target, port) & (style != "udp")
    closed = Outcome.REFUSED if replies else Outcome.UNANSWERED
    probes = conversations(
        office.rng,
        source,
        target,
        start=_paced(office, start, rate, len(order)),
        proto=UDP if style == "udp" else TCP,
        server_port=port,
        flags=_PROBE_FLAGS[style],
        outcome=np.where(is_open, _AT_OPEN_PORT.get(style, Outcome.UNANSWERED), closed),
    )
    return attack("port_scan", source, targets, probes)


def host_sweep(
    office: Office,
    source: str,
    targets: Sequence[str] | None = None,
    *,
    style: SweepStyle = "tcp",
    port: int = 445,
    start: float = 60,
    rate: float = 20,
) -> Scene:
    """Probe each target once; by default, the whole of the office's network."""
    if targets is None:
        targets = [str(host) for host in office.network.hosts() if str(host) != source]
    target = as_numbers(targets)
    answer = np.where(_listens(office, target, port), Outcome.HALF_OPEN, Outcome.REFUSED)
    alive = np.isin(target, as_numbers(list(office.open_ports)))
    probes = conversations(
        office.rng,
        source,
        target,
        start=_paced(office, start, rate, len(target)),
        proto={"tcp": TCP, "icmp": ICMP, "arp": ARP}[style],
        server_port=port,
        padded_to=56 if style == "icmp" else 0,
        outcome=np.where(alive, answer if style == "tcp" else Outcome.COMPLETED, Outcome.UNANSWERED),
    )
    return attack("host_sweep", source, targets, probes)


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
        start=_paced(office, start, rate, count),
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
        start=_paced(office, start, rate, count),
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
        start=_paced(office, start, rate, count),
        proto=UDP,
        client_port=service_port,
        server_port=office.rng.integers(1024, 65536, reflectors)[reflector],
        padded_to=1400,
        outcome=Outcome.UNANSWERED,
    )
    return attack("flood", None, [target], replies)


def password_guessing(
    office: Office,
    source: str,
    target: str,
    *,
    attempts: int = 150,
    succeeds: bool = True,
    port: int = 22,
    start: float = 60,
    rate: float = 0.5,
) -> Scene:
    """Short SSH connections of nearly one size. If a guess works, the last becomes a working session."""
    logged_in = succeeds & (np.arange(attempts) == attempts - 1)
    guesses = office.ssh(
        source,
        target,
        start=_paced(office, start, rate, attempts),
        server_port=port,
        exchanges=np.where(logged_in, 60, 5),
        request_bytes=300 + 4 * office.rng.integers(4, size=attempts),
        response_bytes=np.where(logged_in, 1300, 380),
        pause=np.where(logged_in, 1.5, 0.6),
    )
    return attack("password_guessing", source, [target], guesses)


def beacon(
    office: Office,
    source: str,
    controller: Sites,
    *,
    period: float = 60,
    jitter: float = 0.3,
    port: int = 443,
    start: float = 60,
) -> Scene:
    """Small TLS check-ins until the simulation ends, each `period` apart give or take the share `jitter`."""
    count = max(1, int((office.seconds - start) / period))
    check_ins = office.fetch(
        controller,
        source,
        _paced(office, start, 1 / period, count, jitter),
        server_port=port,
        request_bytes=office.rng.integers(280, 320, count),
        response_bytes=office.rng.integers(120, 160, count),
    )
    return attack("beacon", source, _address_and_name(controller), check_ins)


def exfiltration(
    office: Office,
    source: str,
    receiver: Sites,
    *,
    megabytes: float = 100,
    pieces: int = 1,
    port: int = 443,
    start: float = 60,
    seconds: float = 300,
) -> Scene:
    """An upload over TLS, in `pieces` connections spread over about `seconds`."""
    uploads = office.fetch(
        receiver,
        source,
        _paced(office, start, pieces / seconds, pieces),
        server_port=port,
        request_bytes=int(megabytes * 1e6 / pieces),
        response_bytes=200,
        rate=2 * megabytes * 1e6 / seconds,
    )
    return attack("exfiltration", source, _address_and_name(receiver), uploads)


def _paced(office: Office, start: float, rate: float, count: int, jitter: float = 0.3) -> Array:
    gaps = office.rng.uniform(1 - jitter, 1 + jitter, count) / rate
    return start + np.cumsum(gaps) - gaps


def _listens(office: Office, host: Array, port: Array | int) -> Array:
    services = [int(as_numbers(address)) << 16 | each for address, ports in office.open_ports.items() for each in ports]
    return np.isin(host << 16 | port, services)


def _address_and_name(site: Sites) -> tuple[str, ...]:
    return (*as_texts(site.addresses[0]), site.names[0])
