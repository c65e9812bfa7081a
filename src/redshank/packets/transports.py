"""TCP, UDP, SCTP and ICMP headers: ports, flags, and where the payload starts."""

from redshank.native.jit import Bytes, Record, helper, inlined
from redshank.native.machine import be16, be32, u8
from redshank.packets.network import ARP_REPLY, ARP_REQUEST
from redshank.packets.records import BAD_TCP_LENGTH, SHORT
from redshank.schema.protocols import (
    ARP,
    FIN,
    ICMP,
    ICMP_COUNTERPARTS,
    ICMPV6,
    IMPOSSIBLE_FLAGS,
    RST,
    SCTP,
    SYN,
    TCP,
    TINY_FRAGMENT,
    UDP,
)


@inlined
def _tcp(segment: Bytes, packet: Record, is_fragment: bool) -> int:
    if is_fragment and packet.payload < 20 and len(segment) >= 8:
        packet.oddities |= TINY_FRAGMENT
        packet.sequence = be32(segment, 4)
        return int(packet.payload)
    if len(segment) < 14 or packet.payload < 20:
        return SHORT
    header, flags = (u8(segment, 12) >> 4) * 4, u8(segment, 13)
    if header < 20 or (header > packet.payload and not is_fragment):
        return BAD_TCP_LENGTH
    packet.sequence, packet.acknowledgement, packet.flags = be32(segment, 4), be32(segment, 8), flags
    if flags & SYN and flags & (FIN | RST):
        packet.oddities |= IMPOSSIBLE_FLAGS
    return header


@helper
def _portless(segment: Bytes, packet: Record) -> int:
    """ICMP and ARP get ports that mirror each other in a request and its reply, as in Zeek."""
    if packet.proto == ARP:
        packet.src_port = be16(segment, 6)
        packet.dst_port = ARP_REQUEST + ARP_REPLY - packet.src_port
    elif packet.proto in (ICMP, ICMPV6):
        if len(segment) < 2:
            return SHORT
        counterpart = ICMP_COUNTERPARTS[int(packet.proto == ICMPV6), u8(segment, 0)]
        packet.src_port = u8(segment, 0)
        packet.dst_port = counterpart if counterpart >= 0 else u8(segment, 1)
        return 8
    return 0


@inlined
def transport(segment: Bytes, packet: Record, is_fragment: bool) -> int:
    """Read the header at the start of an IP payload. Returns its size, or a reason to skip."""
    if packet.proto == TCP:
        header = _tcp(segment, packet, is_fragment)
    elif packet.proto in (UDP, SCTP):
        header = 8 if packet.proto == UDP else 12
        if len(segment) < 4 or packet.payload < 8:
            return SHORT
    else:
        return _portless(segment, packet)
    if header >= 0:
        packet.src_port, packet.dst_port = be16(segment, 0), be16(segment, 2)
    return header


@helper
def later_fragment(segment: Bytes, packet: Record, offset: int) -> int:
    """Scanners split the TCP header itself, to hide its flags. Returns how much of this fragment is header."""
    if packet.proto != TCP or offset > 16:
        return 0
    if offset == 8 and len(segment) >= 6:
        packet.flags = u8(segment, 5)
    return 24 - offset
