"""Other tools' formats have one source and one destination, with a typed field for each way to name them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from redshank.packets.community_id import community_ids
from redshank.schema.addresses import address_number, address_text, mac_number
from redshank.schema.findings import Endpoints, Evidence, Incident
from redshank.schema.protocols import ARP, PROTOCOL_NAMES, SCTP, TCP, UDP
from redshank.schema.tables import ENDPOINTS


@dataclass(frozen=True)
class Party:
    ip: str | None = None
    port: int | None = None
    mac: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Contact:
    """A party at fault, what it acted on, and the flow that shows it."""

    source: Party
    target: Party
    protocol: int | None = None
    community_id: str | None = None

    @property
    def protocol_name(self) -> str | None:
        if self.protocol is None:
            return None
        return PROTOCOL_NAMES.get(self.protocol, str(self.protocol)).replace("ICMPv6", "IPv6-ICMP")  # as IANA has it


def form_of(party: str) -> str:
    """The field of `Party` in which this text belongs."""
    return "mac" if mac_number(party) is not None else "name" if address_number(party) is None else "ip"


def main_evidence(incident: Incident) -> Evidence:
    return max(incident.evidence, key=lambda each: each.strength)


def contact_of(evidence: Evidence, names: Mapping[str, str]) -> Contact:
    flow = evidence.example
    if flow is None or flow.proto == ARP:
        return Contact(_party(evidence.sources, names), _party(evidence.targets, names))
    # An end of the flow that the evidence does not name, such as a forged sender, must not be blamed here either.
    has_ports = flow.proto in (TCP, UDP, SCTP)
    ports = {address_text(flow.src_ip): flow.src_port, address_text(flow.dst_ip): flow.dst_port}
    source, target = (
        _party(sorted(parties, key=lambda party: party not in ports), names)
        for parties in (evidence.sources, evidence.targets)
    )
    if has_ports:
        source, target = (replace(party, port=ports.get(party.ip or "")) for party in (source, target))
    return Contact(source, target, flow.proto, _community_id(flow))


def _party(parties: Iterable[str], names: Mapping[str, str]) -> Party:
    first = {form_of(party): party for party in reversed(list(parties))}
    ip = first.get("ip")
    return Party(ip=ip, mac=first.get("mac"), name=first.get("name") or names.get(ip or ""))


def _community_id(flow: Endpoints) -> str | None:
    if flow.proto in (TCP, UDP, SCTP) and None in (flow.src_port, flow.dst_port):
        return None
    return str(community_ids(pl.DataFrame([flow._asdict()], schema=ENDPOINTS)).item())
