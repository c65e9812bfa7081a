"""Reads templates, and compiles each to the steps that unpack its records."""

import functools
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from redshank.sources.netflow.framing import FIRST_DATA_SET, IPFIX
from redshank.sources.netflow.unpacking import VARIABLE

_REVERSE_ENTERPRISE, _ENTERPRISE_BIT = 29305, 0x8000
_UNKNOWN = 0

# By IANA's numbers, negated for the reverse direction of a biflow.
# fmt: off
_INTEGERS = {
    1: "bytes", 2: "packets", 23: "post_bytes", 24: "post_packets", 85: "total_bytes", 86: "total_packets",
    -1: "reverse_bytes", -2: "reverse_packets", -85: "reverse_total_bytes", -86: "reverse_total_packets",
    231: "initiator_bytes", 232: "responder_bytes", 298: "initiator_packets", 299: "responder_packets",
    4: "proto", 6: "flags", -6: "reverse_flags", 7: "src_port", 11: "dst_port",
    180: "src_port", 181: "dst_port", 182: "src_port", 183: "dst_port",
    32: "icmp", 139: "icmp6", -32: "reverse_icmp", -139: "reverse_icmp6",
    176: "icmp_type", 177: "icmp_code", 178: "icmp6_type", 179: "icmp6_code",
    22: "start_uptime", 21: "end_uptime", 150: "start_s", 151: "end_s", 152: "start_ms", 153: "end_ms",
    158: "start_ago", 159: "end_ago", 160: "boot_ms", 161: "duration_ms", 162: "duration_us",
    322: "seen_s", 323: "seen_ms", 233: "event", 40005: "event",
    34: "interval", 50: "random_interval", 305: "taken", 306: "passed", 309: "drawn", 310: "population",
    48: "sampler", 302: "sampler",
}
_EXACT = {  # by number and size, the columns among which the field is divided
    (8, 4): ("src_v4",), (12, 4): ("dst_v4",), (27, 16): ("src_high", "src_low"), (28, 16): ("dst_high", "dst_low"),
    **{(number + (edge == "end"), 8): (f"{edge}_ntp", f"{edge}_fraction") for number in (154, 156)
       for edge in ("start", "end")},
    (324, 8): ("seen_ntp", "seen_fraction"), (325, 8): ("seen_ntp", "seen_fraction"),
}
_V5_FIELDS = [
    (8, 4), (12, 4), (_UNKNOWN, 8), (2, 4), (1, 4), (22, 4), (21, 4), (7, 2), (11, 2), (_UNKNOWN, 1), (6, 1), (4, 1),
    (_UNKNOWN, 9),
]
# fmt: on
COLUMNS = tuple(dict.fromkeys([*_INTEGERS.values(), *(name for names in _EXACT.values() for name in names)]))
_Field: TypeAlias = tuple[int, int]  # number and size


@dataclass(frozen=True, eq=False)
class Template:
    steps: tuple[tuple[int, str | None], ...]  # size and column
    shortest: int
    is_options: bool
    is_flow: bool


def compile_template(fields: list[_Field], is_options: bool = False) -> Template:
    """Of a field that repeats, the first counts: it is the outer header."""
    steps: list[tuple[int, str | None]] = []
    taken: set[str] = set()
    for number, size in fields:
        names = (_INTEGERS[number],) if number in _INTEGERS and 0 < size <= 8 else _EXACT.get((number, size), ())
        if names and taken.isdisjoint(names):
            steps += [(size // len(names), name) for name in names]
            taken.update(names)
        elif steps and steps[-1][1] is None and steps[-1][0] + size < VARIABLE:
            steps[-1] = steps[-1][0] + size, None
        else:
            steps.append((size, None))
    is_flow = not is_options and ({"src_v4", "dst_v4"} <= taken or {"src_low", "dst_low"} <= taken)
    return Template(tuple(steps), sum(1 if size == VARIABLE else size for _, size in fields), is_options, is_flow)


V5_TEMPLATE = compile_template(_V5_FIELDS)


@functools.lru_cache(maxsize=256)
def read_templates(body: bytes, version: int, set_id: int) -> dict[int, Template]:
    """The templates of a set by their numbers, up to any damage. Exporters repeat them, hence the cache."""
    templates = {}
    with suppress(struct.error):
        for number, fields in _declarations(body, version, is_options := bool(set_id & 1)):
            if (template := compile_template(fields, is_options)).shortest:
                templates[number] = template
    return templates


def _declarations(body: bytes, version: int, is_options: bool) -> Iterator[tuple[int, list[_Field]]]:
    at = 0
    while True:
        number, count = struct.unpack_from(">HH", body, at)
        at, scopes = at + 4, 0
        if number < FIRST_DATA_SET:
            return
        if is_options and version != IPFIX:  # both lengths are in bytes, and scopes have numbers of their own
            scopes, count = count // 4, (count + struct.unpack_from(">H", body, at)[0]) // 4
        at += 2 * (is_options and count > 0)
        fields = []
        for place in range(count):
            field, at = _field(body, at, version)
            fields.append(field if place >= scopes else (_UNKNOWN, field[1]))
        yield number, fields


def _field(body: bytes, at: int, version: int) -> tuple[_Field, int]:
    number, size = struct.unpack_from(">HH", body, at)
    if version != IPFIX or number < _ENTERPRISE_BIT:
        return (number, size), at + 4
    [enterprise] = struct.unpack_from(">I", body, at + 4)
    return (_ENTERPRISE_BIT - number if enterprise == _REVERSE_ENTERPRISE else _UNKNOWN, size), at + 8
