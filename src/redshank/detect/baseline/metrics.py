"""What a profile counts, what is ordinary for any host, and how to say it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.detect.baseline.counting.kernel import LOOKUP_BYTES, METRIC_NAMES
from redshank.detect.baseline.flow_rows import FAILED, IS_COMMON, IS_LOOKUP

_ALL, _ONE = pl.lit(True), pl.lit(1)
_OUT, _BACK, _PACKETS = pl.col("src_bytes"), pl.col("dst_bytes"), pl.col("src_packets")
_PEER, _SERVICE = ("dst_ip",), ("proto", "port")


class Metric(NamedTuple):
    label: str
    unit: str
    deed: str  # with the {amount}, and the {peers} and {service} that most of it went to
    flows: pl.Expr = _ALL  # those that count,
    weight: pl.Expr = _ONE  # and for how much
    within: tuple[str, ...] = ()  # it is the most that any one value of these columns gets
    is_inbound: bool = False


# fmt: off
_METRICS = {
    "flows": Metric("connections", "connections", "opened {amount} to {peers}"),
    "packets": Metric("packets sent", "packets", "sent {amount} to {peers}", weight=_PACKETS),
    "sent": Metric("sent", "B", "sent {amount} to {peers}", weight=_OUT),
    "received": Metric("fetched", "B", "fetched {amount} from {peers}", weight=_BACK),
    "failures": Metric("failed connections", "connections", "opened {amount} in vain to {peers}", FAILED),
    "peers": Metric("peers", "hosts", "contacted {amount}"),
    "services": Metric("ports used", "ports", "used {amount} of {peers}"),
    "new_peers": Metric("first-seen peers", "hosts", "contacted {amount} for the first time"),
    "new_services": Metric("first-seen ports", "ports", "used {amount} for the first time, on {peers}"),
    "closed_ports": Metric("closed ports of one peer", "ports", "tried {amount} in vain on {peers}", FAILED, within=_PEER),
    "silent_peers": Metric("silent peers on one port", "hosts", "tried {service} in vain on {amount}", FAILED, within=_SERVICE),
    "repeats": Metric("connections to one destination", "connections", "opened {amount} to {peers}", ~IS_LOOKUP, within=_PEER + _SERVICE),
    "new_repeats": Metric("connections to one new destination", "connections", "opened {amount} to {peers}, which is new to it", ~IS_LOOKUP & pl.col("is_new_channel"), within=_PEER + _SERVICE),
    "new_service_flows": Metric("connections on one new port", "connections", "took up {service}, with {amount} to {peers}", ~IS_COMMON & pl.col("is_new_service"), within=_SERVICE),
    "upload": Metric("uploaded to one rare peer", "B", "sent {amount} to {peers}", pl.col("is_rare"), _OUT - _BACK, _PEER),
    "lookups": Metric("DNS queries", "queries", "sent {amount} to {peers}", IS_LOOKUP, _PACKETS),
    "long_lookups": Metric("excess length of DNS queries", "B", "sent {amount} more than names need in DNS queries to {peers}", IS_LOOKUP, _OUT - LOOKUP_BYTES * _PACKETS),
    "visits": Metric("connections to it", "connections", "opened {amount} to {peers}", is_inbound=True),
    "visitors": Metric("visitors", "hosts", "contacted {peers}", is_inbound=True),
    "knocks": Metric("failed connections to it", "connections", "opened {amount} in vain to {peers}", FAILED, is_inbound=True),
    "packets_in": Metric("packets taken in", "packets", "sent {amount} to {peers}", weight=_PACKETS, is_inbound=True),
    "taken": Metric("taken in", "B", "sent {amount} to {peers}", weight=_OUT, is_inbound=True),
    "served": Metric("served", "B", "fetched {amount} from {peers}", weight=_BACK, is_inbound=True),
}
# fmt: on
METRICS = [_METRICS[name] for name in METRIC_NAMES]
SCALE_NAMES = ("five minutes", "hour", "day")
