"""Link layers, and the tags and labels between them and IP.

Each parser takes a frame and an offset, and returns what comes next with its offset. What comes next is an EtherType,
or a negative reason to skip the frame.
"""

from redshank.native.jit import Bytes, helper, inlined
from redshank.native.machine import be16, be32, le16, le32, u8
from redshank.packets.records import ENCRYPTED, NOT_IP, SHORT, TOO_DEEP, UNKNOWN_LINK
from redshank.schema.protocols import ARP

IPV4, IPV6, ETHERNET, PPP, MPLS = 0x0800, 0x86DD, 0x6558, 0x880B, 0x8847
_LLC = 4  # Linux's name for it; any EtherType up to 1500 is an 802.3 length, and means the same
VLAN_TAGS = (0x8100, 0x88A8, 0x9100, 0x9200)
_PPPOE = 0x8864
_MOST_SHIMS = 16

LINK_ETHERNET, LINK_NFLOG = 1, 239
_NULL, _PPP, _PPP_HDLC, _PPP_ETHERNET, _CISCO_HDLC, _WIFI, _LOOP = 0, 9, 50, 51, 104, 105, 108
_SLL, _RADIOTAP, _PPI, _SLL2 = 113, 127, 192, 276
_RAW = (12, 14, 101, 228, 229)
_NFLOG_PAYLOAD = 9


@helper
def ip_by_version(frame: Bytes, at: int) -> tuple[int, int]:
    if at >= len(frame):
        return SHORT, at
    version = u8(frame, at) >> 4
    return IPV4 if version == 4 else IPV6 if version == 6 else NOT_IP, at


@helper
def _typed_header(frame: Bytes, type_at: int, size: int) -> tuple[int, int]:
    return be16(frame, type_at) if size <= len(frame) else SHORT, size


@helper
def _wifi(frame: Bytes, at: int, padded: bool) -> tuple[int, int]:
    if at + 2 > len(frame):
        return SHORT, at
    kind, flags = u8(frame, at), u8(frame, at + 1)
    if kind & 0x4C != 0x08:  # management, control, or data frames that hold none
        return NOT_IP, at
    if flags & 0x40:
        return ENCRYPTED, at
    size, aggregated = 30 if flags & 3 == 3 else 24, False
    if kind & 0x80:  # quality of service
        if at + size + 2 > len(frame):
            return SHORT, at
        aggregated = u8(frame, at + size) & 0x80 != 0
        size += 6 if flags & 0x80 else 2
    return _LLC, at + size + (-size % 4 if padded else 0) + (14 if aggregated else 0)


@helper
def _radiotap(frame: Bytes) -> tuple[int, int]:
    at = 4
    while at + 4 <= len(frame) and le32(frame, at) >> 31:
        at += 4
    if at + 4 > len(frame):
        return SHORT, at
    present, at = le32(frame, 4), at + 4
    if present & 1:  # an aligned timer stands before the flags
        at += -at % 8 + 8
    padded = present & 2 != 0 and at < len(frame) and u8(frame, at) & 0x20 != 0
    return _wifi(frame, le16(frame, 2), padded)


@helper
def _nflog(frame: Bytes) -> tuple[int, int]:
    at = 4
    while at + 4 <= len(frame):
        size, kind = le16(frame, at), le16(frame, at + 2)
        if kind & 0xFF == 0:  # written by a big-endian host
            size, kind = be16(frame, at), be16(frame, at + 2)
        if kind == _NFLOG_PAYLOAD:
            return ip_by_version(frame, at + 4)
        at += max(4, size + -size % 4)
    return NOT_IP, at


@helper
def other_link(frame: Bytes, link: int) -> tuple[int, int]:
    """Any link type but plain Ethernet."""
    if link in _RAW:
        return ip_by_version(frame, 0)
    if link in (_NULL, _LOOP):  # the family's number and byte order depend on the host; the IP version does not
        return ip_by_version(frame, 4)
    if link == _SLL:
        return _typed_header(frame, 14, 16)
    if link == _SLL2:
        return _typed_header(frame, 0, 20)
    if link == _CISCO_HDLC:
        return _typed_header(frame, 2, 4)
    if link in (_PPP, _PPP_HDLC):
        return PPP, 0
    if link == _PPP_ETHERNET:
        return _PPPOE, 0
    if link == _WIFI:
        return _wifi(frame, 0, False)
    if link == _RADIOTAP:
        return _radiotap(frame)
    if link == LINK_NFLOG:
        return _nflog(frame)
    if link == _PPI and len(frame) >= 8 and le32(frame, 4) == _WIFI:
        return _wifi(frame, le16(frame, 2), False)
    if link == _PPI and len(frame) >= 8 and le32(frame, 4) == LINK_ETHERNET:
        return ETHERNET, le16(frame, 2)
    return UNKNOWN_LINK, 0


@helper
def _ppp(frame: Bytes, at: int) -> tuple[int, int]:
    if at + 4 > len(frame):
        return SHORT, at
    if be16(frame, at) == 0xFF03:
        at += 2
    protocol, at = (u8(frame, at), at + 1) if u8(frame, at) & 1 else (be16(frame, at), at + 2)
    return IPV4 if protocol == 0x21 else IPV6 if protocol == 0x57 else MPLS if protocol == 0x281 else NOT_IP, at


@helper
def _mpls(frame: Bytes, at: int) -> tuple[int, int]:
    if at + 5 > len(frame):
        return SHORT, at
    if not be32(frame, at) & 0x100:
        return MPLS, at + 4
    if u8(frame, at + 4) >> 4 == 0:  # the control word of an Ethernet pseudowire
        return ETHERNET, at + 8
    return ip_by_version(frame, at + 4)


@helper
def _shim(frame: Bytes, kind: int, at: int) -> tuple[int, int]:
    if kind in VLAN_TAGS:
        return _typed_header(frame, at + 2, at + 4)
    if kind in (MPLS, MPLS + 1):
        return _mpls(frame, at)
    if kind == _PPPOE:
        return PPP, at + 6
    if kind == PPP:
        return _ppp(frame, at)
    if kind <= 1500 and at + 8 <= len(frame) and be32(frame, at) == 0xAAAA0300 and be16(frame, at + 6) > 1500:
        return be16(frame, at + 6), at + 8
    return NOT_IP, at


@inlined
def network_layer(frame: Bytes, kind: int, at: int) -> tuple[int, int]:
    """Skip to IPv4, IPv6 or ARP."""
    for _ in range(_MOST_SHIMS):
        if kind == ETHERNET:
            kind, at = be16(frame, at + 12) if at + 14 <= len(frame) else SHORT, at + 14
        elif kind in (IPV4, IPV6, ARP) or kind < 0:
            return kind, at
        else:
            kind, at = _shim(frame, kind, at)
    return TOO_DEEP, at
