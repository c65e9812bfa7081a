"""One function per protocol header. Each takes what it carries and returns bytes. Checksums are left at zero."""

import struct
from ipaddress import ip_address

ICMP, TCP, UDP, GRE, ICMPV6 = 1, 6, 17, 47, 58
_FLAG_LETTERS = "FSRPAUEC"


def ethernet(packet, kind=None, vlans=(), broadcast=False):
    """`kind` is the EtherType, by default that of the packet's IP version."""
    kind = kind or (0x86DD if packet[0] >> 4 == 6 else 0x0800)
    destination = b"\xff" * 6 if broadcast else b"\x02\0\0\0\0\x02"
    tags = b"".join(struct.pack("!HH", 0x8100, vlan) for vlan in vlans)
    return destination + b"\x02\0\0\0\0\x01" + tags + struct.pack("!H", kind) + packet


def ip(src, dst, proto, payload, ident=0, offset=0, more=False):
    """IPv4 or IPv6, as the addresses are. `offset` and `more` make it a fragment."""
    addresses = ip_address(src).packed + ip_address(dst).packed
    if len(addresses) == 8:
        place = more << 13 | offset // 8
        return struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(payload), ident, place, 64, proto, 0) + addresses + payload
    if offset or more:
        proto, payload = 44, struct.pack("!BBHI", proto, 0, offset | more, ident) + payload
    return struct.pack("!IHBB", 6 << 28 | ident, len(payload), proto, 64) + addresses + payload


def tcp(src_port, dst_port, flags, payload=b"", sequence=0):
    """`flags` are letters, such as "SA"."""
    bits = sum(1 << _FLAG_LETTERS.index(letter) for letter in flags)
    return struct.pack("!HHIIBBHHH", src_port, dst_port, sequence, 0, 0x50, bits, 65535, 0, 0) + payload


def udp(src_port, dst_port, payload=b""):
    return struct.pack("!HHHH", src_port, dst_port, 8 + len(payload), 0) + payload


def icmp(kind, code=0, payload=b""):
    return struct.pack("!BBHI", kind, code, 0, 0) + payload


def arp(sender, target, reply=False):
    """A whole Ethernet frame."""
    body = b"\x02\0\0\0\0\x01" + ip_address(sender).packed + bytes(6) + ip_address(target).packed
    return ethernet(struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1 + reply) + body, 0x0806, broadcast=not reply)
