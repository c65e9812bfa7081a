"""Values that several logs spell alike. Each parser gives null for what it cannot read."""

from collections.abc import Callable, Mapping

import polars as pl

from redshank.schema.protocols import GRE, ICMP, ICMP_REPLY_TO, ICMPV6, SCTP, SECOND, TCP, UDP
from redshank.schema.tables import TIME

NETBIOS_PORT = 137  # its names look like DNS, and some tools log them as such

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


def look_up(text: pl.Expr, values: Mapping[str, object], kind: pl.DataType) -> pl.Expr:
    """As `replace_strict`, but several times as fast."""
    place = text.cast(pl.Enum(list(values)), strict=False).to_physical()
    return pl.lit(pl.Series(list(values.values()), dtype=kind)).gather(place).alias(text.meta.output_name())


def by_distinct(texts: pl.Series, **parsers: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    """A column from each parser, worked out once for each distinct text: much faster where there are few."""
    distinct = texts.unique().drop_nulls()
    parsed = distinct.to_frame().select(**{name: parse(pl.col(texts.name)) for name, parse in parsers.items()})
    return parsed.select(pl.all().gather(texts.cast(pl.Enum(distinct)).to_physical()))


def protocol_number(text: pl.Expr) -> pl.Expr:
    """From a name in any letter case, or from a number."""
    numbers = {str(number): number for number in range(256)}
    return look_up(text.str.strip_chars().str.to_lowercase(), _PROTOCOLS | numbers, pl.UInt16())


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
