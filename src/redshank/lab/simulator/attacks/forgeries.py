"""Packets that lie, or that break the rules."""

from redshank.schema.addresses import mac_text

from ..addresses import mac_of
from ..conversations import ACK, ARP, FIN, SYN, Outcome, conversations
from ..office import Office
from ..simulation import Scene, attack


def arp_spoofing(
    office: Office, source: str, victim: str, *, replies: int = 60, start: float = 60, rate: float = 0.5
) -> Scene:
    """Replies that nobody asked for tell the victim that the gateway is at the source's MAC address."""
    forger, times = int(mac_of(source)), office.paced(start, rate, replies)
    lies = conversations(
        office.rng,
        office.gateway,
        victim,
        start=times,
        proto=ARP,
        flags=ACK,
        client_mac=forger,
        outcome=Outcome.UNANSWERED,
    )
    return attack("arp_spoofing", mac_text(forger), [office.gateway, victim], lies)


def malformed(
    office: Office, source: str, target: str, *, packets: int = 30, start: float = 60, rate: float = 1
) -> Scene:
    """Segments that both open and close a connection."""
    times = office.paced(start, rate, packets)
    segments = conversations(
        office.rng, source, target, start=times, server_port=80, flags=SYN | FIN, outcome=Outcome.UNANSWERED
    )
    return attack("malformed", source, [target], segments)
