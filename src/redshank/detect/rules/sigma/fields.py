"""Which rows a Sigma log source stands for, and which column each field's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from redshank.detect.rules.sigma.documents import RuleError
from redshank.features.flows import DERIVED, FLOW_FEATURES, SECONDS
from redshank.schema.addresses import ADDRESS, IPV4
from redshank.schema.dns_codes import RCODES, RECORD_TYPES
from redshank.schema.protocols import PROTOCOL_NAMES
from redshank.schema.tables import DNS, FLOW_DETAILS, FLOWS, REQUESTS, TIME, Columns, Table

_NAMES = ("server_name", "query", "dns_query", "uri", "user_agent", "referrer")
_CODES = {
    "proto": {name: number for number, name in PROTOCOL_NAMES.items()},
    **dict.fromkeys(("type", "dns_type"), RECORD_TYPES),
    **dict.fromkeys(("rcode", "dns_rcode"), RCODES),
}


@dataclass(frozen=True)
class Field:
    name: str
    kind: Literal["number", "address", "text"] = field(compare=False)
    value: pl.Expr = field(compare=False)
    codes: Mapping[str, int] = field(compare=False, default_factory=dict)  # other spellings of its numbers
    is_varied: bool = field(compare=False, default=False)  # text that few rows share, so worth filtering by
    stands_for_uri: bool = field(compare=False, default=False)  # public rules also give it paths


@dataclass(frozen=True)
class Source:
    name: str
    table: Table = field(compare=False)
    fields: Mapping[str, Field] = field(compare=False)  # by every name, in lower case
    scope: pl.Expr | None = field(compare=False, default=None)

    def find(self, name: str) -> Field:
        if name.lower() not in self.fields:
            raise RuleError(f"Redshank does not read the field {name} of {self.name}")
        return self.fields[name.lower()]


def _columns(columns: Columns) -> list[Field]:
    def field_of(name: str, kind: pl.DataType) -> Field:
        if kind == ADDRESS:
            return Field(name, "address", pl.col(name))
        if kind.is_numeric():
            return Field(name, "number", pl.col(name).cast(pl.Float64), _CODES.get(name, {}))
        return Field(name, "text", pl.col(name).cast(pl.String), is_varied=name in _NAMES)

    return [field_of(name, kind) for name, kind in columns.items() if kind != TIME]


def _text(name: str, value: pl.Expr, is_varied: bool = False, stands_for_uri: bool = False) -> Field:
    return Field(name, "text", value.cast(pl.String), is_varied=is_varied, stands_for_uri=stands_for_uri)


def _named(fields: list[Field], *aliases: Mapping[str, str]) -> dict[str, Field]:
    own = {each.name: each for each in fields}
    pairs = [pair for group in (_ENDPOINT_ALIASES, *aliases) for pair in group.items()]
    return own | {alias.lower(): own[name] for name, others in pairs for alias in others.split()}


_ENDPOINT_ALIASES = {
    "src_ip": "id.orig_h SourceIp c-ip source.ip",
    "src_port": "id.orig_p SourcePort source.port",
    "dst_ip": "id.resp_h DestinationIp dest_ip s-ip destination.ip",
    "dst_port": "id.resp_p DestinationPort dest_port s-port destination.port",
}
_FLOW_ALIASES = {
    "proto": "ip_proto network.transport",
    "state": "conn_state",
    "seconds": "duration",
    "src_packets": "orig_pkts",
    "dst_packets": "resp_pkts",
    "src_bytes": "orig_ip_bytes",
    "dst_bytes": "resp_ip_bytes",
    "src_payload_bytes": "orig_bytes",
    "dst_payload_bytes": "resp_bytes",
    "server_name": "DestinationHostname sni",
    "from_home": "Initiated local_orig",
    "to_home": "local_resp",
    "is_ipv6": "SourceIsIpv6 DestinationIsIpv6",
}
_DNS_ALIASES = {
    "query": "QueryName rrname",
    "type": "qtype qtype_name record_type",
    "rcode": "rcode_name",
    "answer": "answers",
}
_HOST_ALIASES = {"server_name": "host cs-host r-dns"}
_REQUEST_ALIASES = {
    "method": "cs-method",
    "uri": "cs-uri",
    "user_agent": "c-useragent cs-user-agent",
    "referrer": "cs-referrer cs-referer",
    "status_code": "sc-status",
    "request_bytes": "request_body_len cs-bytes",
    "response_bytes": "response_body_len sc-bytes",
    "c-uri-stem": "cs-uri-stem",
    "c-uri-query": "cs-uri-query",
}

_FLOW_FIELDS = [
    *_columns({**FLOWS, **FLOW_DETAILS}),
    *_columns({name: pl.Float64() for name in FLOW_FEATURES if name in DERIVED}),
    Field("seconds", "number", SECONDS),
    *(_text(name, pl.col(name)) for name in ("protocol", "port_class", "from_home", "to_home")),
    _text("is_ipv6", ~IPV4.holds(pl.col("dst_ip"))),
]
_URI, _HOST = pl.col("uri"), pl.col("server_name")
_PATH = _URI.str.extract(r"^(?:\w+://[^/?]*)?([^?]*)")
_WHOLE_URL = pl.when(_URI.str.starts_with("/") & _HOST.is_not_null()).then("http://" + _HOST + _URI).otherwise(_URI)
_REQUEST_FIELDS = [
    *_columns(REQUESTS),
    _text("c-uri", _WHOLE_URL, is_varied=True, stands_for_uri=True),
    _text("c-uri-stem", _PATH, is_varied=True),
    _text("c-uri-query", _URI.str.extract(r"\?(.*)"), is_varied=True, stands_for_uri=True),
    _text("c-uri-extension", _PATH.str.extract(r"\.([^./]+)$")),
]
_SERVICE = pl.col("service")

CONNECTIONS = Source("connections", "flows", _named(_FLOW_FIELDS, _FLOW_ALIASES))
TLS = Source("TLS sessions", "flows", CONNECTIONS.fields, _SERVICE.is_in(["tls", "quic"]))
QUERIES = Source("DNS queries", "dns", _named(_columns(DNS), _DNS_ALIASES))
HTTP = Source("HTTP requests", "requests", _named(_REQUEST_FIELDS, _HOST_ALIASES, _REQUEST_ALIASES))
NAMED_FLOWS = Source(
    "flows with a server name",
    "flows",
    _named([each for each in _FLOW_FIELDS if each.name in REQUESTS], _HOST_ALIASES),
    _HOST.is_not_null(),
)
"""Stands in for `HTTP` where no request is logged, as in a capture, for rules that ask only who spoke to which host."""

_CATEGORIES = {
    **dict.fromkeys(("network_connection", "firewall", "netflow"), CONNECTIONS),
    **dict.fromkeys(("dns", "dns_query"), QUERIES),
    **dict.fromkeys(("proxy", "webserver"), HTTP),
}
_LOGS = {"conn": CONNECTIONS, "netflow": CONNECTIONS, "ssl": TLS, "tls": TLS, "dns": QUERIES, "http": HTTP}


def source_of(logsource: Mapping[str, object]) -> Source:
    category, product, service = (str(logsource.get(key) or "").lower() for key in ("category", "product", "service"))
    if category in _CATEGORIES:
        return _CATEGORIES[category]
    if service in _LOGS and product in ("", "zeek", "redshank"):
        return _LOGS[service]
    name = "/".join(filter(None, (product, category, service))) or "none"
    raise RuleError(f"its log source ({name}) is not one of connections, DNS, TLS or HTTP")
