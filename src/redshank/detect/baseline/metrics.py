"""What a profile counts, what is ordinary for any host, and how to say it."""

from typing import NamedTuple

import polars as pl

from redshank.detect.baseline.counting.kernel import ANSWER_BYTES, CALL_RATIO, HELD_SECONDS, LOOKUP_BYTES, METRIC_NAMES
from redshank.detect.baseline.flow_rows import FAILED, IS_COMMON, IS_LOOKUP
from redshank.detect.outcomes import IS_UDP, SECONDS

_ALL, _ONE = pl.lit(True), pl.lit(1)
_OUT, _BACK, _PACKETS = pl.col("src_bytes"), pl.col("dst_bytes"), pl.col("src_packets")
_PEER, _SERVICE = ("dst_ip",), ("proto", "port")
_CHANNEL = _PEER + _SERVICE
_LONG_QUERIES, _LONG_ANSWERS = _OUT - LOOKUP_BYTES * _PACKETS, _BACK - ANSWER_BYTES * pl.col("dst_packets")


class Metric(NamedTuple):
    label: str
    unit: str
    deed: str  # with the {amount}, and the {peers} and {service} that most of it went to
    flows: pl.Expr = _ALL  # those that count,
    weight: pl.Expr = _ONE  # and for how much
    within: tuple[str, ...] = ()  # it is the most that any one value of these columns gets
    is_inbound: bool = False
    is_rare: bool = False  # only peers that few of the site's hosts had used count


_NEW = pl.col("is_new_channel")
_IS_CALL = (IS_UDP & ~IS_COMMON & _OUT.is_between(_BACK, CALL_RATIO * _BACK, "none")).fill_null(False)
_OPENED, _IN_VAIN = "opened {amount} to {peers}", "opened {amount} in vain to {peers}"
_SENT, _FETCHED = "sent {amount} to {peers}", "fetched {amount} from {peers}"

# fmt: off
_METRICS = {
    "flows": Metric("connections", "connections", _OPENED),
    "packets": Metric("packets sent", "packets", _SENT, weight=_PACKETS),
    "sent": Metric("sent", "B", _SENT, weight=_OUT),
    "received": Metric("fetched", "B", _FETCHED, weight=_BACK),
    "failures": Metric("failed connections", "connections", _IN_VAIN, FAILED),
    "peers": Metric("peers", "hosts", "contacted {amount}"),
    "services": Metric("ports used", "ports", "used {amount} of {peers}"),
    "new_peers": Metric("first-seen peers", "hosts", "contacted {amount} for the first time"),
    "new_services": Metric("first-seen ports", "ports", "used {amount} for the first time, on {peers}"),
    "closed_ports": Metric(
        "closed ports of one peer", "ports", "tried {amount} in vain on {peers}", FAILED, within=_PEER),
    "silent_peers": Metric(
        "silent peers on one port", "hosts", "tried {service} in vain on {amount}", FAILED, within=_SERVICE),
    "repeats": Metric("connections to one destination", "connections", _OPENED, ~IS_LOOKUP, within=_CHANNEL),
    "new_repeats": Metric(
        "connections to one new destination", "connections", "opened {amount} to a new destination, {peers}",
        ~IS_LOOKUP & _NEW, within=_CHANNEL, is_rare=True),
    "new_service_flows": Metric(
        "connections on one new port", "connections", "took up {service}, with {amount} to {peers}",
        ~IS_COMMON & pl.col("is_new_service"), within=_SERVICE),
    "new_service_repeats": Metric(
        "connections to one peer on a new port", "connections", "took up {service}, with {amount} to {peers}",
        ~IS_COMMON & pl.col("is_new_service"), within=_CHANNEL),
    "held": Metric(
        "connections open at once to one peer", "connections", "held an average of {amount} open to {peers}",
        ~IS_LOOKUP & ~FAILED & (SECONDS >= HELD_SECONDS), SECONDS, _PEER),
    "upload": Metric(
        "uploaded to one rare outsider", "B", _SENT, ~pl.col("to_home") & ~_IS_CALL, _OUT - _BACK, _PEER, is_rare=True),
    "lookups": Metric("DNS queries", "queries", _SENT, IS_LOOKUP, _PACKETS),
    "new_lookups": Metric(
        "queries to one new DNS server", "queries", "sent {amount} to a new DNS server, {peers}",
        IS_LOOKUP & _NEW, _PACKETS, _PEER, is_rare=True),
    "socket_lookups": Metric(
        "DNS queries in one flow", "queries", "sent {amount} in a single flow to {peers}",
        IS_LOOKUP, _PACKETS, ("dst_ip", "src_port")),
    "long_lookups": Metric(
        "excess length of DNS queries", "B", "sent {amount} more than names need in DNS queries to {peers}",
        IS_LOOKUP & (_LONG_QUERIES > 0), _LONG_QUERIES),
    "long_answers": Metric(
        "excess length of DNS answers", "B", "drew {amount} more than answers need from the DNS server {peers}",
        IS_LOOKUP & (_LONG_ANSWERS > 0), _LONG_ANSWERS),
    "visits": Metric("connections to it", "connections", _OPENED, is_inbound=True),
    "visitors": Metric("visitors", "hosts", "contacted {peers}", is_inbound=True),
    "knocks": Metric("failed connections to it", "connections", _IN_VAIN, FAILED, is_inbound=True),
    "packets_in": Metric("packets taken in", "packets", _SENT, weight=_PACKETS, is_inbound=True),
    "taken": Metric("taken in", "B", _SENT, weight=_OUT, is_inbound=True),
    "served": Metric("served", "B", _FETCHED, weight=_BACK, is_inbound=True),
}
# fmt: on
METRICS = [_METRICS[name] for name in METRIC_NAMES]
_FAMILIES = (
    ("packets", "sent", "received", "upload"),
    ("flows", "peers", "services", "new_peers", "new_services", "failures"),
    ("closed_ports", "silent_peers"),
    ("repeats", "new_repeats", "new_service_flows", "new_service_repeats", "held"),
    ("lookups", "new_lookups", "socket_lookups", "long_lookups", "long_answers"),
    ("visits", "visitors", "knocks", "packets_in", "taken", "served"),
)
FAMILIES = [next(index for index, names in enumerate(_FAMILIES) if name in names) for name in METRIC_NAMES]
"""Of each metric. The budget gives each family a threshold of its own."""
SCALE_NAMES = ("five minutes", "hour", "day")
