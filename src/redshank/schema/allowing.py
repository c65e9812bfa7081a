"""Allow rules: traffic that the user vouches for, and that no detector should hold against anyone."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from redshank.schema.addresses import ADDRESS, Network, address_number, within
from redshank.schema.errors import UsageError
from redshank.schema.findings import KINDS, Evidence
from redshank.schema.settings import AllowRule
from redshank.schema.wording import suggestion

_NAME_COLUMNS = ("server_name", "query")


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

    def covers_domain_of(self, evidence: Evidence) -> bool:
        """For evidence whose domain came from DNS alone, so that its flows could not match."""
        names_only = replace(self._rule, domain=(), kind=(), reason="") == AllowRule()
        is_named = bool(self._domains and evidence.targets and re.search(self._domains, evidence.targets[-1]))
        return (
            names_only and is_named and self.applies_to(evidence.kind) and evidence.kind in ("beacon", "exfiltration")
        )

    def covers_process_of(self, evidence: Evidence) -> bool:
        """For evidence from system calls, once its host has an address."""
        if not (evidence.process and self.applies_to(evidence.kind)):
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


def _domain_pattern(domain: str) -> str:
    """`*.example.com` is that domain and all below it; a plain name is only itself."""
    name = domain.strip().lower().rstrip(".")
    bare = name.removeprefix("*.")
    if not re.fullmatch(r"[\w.-]+", bare):
        raise UsageError(f"allow.domain: {domain!r} is not a name such as example.com or *.example.com")
    return ("^" if bare == name else r"(?:^|\.)") + bare.encode("idna").decode().replace(".", r"\.") + r"\.?$"
