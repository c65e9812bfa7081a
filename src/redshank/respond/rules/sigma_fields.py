"""A condition on a model's column as a Sigma search on a flow's fields."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from redshank.features.flows import FLOW_FEATURES
from redshank.features.kdd.stream import KDD_FEATURES
from redshank.schema.protocols import (
    EPHEMERAL_PORT,
    ICMP,
    ICMPV6,
    OTHER_PORT,
    PORT_RANKS,
    PROTOCOL_NAMES,
    SCTP,
    TCP,
    UDP,
)
from redshank.schema.rulebook import Among, Condition, Network, Pattern, Range, Special
from redshank.schema.tables import DISPLACED, FLOW_DETAILS, FLOWS, SIDES

_PUBLIC = {**FLOWS, **FLOW_DETAILS}
_OF_FLOWS = {name: name for name in FLOW_FEATURES} | {own: public for public, own in DISPLACED.items()}
_OF_KDD = {f"{side}_bytes": f"{side}_payload_bytes" for side in SIDES} | {"protocol_type": "proto"}
_PROTOCOLS = {
    "protocol": {name: [number] for number, name in PROTOCOL_NAMES.items()}
    | {str(number): [number] for number in range(256) if number not in PROTOCOL_NAMES},
    "protocol_type": {"tcp": [TCP], "udp": [UDP], "icmp": [ICMP, ICMPV6]},
}
_NAMED_PORTS = {str(port) for port, rank in enumerate(PORT_RANKS.tolist()) if rank not in (EPHEMERAL_PORT, OTHER_PORT)}
_OPPOSITES = {"gt": "lte", "gte": "lt", "lt": "gte", "lte": "gt"}
_MOST_LISTED = 1000
_OF_ONE_CASE = ("state", "port_class")  # their values are Redshank's own words, and none differ only by case


class Search(NamedTuple):
    """Any one of the maps must match, with all of its entries."""

    name: str
    maps: list[dict[str, Any]]
    is_negated: bool = False

    @property
    def fields(self) -> list[str]:
        return [key.partition("|")[0] for key in self.maps[0]]


def fields_of(columns: Sequence[str]) -> Mapping[str, str]:
    """The field that each of a model's columns is, if any. A foreign table may use a field's name for another thing."""
    if set(columns) <= _OF_FLOWS.keys() | _PUBLIC.keys():
        return {name: _OF_FLOWS.get(name, name) for name in columns}
    return _OF_KDD if set(columns) <= set(KDD_FEATURES) else {}


def why_no_search(condition: Condition) -> str:
    match condition:
        case Special():
            return condition.why_not_sigma
        case Among(column="protocol_type") if not _PROTOCOLS["protocol_type"].keys() >= set(condition.values):
            return "it names a protocol_type that KDD's features do not have"
        case Network(network=network) if "." in network.partition("/")[2]:
            return "Sigma's cidr cannot have a wildcard in the middle of an address"
        case Pattern() if "?" in condition.digits.rstrip("?") and len(_ports(condition)) > _MOST_LISTED:
            return "Sigma has no wildcard for the digits of a number, and they stand for too many ports to list"
    return ""


def search_for(condition: Condition, field: str) -> Search:
    match condition:
        case Range():
            return _range_search(condition, field)
        case Among():
            return _among_search(condition, field)
        case Network(network=network):
            return Search(field, [{f"{field}|cidr": network}])
        case Pattern():
            low, high = (int(condition.digits.replace("?", digit)) for digit in "09")
            if "?" in condition.digits.rstrip("?"):
                return Search(field, [{field: _ports(condition) or low}])
            return Search(field, [{f"{field}|gte": low, f"{field}|lte": high} if low < high else {field: low}])
    raise ValueError(why_no_search(condition))


def _ports(pattern: Pattern) -> list[int]:
    choices = ("0123456789" if digit == "?" else digit for digit in pattern.digits)
    return [port for digits in itertools.product(*choices) if (port := int("".join(digits))) < len(PORT_RANKS)]


def _range_search(condition: Range, field: str) -> Search:
    limits = {name: _limit(field, name, value) for name, value in condition.limits().items()}
    if not limits:
        return Search(field, [{field: None}], is_negated=not condition.is_outside)
    maps: list[dict[str, Any]] = [{f"{field}|{name}": value for name, value in limits.items()}]
    if condition.is_outside:
        maps = [{f"{field}|{_OPPOSITES[name]}": value} for name, value in limits.items()]
    return Search(field, [*maps, {field: None}] if condition.or_missing else maps)


def _limit(field: str, comparison: str, exact: float) -> float:
    """A short number that parts the field's possible values just as `exact` does."""
    if comparison in ("gte", "lt"):  # a rule learner's, which are short already
        return int(exact) if exact.is_integer() and abs(exact) < 1e15 else exact
    if field in _PUBLIC and _PUBLIC[field].is_integer():
        return math.floor(exact)
    if field == "seconds" and abs(exact) < 1e8:  # half-way between two microseconds, clear of any rounding
        return round((math.floor(exact * 1e6) + 0.5) / 1e6, 7)
    return exact


def _among_search(condition: Among, field: str) -> Search:
    column, values = condition.column, condition.values
    entries: dict[str, Any]
    if column in _PROTOCOLS and all(value in _PROTOCOLS[column] for value in values):
        entries = {"proto": sorted(number for value in values for number in _PROTOCOLS[column][value])}
    elif column == "port_class" and _NAMED_PORTS.issuperset(values):
        entries = {"dst_port": sorted(map(int, values)), "proto": [TCP, UDP, SCTP]}
    else:
        entries = {field if field in _OF_ONE_CASE else f"{field}|cased": [*map(_literal, values)]}
    search = {key: each[0] if len(each) == 1 else each for key, each in entries.items()}
    return Search(next(iter(search)).partition("|")[0], [search], condition.is_negated)


def _literal(text: str) -> str:
    return re.sub(r"[*?\\]", r"\\\g<0>", text)
