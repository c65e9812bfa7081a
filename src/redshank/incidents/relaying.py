"""Keeps resolvers, proxies and gateways from being blamed for their clients."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

from redshank.detect.outcomes import WEB_PORTS
from redshank.detect.relays import DNS_PORT, Relays, Role
from redshank.schema.addresses import address_number
from redshank.schema.findings import Evidence, Kind

_LOOKUPS: tuple[Kind, ...] = ("dns_tunnel", "generated_domains")
_FETCHES: tuple[Kind, ...] = ("beacon", "exfiltration", "host_sweep", "signature", "anomaly")
_SLACK = timedelta(minutes=1)
_ALIKE = 0.8


def blame_clients(evidence: Iterable[Evidence], relays: Relays) -> Iterator[Evidence]:
    """Drop what a relay repeated of a client that is in sight, and mark what it did for one that is not."""
    by_kind: dict[Kind, list[Evidence]] = defaultdict(list)
    for each in evidence:
        by_kind[each.kind].append(each)
    for same_kind in by_kind.values():
        roles = [_role_in(each, relays) for each in same_kind]
        for each, role in zip(same_kind, roles, strict=True):
            if role is None:
                yield each
            elif not _is_fan_out(each) and not any(
                _repeats(each, role, other, other_role) for other, other_role in zip(same_kind, roles, strict=True)
            ):
                yield replace(each, is_relayed=True, actor=f"A client of {role} {each.sources[0]}")


def _role_in(evidence: Evidence, relays: Relays) -> Role | None:
    """The role in which the source may have done this for another. Anything else that a relay does is its own deed."""
    source = address_number(evidence.sources[0]) if evidence.source_count == 1 and evidence.sources else None
    if source is None:
        return None
    is_leaving = evidence.direction in ("outbound", "external")
    is_lookup = evidence.kind in _LOOKUPS or (evidence.kind == "signature" and evidence.traffic.ports == (DNS_PORT,))
    is_web = set(evidence.traffic.ports) <= set(WEB_PORTS)
    covers: dict[Role, bool] = {
        "resolver": is_lookup or (is_leaving and evidence.traffic.ports == (DNS_PORT,)),
        "proxy": is_lookup or (is_leaving and evidence.kind in _FETCHES and (is_web or evidence.kind != "host_sweep")),
        "gateway": is_leaving,
    }
    return next((role for role in relays.roles(source) if covers[role]), None)


def _is_fan_out(evidence: Evidence) -> bool:
    """Among all the servers that a site asks for, many are dead."""
    ports = set(evidence.traffic.ports)
    return evidence.kind == "host_sweep" and bool(ports) and ports <= {DNS_PORT, *WEB_PORTS}


def _repeats(relayed: Evidence, role: Role, other: Evidence, other_role: Role | None) -> bool:
    """Whether the other evidence shows the same deed, nearer to the client."""
    if other.sources == relayed.sources or max(relayed.start, other.start) > min(relayed.end, other.end) + _SLACK:
        return False
    shared = set(relayed.targets) & set(other.targets)
    if relayed.sources[0] in other.targets:
        return bool(shared) or relayed.kind in ("generated_domains", "anomaly") or _is_as_large(relayed, other)
    if relayed.kind == "dns_tunnel":  # a server in common says nothing, and a domain does at any remove
        return other_role is None and any(address_number(name) is None for name in shared)
    if relayed.kind == "generated_domains":
        return other_role is None and _is_as_large(relayed, other)
    return other_role is None and role == "gateway" and bool(shared)


def _is_as_large(one: Evidence, other: Evidence) -> bool:
    """For legs with no target in common, such as where the client names a server and the proxy has its address."""
    smaller, larger = sorted(each.observations[0].seen for each in (one, other))
    return smaller >= _ALIKE * larger
