"""Tunnels. Each parser returns what the tunnel holds and where, as `links` does, or NO_TUNNEL."""

from redshank.native.jit import Bytes, Record, helper, inlined
from redshank.native.machine import be16, be32, u8
from redshank.packets.links import ETHERNET, IPV4, IPV6, MPLS, PPP, ip_by_version
from redshank.schema.protocols import GRE, UDP

NO_TUNNEL = 0
_IP_IN_IP, _IPV6_IN_IP = 4, 41
_ERSPAN, _ERSPAN_III = 0x88BE, 0x22EB
_GTP_PORT, _TEREDO_PORT, _GENEVE_PORT = 2152, 3544, 6081
_VXLAN_PORTS = (4789, 8472)
_TEREDO_PREFIX = 0x20010000


@helper
def _gre(frame: Bytes, at: int) -> tuple[int, int]:
    flags, kind = be16(frame, at), be16(frame, at + 2)
    has_sequence = flags >> 12 & 1
    has_acknowledgement = flags >> 7 & flags & 1  # only in version 1
    at += 4 + 4 * ((flags >> 15) + (flags >> 13 & 1) + has_sequence + has_acknowledgement)
    if flags & 0x4000:  # source routing, long abandoned
        return NO_TUNNEL, at
    if kind == _ERSPAN:
        return ETHERNET, at + 8 * has_sequence
    if kind == _ERSPAN_III and at + 12 <= len(frame):
        return ETHERNET, at + 12 + 8 * (u8(frame, at + 11) & 1)
    if kind == PPP and at + 2 <= len(frame) and u8(frame, at) == 0xFD:  # encrypted, so the tunnel is all there is
        return NO_TUNNEL, at
    return kind if kind in (IPV4, IPV6, ETHERNET, PPP, MPLS) else NO_TUNNEL, at


@helper
def _gtp(frame: Bytes, at: int) -> tuple[int, int]:
    flags = u8(frame, at)
    if flags >> 4 != 3 or u8(frame, at + 1) != 0xFF:  # version 1, carrying a user's packet
        return NO_TUNNEL, at
    at += 12 if flags & 7 else 8
    while flags & 4 and at < len(frame) and u8(frame, at - 1) and u8(frame, at):
        at += 4 * u8(frame, at)
    kind, at = ip_by_version(frame, at)
    return max(kind, NO_TUNNEL), at


@helper
def _teredo(frame: Bytes, at: int, end: int, on_its_port: bool) -> tuple[int, int]:
    if on_its_port and be16(frame, at) == 1:  # authentication
        at += 13 + u8(frame, at + 2) + u8(frame, at + 3)
    if on_its_port and at + 2 <= len(frame) and be16(frame, at) == 0:  # origin indication
        at += 8
    if at + 40 > len(frame) or u8(frame, at) >> 4 != 6 or at + 40 + be16(frame, at + 4) != end:
        return NO_TUNNEL, at
    is_teredo = on_its_port or _TEREDO_PREFIX in (be32(frame, at + 8), be32(frame, at + 24))
    return IPV6 if is_teredo else NO_TUNNEL, at


@inlined
def tunnel(frame: Bytes, at: int, packet: Record) -> tuple[int, int]:
    """Look into the payload, at `at`, of an IP packet."""
    if packet.proto == UDP and at + 16 <= len(frame) and packet.payload >= 36:
        source, port, inner = be16(frame, at), be16(frame, at + 2), at + 8
        first = u8(frame, inner)
        if port in _VXLAN_PORTS and first & 0x7F == 0x08 and u8(frame, inner + 7) == 0:
            return ETHERNET, inner + 8
        if port == _GENEVE_PORT and first >> 6 == 0 and be16(frame, inner + 2) in (ETHERNET, IPV4, IPV6):
            return be16(frame, inner + 2), inner + 8 + 4 * first
        if port == _GTP_PORT or source == _GTP_PORT:
            return _gtp(frame, inner)
        if first >> 4 == 6 or _TEREDO_PORT in (source, port):
            return _teredo(frame, inner, at + packet.payload, _TEREDO_PORT in (source, port))
    elif packet.proto == GRE and at + 4 <= len(frame):
        return _gre(frame, at)
    elif packet.proto == _IP_IN_IP:
        return IPV4, at
    elif packet.proto == _IPV6_IN_IP:
        return IPV6, at
    return NO_TUNNEL, at
