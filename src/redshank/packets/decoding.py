"""The kernel that turns frames into packets."""

from redshank.native.jit import Array, Bytes, Record, inlined, kernel
from redshank.native.machine import ZERO, item, plain, prefetch
from redshank.packets import duplicates, links, network
from redshank.packets.claims import Claims, note_claims
from redshank.packets.fragments import Fragments, place_fragment, release_orphans
from redshank.packets.records import DUPLICATE, NOT_IP, OVERLONG, SHORT, SNAPPED
from redshank.packets.transports import later_fragment, transport
from redshank.packets.tunnels import NO_TUNNEL, tunnel
from redshank.schema.protocols import ARP, IPV4_PREFIX

_MOST_TUNNELS = 8
_END_OF_TIME = plain(1 << 62)


@inlined
def _find_segment(frame: Bytes, found: Record, tunnels: int, packet: Record, layers: Record) -> int:
    """Read IP headers through at most so many tunnels. Returns the offset of the last one's payload."""
    kind, at = (links.ETHERNET, 0) if found.link == links.LINK_ETHERNET else links.other_link(frame, found.link)
    layers.depth = layers.outer_fragment = 0
    while True:
        layers.fragment = layers.offset = 0
        kind, at = links.network_layer(frame, kind, at)
        if kind == links.IPV4:
            at = network.ipv4(frame, at, found.length, packet, layers)
        elif kind == links.IPV6:
            at = network.ipv6(frame, at, found.length, packet, layers)
        else:
            at = network.arp(frame, at, packet, layers) if kind == ARP else kind
        if at < 0 or layers.offset or layers.depth == tunnels:
            return at
        kind, inner = tunnel(frame, at, packet)
        if kind == NO_TUNNEL:
            return at
        at, layers.depth, layers.outer_fragment = inner, layers.depth + 1, layers.outer_fragment or layers.fragment


@inlined
def _read_segment(frame: Bytes, at: int, found: Record, packet: Record, layers: Record) -> int:
    segment = frame[at : at + packet.payload]  # without Ethernet's padding
    layers.size = packet.payload
    layers.overlong = at + packet.payload > found.length and not layers.outer_fragment
    layers.fingerprint = duplicates.fingerprint(segment, packet, layers.fingerprint)
    if layers.offset:
        header = later_fragment(segment, packet, layers.offset)
    else:
        header = transport(segment, packet, layers.fragment != 0)
    packet.payload = max(0, packet.payload - header)
    packet.payload_at = found.at + at + header
    packet.payload_captured = 0 if layers.offset else max(0, len(segment) - header)
    return min(header, 0)


@inlined
def decode_frame(data: Bytes, found: Record, packet: Record, layers: Record) -> int:
    """Fill in `packet` and return 0, or return the reason to skip the frame."""
    frame = data[found.at : found.at + found.captured]
    packet.time = found.time
    tunnels = _MOST_TUNNELS + ZERO
    while True:
        packet.src_port = packet.dst_port = packet.flags = packet.oddities = packet.sequence = 0
        at = _find_segment(frame, found, tunnels, packet, layers)
        reason = at if at < 0 else _read_segment(frame, at, found, packet, layers)
        if reason in (0, NOT_IP) or layers.depth == 0:
            return SNAPPED if reason == SHORT and found.captured < found.length else reason
        tunnels = layers.depth - 1  # what only looks like a tunnel must not hide the packet that carries it


@kernel
def decode_frames(
    data: Bytes,
    frames: Array,
    layers: Record,
    fragments: Fragments,
    sightings: duplicates.Sightings,
    claims: Claims,
    duplicate_window: int,
    counters: Array,
    packets: Array,
) -> int:
    """Fill `packets` and return their count. No frames means the end of the input.

    `counters` has a row per input and a column per reason to skip.
    """
    count = ZERO
    for index in range(len(frames)):
        found = frames[index]
        prefetch(data, item(frames, min(index + 8, len(frames) - 1)).at + 32)
        if fragments.queue[0].head < fragments.queue[0].tail:
            count = release_orphans(fragments, found.time, packets, count)
        reason = decode_frame(data, found, item(packets, count), layers)
        if reason:
            counters[found.origin, -reason] += 1
            continue
        counters[found.origin, OVERLONG] += layers.overlong
        times = duplicates.times_to_count(sightings, data, found, layers.fingerprint, duplicate_window)
        if times and layers.depth == 0 and item(packets, count).src_low >> 32 == IPV4_PREFIX >> 32:
            note_claims(claims, data, found, item(packets, count))
        in_fragment = layers.fragment | layers.outer_fragment
        if in_fragment:  # copies that were given back would have no ports
            times = min(times, 1)
        counters[found.origin, -DUPLICATE] += 1 - times
        for _ in range(times - 1):
            packets[count + 1] = packets[count]
            count += 1
        if times and in_fragment:
            count = place_fragment(fragments, layers, packets, count)
        elif times:
            count += 1
    return count if len(frames) else release_orphans(fragments, _END_OF_TIME, packets, count)
