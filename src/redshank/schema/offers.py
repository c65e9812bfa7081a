"""The narrowest allow rules that cover an incident, and the widest that a store accepts."""

import re
from dataclasses import replace

from redshank.schema.addresses import IPV4, Network, address_number
from redshank.schema.allowing import Allowance, addresses_among, names_among
from redshank.schema.errors import UsageError
from redshank.schema.findings import Evidence, Incident
from redshank.schema.settings import AllowRule
from redshank.schema.verdicts import grounds

_FEW = 4
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.){1,30}[a-z][a-z0-9-]{0,62}")  # a name from traffic brings no wildcard
_NAMED_KINDS = ("beacon", "exfiltration", "dns_tunnel")
_CROWD_KINDS = ("flood", "slow_dos", "anomaly")
_WIDEST_OFFERED, _WIDEST_IPV4, _WIDEST_IPV6 = 1 << 16, 1 << 24, 1 << 96  # addresses
_MOST_ENTRIES = 100


def offered_rules(incident: Incident) -> tuple[AllowRule, ...]:
    """One for each deed. There is none for a deed that only a wide rule would cover."""
    kinds: dict[AllowRule, dict[str, None]] = {}
    for evidence in grounds(incident):
        if scope := _scope(evidence):
            kinds.setdefault(scope, {})[evidence.kind] = None
    return tuple(replace(scope, kind=tuple(some)) for scope, some in kinds.items())


def require_narrow(rule: AllowRule) -> None:
    Allowance(rule)
    texts = rule.source + rule.target + rule.address + rule.network
    if len(texts + rule.domain + rule.program) + len(rule.port) > _MOST_ENTRIES:
        raise UsageError(f"an allow rule takes at most {_MOST_ENTRIES} entries")
    if not (texts or rule.domain or rule.program):
        raise UsageError("an allow rule must name a source, a target, a domain or a program")
    for text, network in zip(texts, map(Network.parse, texts), strict=True):
        is_ipv4 = network.first <= IPV4.last and IPV4.first <= network.last
        if network.last - network.first >= (_WIDEST_IPV4 if is_ipv4 else _WIDEST_IPV6):
            raise UsageError(f"{text} is too wide for an allow rule: the widest is a /8, or a /32 in IPv6")
    for domain in rule.domain:
        if "*" in domain and "." not in domain.strip().strip("*."):
            raise UsageError(f"{domain} is too wide for an allow rule: name a domain, such as *.example.com")


def _scope(evidence: Evidence) -> AllowRule | None:
    sources = evidence.sources if _are_few(evidence.sources, evidence.source_count) else ()
    if evidence.process:
        program = evidence.process.path or evidence.process.program
        return AllowRule(source=sources, program=(program,) if program else ()) if sources else None
    domain, port = _domain(evidence), evidence.traffic.ports
    target = () if domain else _target(evidence)
    if sources:  # a relay's address stands for all of its clients
        is_narrow = bool(domain or (target and evidence.kind != "generated_domains")) or not evidence.is_relayed
    else:  # such as a rush on a web server
        is_crowd = evidence.source_count > _FEW and evidence.kind in _CROWD_KINDS
        is_narrow = is_crowd and bool(port) and _are_few(evidence.targets, evidence.target_count)
    return AllowRule(source=sources, target=target, domain=domain, port=port) if is_narrow else None


def _are_few(parties: tuple[str, ...], count: int) -> bool:
    return 0 < count <= len(parties) <= _FEW and None not in map(address_number, parties)


def _domain(evidence: Evidence) -> tuple[str, ...]:
    names = [name.lower().rstrip(".") for name in names_among(evidence.targets)]
    if evidence.kind not in _NAMED_KINDS or len(names) > _FEW or not all(map(_NAME.fullmatch, names)):
        return ()
    return tuple(f"*.{name}" if evidence.kind == "dns_tunnel" else name for name in names)


def _target(evidence: Evidence) -> tuple[str, ...]:
    """Each of a few, or else the network around them, if they are all known and lie close together."""
    numbers = addresses_among(evidence.targets)
    if not numbers or len(evidence.targets) < evidence.target_count:
        return ()
    if len(numbers) <= _FEW:
        return tuple(str(Network(number, number)) for number in sorted(numbers))
    network = Network.around(min(numbers), max(numbers))
    return (str(network),) if network.last - network.first < _WIDEST_OFFERED else ()
