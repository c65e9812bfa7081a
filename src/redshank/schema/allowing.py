"""Allow rules: traffic that the user vouches for, and that no detector should hold against anyone."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import polars as pl

from redshank.schema.addresses import ADDRESS, Network, address_number, within
from redshank.schema.errors import UsageError
from redshank.schema.findings import KINDS, Evidence
from redshank.schema.settings import AllowRule
from redshank.schema.wording import suggestion

_NAME_COLUMNS = ("server_name", "query")
_CALLS_OUT = ("beacon", "exfiltration", "anomaly")


class Allowance:
    """One rule, checked and ready to match. Everything that it gives must hold, and any one entry of a list will do."""

    def __init__(self, rule: AllowRule) -> None:
        if rule == AllowRule(reason=rule.reason):
            raise UsageError("an allow rule with no condition would hide everything")
        for kind in rule.kind:
            if kind not in KINDS:
                raise UsageError(f"allow.kind: there is no kind {kind!r}{suggestion(kind, KINDS)}")
        if any(port > 65535 for port in rule.port):
            raise UsageError(f"allow.port: {max(rule.port)} is not a port")
        self._rule = rule
        self._either, self._sources, self._targets = (
            [Network.parse(text) for text in texts] for texts in (rule.address + rule.network, rule.source, rule.target)
        )
        self._domains = "|".join(map(_domain_pattern, rule.domain))

    def applies_to(self, kind: str) -> bool:
        return not self._rule.kind or kind in self._rule.kind

    def covers_evidence(self, evidence: Evidence, names: Mapping[str, str] | None = None) -> bool:
        """Whether `covers` holds for all the traffic behind it, as far as it says. `names` are those of addresses."""
        rule, ports = self._rule, evidence.traffic.ports
        if not self.applies_to(evidence.kind):
            return False
        if evidence.process or rule.program:
            return self._covers_process_of(evidence)
        sources, targets = (evidence.sources, evidence.source_count), (evidence.targets, evidence.target_count)
        return (
            (not self._sources or _all_within(*sources, self._sources))
            and (not self._targets or _all_within(*targets, self._targets))
            and (not self._either or _all_within(*sources, self._either) or _all_within(*targets, self._either))
            and (not rule.port or (bool(ports) and set(ports) <= set(rule.port)))
            and (not self._domains or self._covers_names_of(evidence, names or {}))
        )

    def _covers_names_of(self, evidence: Evidence, names: Mapping[str, str]) -> bool:
        named = names_among(evidence.targets)
        if not named and evidence.direction == "outbound" and evidence.kind in _CALLS_OUT:
            named = [names.get(each, "") for each in evidence.targets]
        below = "x." if evidence.kind == "dns_tunnel" else ""  # a tunnel's queries lie below the domain that it names
        is_whole = bool(named) and len(evidence.targets) >= evidence.target_count
        return is_whole and all(re.search(self._domains, below + name.lower()) for name in named)

    def _covers_process_of(self, evidence: Evidence) -> bool:
        """For evidence from system calls, once its host has an address."""
        if not evidence.process:
            return False
        programs = self._rule.program
        if programs and not {evidence.process.program, evidence.process.path} & set(programs):
            return False
        addresses = [address_number(text) or 0 for text in (*evidence.sources, *evidence.aliases)]
        host = pl.DataFrame({"src_ip": addresses}, {"src_ip": ADDRESS}).with_columns(dst_ip=pl.lit(None, ADDRESS))
        return bool(host.select(self._covers_traffic(host.columns).any()).item())

    def covers(self, columns: Collection[str]) -> pl.Expr:
        """Which rows of a table with these columns the rule vouches for."""
        return self._covers_traffic(columns) & (not self._rule.program)

    def _covers_traffic(self, columns: Collection[str]) -> pl.Expr:
        source, target = pl.col("src_ip"), pl.col("dst_ip")
        name = next((pl.col(name) for name in _NAME_COLUMNS if name in columns), pl.lit(None, pl.String))
        port = pl.col("dst_port") if "dst_port" in columns else pl.lit(None, pl.UInt16)
        conditions = (
            (self._either, within(source, self._either) | within(target, self._either)),
            (self._sources, within(source, self._sources)),
            (self._targets, within(target, self._targets)),
            (self._rule.port, port.is_in(self._rule.port)),
            (self._domains, name.str.contains(self._domains)),
        )
        return pl.all_horizontal(source.is_not_null(), *(test for given, test in conditions if given)).fill_null(False)


def addresses_among(parties: Iterable[str]) -> list[int]:
    return [number for number in map(address_number, parties) if number is not None]


def names_among(parties: Iterable[str]) -> list[str]:
    return [each for each in parties if address_number(each) is None]


def _all_within(parties: Sequence[str], count: int, networks: Sequence[Network]) -> bool:
    """Evidence lists only its most active parties, and nothing is assumed of the rest."""
    addresses = addresses_among(parties) if len(parties) >= count else []
    return bool(addresses) and all(any(address in network for network in networks) for address in addresses)


def _domain_pattern(domain: str) -> str:
    """`*.example.com` is that domain and all below it; a plain name is only itself."""
    name = domain.strip().lower().rstrip(".")
    bare = name.removeprefix("*.")
    with suppress(UnicodeError):  # a label is empty or too long
        if re.fullmatch(r"[\w.-]+", bare):
            return ("^" if bare == name else r"(?:^|\.)") + re.escape(bare.encode("idna").decode()) + r"\.?$"
    raise UsageError(f"allow.domain: {domain!r} is not a name such as example.com or *.example.com")
