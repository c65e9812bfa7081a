"""Gives each IP fragment the ports of its datagram, without reassembling it.

Only the first fragment has ports. One that overtakes it is held for a moment; if the first never comes, it is let go
with ports of zero. Fragments of a tunnel's outer packet are absorbed, since the inner packet was counted whole.
"""

from typing import NamedTuple

import numpy as np

from redshank.native.jit import Array, Record, helper, inlined
from redshank.packets.records import PACKET, record
from redshank.schema.protocols import OVERLAPPING_FRAGMENTS, OVERSIZED_DATAGRAM, SECOND

HELD_PACKETS = 1024
_DATAGRAMS = 1 << 15
_SPANS = 8
_PATIENCE = 2 * SECOND
_WAITING, _KNOWN, _TUNNELLED = range(3)
_DATAGRAM = record(
    key="i8", time="i8", starts=("i4", _SPANS), ends=("i4", _SPANS), count="i4", received="i4", size="i4", held="i4",
    src_port="u2", dst_port="u2", proto="u2", status="u1",
)  # fmt: skip
_QUEUE = record(head="i8", tail="i8")


class Fragments(NamedTuple):
    datagrams: Array
    held: Array
    held_keys: Array  # zero once a packet has left
    queue: Array


def new_fragments() -> Fragments:
    return Fragments(
        np.zeros(_DATAGRAMS, _DATAGRAM),
        np.zeros(HELD_PACKETS, PACKET),
        np.zeros(HELD_PACKETS, np.int64),
        np.zeros(1, _QUEUE),
    )


@helper
def _datagram(datagrams: Array, key: int, time: int) -> Record:
    place = key >> 1 & _DATAGRAMS - 2
    datagram, neighbour = datagrams[place], datagrams[place + 1]
    if datagram.key != key and (neighbour.key == key or neighbour.time < datagram.time):
        datagram = neighbour
    is_complete = 0 < datagram.size <= datagram.received
    if datagram.key != key or abs(time - datagram.time) > _PATIENCE or is_complete:
        datagram.key, datagram.status = key, _WAITING
        datagram.count = datagram.received = datagram.size = datagram.held = 0
    datagram.time = time
    return datagram


@helper
def _add_span(datagram: Record, start: int, end: int, more: int) -> int:
    """Returns the oddities that this fragment shows."""
    oddities = OVERSIZED_DATAGRAM if end > 65535 else 0
    for earlier in range(min(datagram.count, _SPANS)):
        if start == datagram.starts[earlier] and end == datagram.ends[earlier]:
            return oddities
        if start < datagram.ends[earlier] and datagram.starts[earlier] < end:
            oddities |= OVERLAPPING_FRAGMENTS
    datagram.starts[datagram.count % _SPANS], datagram.ends[datagram.count % _SPANS] = start, end
    datagram.count += 1
    datagram.received += 0 if oddities else end - start  # bytes that came twice must not complete it early
    if not more:
        datagram.size = end
    return oddities


@inlined
def _give_ports(packet: Record, datagram: Record) -> None:
    packet.src_port, packet.dst_port, packet.proto = datagram.src_port, datagram.dst_port, datagram.proto


@helper
def _release(fragments: Fragments, datagram: Record, packets: Array, count: int) -> int:
    position = fragments.queue[0].tail
    while datagram.held and position > fragments.queue[0].head:
        position -= 1
        if fragments.held_keys[position % HELD_PACKETS] == datagram.key:
            fragments.held_keys[position % HELD_PACKETS] = 0
            datagram.held -= 1
            if datagram.status == _KNOWN:
                packets[count] = fragments.held[position % HELD_PACKETS]
                _give_ports(packets[count], datagram)
                count += 1
    return count


@helper
def place_fragment(fragments: Fragments, layers: Record, packets: Array, count: int) -> int:
    """Deal with `packets[count]`, which is or came in a fragment. Returns the new count."""
    packet = packets[count]
    if layers.outer_fragment:
        outer = _datagram(fragments.datagrams, layers.outer_fragment, packet.time)
        outer.status = _TUNNELLED
        _release(fragments, outer, packets, count)
    if not layers.fragment:
        return count + 1
    datagram = _datagram(fragments.datagrams, layers.fragment, packet.time)
    packet.oddities |= _add_span(datagram, layers.offset, layers.offset + layers.size, layers.more)
    if layers.offset == 0:
        datagram.src_port, datagram.dst_port, datagram.proto = packet.src_port, packet.dst_port, packet.proto
        datagram.status = _KNOWN
        return _release(fragments, datagram, packets, count + 1)
    if datagram.status == _KNOWN:
        _give_ports(packet, datagram)
        return count + 1
    if datagram.status == _WAITING:
        place = fragments.queue[0].tail % HELD_PACKETS
        fragments.held[place], fragments.held_keys[place] = packet, datagram.key
        fragments.queue[0].tail += 1
        datagram.held += 1
    return count


@helper
def release_orphans(fragments: Fragments, now: int, packets: Array, count: int) -> int:
    """Let go the fragments that have waited long enough, and make room for one more. Returns the new count."""
    queue = fragments.queue[0]
    while queue.head < queue.tail:
        place = queue.head % HELD_PACKETS
        if fragments.held_keys[place]:
            if now - fragments.held[place].time <= _PATIENCE and queue.tail - queue.head < HELD_PACKETS:
                break
            packets[count] = fragments.held[place]
            count += 1
        queue.head += 1
    return count
