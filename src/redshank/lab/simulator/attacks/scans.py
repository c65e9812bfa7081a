"""Looking for hosts and for their open ports."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..addresses import as_numbers
from ..conversations import ACK, ARP, FIN, ICMP, PSH, SYN, TCP, UDP, URG, Outcome, conversations
from ..office import Office
from ..simulation import Scene, attack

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
    is_open = office.listens(target, port) & (style != "udp")
    closed = Outcome.REFUSED if replies else Outcome.UNANSWERED
    probes = conversations(
        office.rng,
        source,
        target,
        start=office.paced(start, rate, len(order)),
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
    answer = np.where(office.listens(target, port), Outcome.HALF_OPEN, Outcome.REFUSED)
    alive = np.isin(target, as_numbers(list(office.open_ports)))
    probes = conversations(
        office.rng,
        source,
        target,
        start=office.paced(start, rate, len(target)),
        proto={"tcp": TCP, "icmp": ICMP, "arp": ARP}[style],
        server_port=port,
        padded_to=56 if style == "icmp" else 0,
        outcome=np.where(alive, answer if style == "tcp" else Outcome.COMPLETED, Outcome.UNANSWERED),
    )
    return attack("host_sweep", source, targets, probes)
