"""Reads the question and the first address of a DNS message, and pairs replies with their queries."""

from typing import NamedTuple

import numpy as np

from redshank.native.jit import Array, Bytes, Record, helper, inlined
from redshank.native.machine import be16, be32, be64, u8
from redshank.packets.flow_table import copy_endpoints
from redshank.packets.records import NAME_SIZE, QUERY, record
from redshank.schema.protocols import IPV4_PREFIX, SECOND, TCP

PENDING_QUERIES = 1 << 15
MOST_PER_SEGMENT = 32
PATIENCE = 10 * SECOND
UNANSWERED = -1
_PORTS = (53, 5353, 5355)
_A, _AAAA = 1, 28
_LONGEST_SEARCH = 64


class Queries(NamedTuple):
    """A ring of recent queries in the order asked. Each points to the one before it in the same flow."""

    rows: Array
    names: Array
    queue: Array


def new_queries() -> Queries:
    queue = np.ones(1, record(head="i8", tail="i8"))  # positions start at 1, so that 0 can mean none
    return Queries(np.zeros(PENDING_QUERIES, QUERY), np.zeros((PENDING_QUERIES, NAME_SIZE), np.uint8), queue)


@inlined
def is_nearly_full(queries: Queries) -> bool:
    return bool(queries.queue[0].tail - queries.queue[0].head >= PENDING_QUERIES - MOST_PER_SEGMENT)


@helper
def message_start(payload: Bytes, packet: Record) -> int:
    """Over TCP a length comes first, unless it was sent on its own: then the count of questions stands at 4."""
    return 2 if packet.proto == TCP and len(payload) >= 14 and be16(payload, 4) != 1 else 0


@helper
def message_end(payload: Bytes, packet: Record) -> int:
    return 2 + be16(payload, 0) if message_start(payload, packet) else len(payload)


@helper
def is_reply(message: Bytes) -> bool:
    return u8(message, 2) >= 0x80


@helper
def _read_question(message: Bytes, name: Bytes) -> int:
    """Put the dotted name in `name`. Returns the offset of the question's type, or 0 if it is not all there."""
    if len(message) < 17 or not 1 <= be16(message, 4) <= 32 or u8(message, 2) & 0x78:
        return 0
    at, size = 12, 0
    while u8(message, at):
        label = u8(message, at)
        if label > 63 or size + label >= NAME_SIZE - 1 or at + label + 6 > len(message):
            return 0
        for index in range(1, 1 + label):
            name[size + index] = u8(message, at + index)
        at, size = at + label + 1, size + label + 1
        name[size] = 0x2E
    name[0], name[1] = max(size - 1, 1), name[1] if size else 0x2E
    return at + 1


@helper
def is_dns(message: Bytes, packet: Record, scratch: Bytes) -> bool:
    """On DNS's own ports a sane header will do. Elsewhere it takes one whole question of the Internet class."""
    if len(message) < 12 or be16(message, 4) > 32 or u8(message, 6) | u8(message, 8) | u8(message, 10):
        return False
    if packet.src_port in _PORTS or packet.dst_port in _PORTS:
        return be64(message, 4) != 0
    at = _read_question(message, scratch)
    return at > 13 and be16(message, 4) == 1 and be16(message, at + 2) == 1


@helper
def _read_answer(message: Bytes, at: int, query: Record) -> None:
    for _ in range(min(be16(message, 6), 16)):
        while at < len(message) and 0 < u8(message, at) < 64:
            at += 1 + u8(message, at)
        if at + 12 > len(message):
            return
        at += 2 if u8(message, at) else 1
        kind, size, at = be16(message, at), be16(message, at + 8), at + 10
        if at + size > len(message):
            return
        if kind == _A and size == 4:
            query.answer_low = IPV4_PREFIX | be32(message, at)
            return
        if kind == _AAAA and size == 16:
            query.answer_high, query.answer_low = be64(message, at), be64(message, at + 8)
            return
        at += size


@helper
def _find_query(queries: Queries, position: int, identifier: int, kind: int) -> int:
    for _ in range(_LONGEST_SEARCH):
        if position < queries.queue[0].head:
            break
        query = queries.rows[position % PENDING_QUERIES]
        if query.id == identifier and query.type == kind and query.rcode == UNANSWERED:
            return position
        position = query.previous
    return 0


@helper
def note_message(queries: Queries, message: Bytes, packet: Record, flow: Record) -> int:
    """Record a query or a reply in a ring that has room for one more. Returns its place there, or -1."""
    queue = queries.queue[0]
    at = _read_question(message, queries.names[queue.tail % PENDING_QUERIES])
    if not at:
        return -1
    reply = is_reply(message)
    position = _find_query(queries, flow.last_query, be16(message, 0), be16(message, at)) if reply else 0
    query = queries.rows[(position or queue.tail) % PENDING_QUERIES]
    if not position:
        position, queue.tail = queue.tail, queue.tail + 1
        query.previous, flow.last_query = flow.last_query, position
        # Fragments can hide the name in a query, but its reply repeats it.
        was_unread = not query.previous and flow.src_low == packet.dst_low and flow.src_port == packet.dst_port
        query.time, query.proto, query.asked = packet.time, packet.proto, not reply or was_unread
        query.id, query.type, query.rcode = be16(message, 0), be16(message, at), UNANSWERED
        query.answer_high = query.answer_low = 0
        copy_endpoints(packet, query, reply)
    if reply:
        query.rcode = u8(message, 3) & 15
        _read_answer(message, at + 4, query)
    return position % PENDING_QUERIES
