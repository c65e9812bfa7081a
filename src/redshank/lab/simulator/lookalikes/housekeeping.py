"""What hosts say to find their place on the network."""

import numpy as np
from numpy.typing import ArrayLike

from .. import messages
from ..addresses import BROADCAST, mac_of
from ..conversations import UDP, Outcome, conversations
from ..office import HOUR, Office
from ..simulation import Scene, harmless
from ..table import Table


def dhcp(office: Office) -> Scene:
    """Each workstation broadcasts for its address, under its host name. No message has a reply in the same flow."""
    address, start = office.timer(office.workstations, period=12 * HOUR)
    macs = mac_of(address)
    hosts = list(zip(macs.tolist(), address.tolist(), strict=True))

    def step(kind: int, delay: float, sender: str, **columns: ArrayLike) -> Table:
        payloads = np.array([messages.dhcp(kind, mac, ip, f"desk-{ip & 0xFFFF}") for mac, ip in hosts], object)
        return _one_way(office, sender, BROADCAST, start=start + delay, request=payloads, **columns)

    return harmless(
        step(messages.DHCP_DISCOVER, 0.00, "0.0.0.0", client_port=68, server_port=67, client_mac=macs),
        step(messages.DHCP_OFFER, 0.01, office.gateway, client_port=67, server_port=68),
        step(messages.DHCP_REQUEST, 0.02, "0.0.0.0", client_port=68, server_port=67, client_mac=macs),
        step(messages.DHCP_ACK, 0.03, office.gateway, client_port=67, server_port=68),
    )


def mdns(office: Office) -> Scene:
    client, start = office.timer(office.workstations, period=600, jitter=0.1)
    query = bytes(2) + messages.dns_query("_ipp._tcp.local", messages.DNS_PTR)
    return harmless(
        _one_way(office, client, "224.0.0.251", start=start, client_port=5353, server_port=5353, request=query, tries=2)
    )


def ssdp(office: Office) -> Scene:
    """Searches go to a group, so the printer's replies look like unanswered probes of every workstation."""
    client, start = office.timer(office.workstations, period=900, jitter=0.1)
    searches = _one_way(office, client, "239.255.255.250", start=start, server_port=1900, request=messages.SSDP_SEARCH)
    ports = {"client_port": np.array(1900), "server_port": searches["client_port"]}
    replies = _one_way(office, office.printer, client, start=start + 0.1, request=messages.SSDP_RESPONSE, **ports)
    return harmless(searches, replies)


def _one_way(office: Office, sender: ArrayLike, receiver: ArrayLike, **columns: ArrayLike) -> Table:
    return conversations(office.rng, sender, receiver, proto=UDP, outcome=Outcome.UNANSWERED, **columns)
