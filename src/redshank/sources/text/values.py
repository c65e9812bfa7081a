"""Values that several logs spell alike. Each parser gives null for what it cannot read."""

from collections.abc import Callable

import polars as pl

from redshank.schema.protocols import GRE, ICMP, ICMP_REPLY_TO, ICMPV6, SCTP, SECOND, TCP, UDP
from redshank.schema.tables import TIME

# fmt: off
_PROTOCOLS = {
    "hopopt": 0, "icmp": ICMP, "igmp": 2, "ipip": 4, "ipv4": 4, "ipencap": 4, "ip-in-ip": 4, "tcp": TCP, "egp": 8,
    "udp": UDP, "dccp": 33, "ipv6": 41, "ipv6-route": 43, "ipv6-frag": 44, "rsvp": 46, "gre": GRE, "esp": 50, "ah": 51,
    "icmp6": ICMPV6, "icmpv6": ICMPV6, "ipv6-icmp": ICMPV6, "ipv6-nonxt": 59, "ipv6-opts": 60, "eigrp": 88, "ospf": 89,
    "ospfigp": 89, "pim": 103, "vrrp": 112, "l2tp": 115, "sctp": SCTP, "udplite": 136,
}
_SERVICE_ALIASES = {
    "ssl": "tls", "rfb": "vnc", "pgsql": "postgresql", "bittorrent-dht": "bittorrent", "krb5": "krb", "krb_tcp": "krb",
    "dcerpc": "dce_rpc", "http2": "http", "ldap_tcp": "ldap", "ldap_udp": "ldap", "failed": None, "unknown": None,
    "": None,
}
# fmt: on
_COUNTERPARTS = {
    proto << 8 | one: other
    for proto, replies in ICMP_REPLY_TO.items()
    for pair in replies.items()
    for one, other in (pair, pair[::-1])
}


def by_distinct(texts: pl.Expr, parse: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """`parse(texts)`, worked out once for each distinct text: much faster where there are few."""
    distinct = texts.unique(maintain_order=True)
    return texts.replace_strict(distinct, parse(distinct), default=None)


def protocol_number(text: pl.Expr) -> pl.Expr:
    """From a name in any letter case, or from a number."""
    return by_distinct(text, _protocol_number)


def _protocol_number(text: pl.Expr) -> pl.Expr:
    name = text.str.strip_chars().str.to_lowercase()
    named = name.replace_strict(_PROTOCOLS, default=None, return_dtype=pl.UInt16)
    return pl.coalesce(named, name.cast(pl.UInt8, strict=False))


def service_name(name: pl.Expr) -> pl.Expr:
    """Another tool's name for a service, as the meter spells it."""
    return name.str.to_lowercase().replace(_SERVICE_ALIASES)


def icmp_dst_port(proto: pl.Expr, icmp_type: pl.Expr, code: pl.Expr) -> pl.Expr:
    """As in the meter, `src_port` is the type, and this is the type that goes the other way or else the code."""
    key = proto.cast(pl.Int64) * 256 + icmp_type
    return pl.coalesce(key.replace_strict(_COUNTERPARTS, default=None, return_dtype=pl.Int64), code)


def microseconds(seconds: pl.Expr) -> pl.Expr:
    return (seconds * SECOND).round().cast(pl.Int64, strict=False)


def epoch_time(seconds: pl.Expr) -> pl.Expr:
    return microseconds(seconds).cast(TIME)


def offset_time(text: pl.Expr) -> pl.Expr:
    """From ISO 8601 with `Z` or an offset."""
    return text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False, cache=False)


def host_name(text: pl.Expr) -> pl.Expr:
    """A name from DNS, TLS or HTTP: in lower case, and without a closing dot."""
    name = text.str.to_lowercase().str.strip_suffix(".")
    return pl.when(name != "").then(name)


def without_port(host: pl.Expr) -> pl.Expr:
    return host.str.replace(r"^(\[.*\]|[^:]*):\d*$", "$1")
