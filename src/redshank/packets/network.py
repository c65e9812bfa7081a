"""IPv4, IPv6 and ARP headers. Each parser fills in the packet and returns the next offset, or a reason to skip."""

from redshank.native.jit import Bytes, Record, helper, inlined
from redshank.native.machine import be16, be32, be64, fold, u8
from redshank.packets.links import IPV4
from redshank.packets.records import BAD_IP_LENGTH, BAD_VERSION, NOT_IP, SHORT, TOO_DEEP
from redshank.schema.protocols import ARP, IPV4_PREFIX

_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _NOTHING, _OPTIONS = 0, 43, 44, 51, 59, 60
_MOST_EXTENSIONS = 16
ARP_REQUEST, ARP_REPLY = 1, 2
_SEED = 0x2D358DCCAA6C78A5


@inlined
def mix(state: int, value: int) -> int:
    """One step of an unkeyed hash, for tables where a collision costs no time and results must repeat."""
    return fold(state ^ value ^ _SEED, 0x4B33A62ED433D4A3)


@inlined
def address_hash(packet: Record) -> int:
    return mix(mix(packet.src_low, packet.src_high), mix(packet.dst_high + 1, packet.dst_low))


@inlined
def _mark_fragment(packet: Record, layers: Record, identifier: int, offset: int, more: int) -> None:
    if offset or more:
        layers.fragment = mix(address_hash(packet), identifier) | 1
        layers.offset, layers.more = offset, more


@inlined
def ipv4(frame: Bytes, at: int, sent: int, packet: Record, layers: Record) -> int:
    """`sent` is the length of the frame on the wire."""
    if at + 20 > len(frame):
        return SHORT
    if u8(frame, at) >> 4 != 4:
        return BAD_VERSION
    header = (u8(frame, at) & 15) * 4
    length = be16(frame, at + 2) or sent - at  # zero under segmentation offload
    if header < 20 or length < header:
        return BAD_IP_LENGTH
    packet.src_high, packet.src_low = 0, IPV4_PREFIX | be32(frame, at + 12)
    packet.dst_high, packet.dst_low = 0, IPV4_PREFIX | be32(frame, at + 16)
    packet.proto, packet.length, packet.payload = u8(frame, at + 9), length, length - header
    identifier, place = be16(frame, at + 4), be16(frame, at + 6)
    _mark_fragment(packet, layers, identifier << 8 | u8(frame, at + 9), (place & 0x1FFF) * 8, place & 0x2000)
    layers.fingerprint = be64(frame, at)
    return at + header


@helper
def ipv6(frame: Bytes, at: int, sent: int, packet: Record, layers: Record) -> int:
    if at + 40 > len(frame):
        return SHORT
    if u8(frame, at) >> 4 != 6:
        return BAD_VERSION
    packet.src_high, packet.src_low = be64(frame, at + 8), be64(frame, at + 16)
    packet.dst_high, packet.dst_low = be64(frame, at + 24), be64(frame, at + 32)
    protocol, size = u8(frame, at + 6), be16(frame, at + 4)
    packet.length = 40 + size if size or protocol == _NOTHING else sent - at
    layers.fingerprint = be64(frame, at) >> 8
    end, at = at + packet.length, at + 40
    for _ in range(_MOST_EXTENSIONS):
        if layers.offset or protocol not in (_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _OPTIONS):
            packet.proto, packet.payload = protocol, end - at
            return at if at <= end else BAD_IP_LENGTH
        if at + 8 > len(frame):
            return SHORT
        size = 8 + u8(frame, at + 1) * (4 if protocol == _AUTHENTICATION else 8)
        if protocol == _FRAGMENT:
            size, place = 8, be16(frame, at + 2)
            _mark_fragment(packet, layers, be32(frame, at + 4), place & 0xFFF8, place & 1)
            layers.fingerprint ^= be64(frame, at)
        protocol, at = u8(frame, at), at + size
    return TOO_DEEP


@helper
def arp(frame: Bytes, at: int, packet: Record, layers: Record) -> int:
    """A request and its reply are made to look like the two directions of one flow."""
    if at + 28 > len(frame):
        return SHORT
    operation = be16(frame, at + 6)
    if be32(frame, at + 2) != IPV4 << 16 | 0x0604 or operation not in (ARP_REQUEST, ARP_REPLY):
        return NOT_IP
    packet.src_high, packet.src_low = 0, IPV4_PREFIX | be32(frame, at + 14)
    packet.dst_high, packet.dst_low = 0, IPV4_PREFIX | be32(frame, at + 24)
    packet.proto, packet.length, packet.payload = ARP, 28, 28
    layers.fingerprint = 0
    return at
