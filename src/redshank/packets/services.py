"""Names the service of a flow by its first payloads, whatever the port."""

import numpy as np

from redshank.native.jit import Bytes, Record, helper
from redshank.native.machine import be32, be64, le32, u8
from redshank.schema.protocols import TCP

# How a payload starts, from either side, with ? for any byte. An earlier line wins.
_TCP_OPENINGS = {
    "tls": (b"\x16\x03???\x01", b"\x16\x03???\x02", b"\x17\x03\x03"),
    "http": (b"GET ", b"POST ", b"HEAD ", b"PUT ", b"DELETE ", b"PATCH ", b"OPTIONS ", b"CONNECT ", b"HTTP/1."),
    "ssh": (b"SSH-",),
    "smb": (b"\x00???\xfeSMB", b"\x00???\xffSMB", b"\x00???\xfdSMB"),
    "smtp": (b"EHLO ", b"HELO ", b"ehlo ", b"helo "),
    "pop3": (b"+OK ",),
    "imap": (b"* OK ",),
    "ftp": (b"USER ", b"AUTH TLS", b"FEAT\r\n", b"SYST\r\n", b"220-File", b"331 "),
    "irc": (b"NICK ", b"CAP LS"),
    "rdp": (b"\x03\x00???\xe0\x00\x00",),
    "vnc": (b"RFB 0",),
    "telnet": (b"\xff\xfd", b"\xff\xfb"),
    "mysql": (b"?\x00\x00\x00\x0a?.", b"?\x00\x00\x00\x0a??."),
    "postgresql": (b"\x00\x00\x00\x08\x04\xd2\x16\x2f", b"\x00\x00??\x00\x03\x00\x00"),
    "rtsp": (b"RTSP/1.", b"DESCRIBE"),
    "bittorrent": (b"\x13BitTorr",),
}
_UDP_OPENINGS = {
    "ssdp": (b"M-SEARCH", b"NOTIFY *", b"HTTP/1.1"),
    "sip": (b"SIP/2.0", b"INVITE s", b"REGISTER", b"OPTIONS "),
    "stun": (b"????\x21\x12\xa4\x42",),
    "dtls": (b"\x16\xfe\xfd", b"\x16\xfe\xff"),
    "dhcp": (b"\x01\x01\x06\x00", b"\x02\x01\x06"),
    "snmp": (b"\x30?\x02\x01?\x04", b"\x30\x82??\x02\x01?\x04"),
    "bittorrent": (b"d1:ad2:", b"d1:rd2:", b"d2:ip6:", b"\x00\x00\x04\x17\x27\x10\x19\x80"),
}
SERVICES = (None, "dns", "netbios", "quic", "ntp", *dict.fromkeys([*_TCP_OPENINGS, *_UDP_OPENINGS]))
UNKNOWN, DNS, NETBIOS, QUIC, NTP = range(5)
TLS, HTTP, SSH, FTP, SMTP, POP3, IMAP, TELNET = map(
    SERVICES.index, ("tls", "http", "ssh", "ftp", "smtp", "pop3", "imap", "telnet")
)
_QUIC_VERSIONS = (1, 0x6B3343CF, 0xFF00001D)
_NTP_PORT = 123
_NOWHERE = (0, 0)
_CONNECT = int.from_bytes(b"CONNECT ")


def _opening_table(openings: dict[str, tuple[bytes, ...]]) -> np.ndarray:
    """Rows of mask, value and service, to compare with the first eight bytes as one number."""
    rows = []
    for service, patterns in openings.items():
        for pattern in (pattern.ljust(8, b"?") for pattern in patterns):
            mask = int.from_bytes(bytes(0 if byte == ord("?") else 0xFF for byte in pattern), signed=True)
            rows.append((mask, mask & int.from_bytes(pattern, signed=True), SERVICES.index(service)))
    return np.array(rows, np.int64)


_TCP_TABLE, _UDP_TABLE = _opening_table(_TCP_OPENINGS), _opening_table(_UDP_OPENINGS)


@helper
def _match(table: np.ndarray, payload: Bytes) -> int:
    opening = 0
    if len(payload) >= 8:
        opening = be64(payload, 0)
    else:
        for at in range(len(payload)):
            opening |= u8(payload, at) << 56 - 8 * at
    for row in range(len(table)):
        if opening & table[row, 0] == table[row, 1]:
            return int(table[row, 2])
    return UNKNOWN


@helper
def identify(payload: Bytes, packet: Record) -> int:
    """The service that a TCP or UDP payload belongs to. DNS has a test of its own."""
    if packet.proto == TCP:
        return _match(_TCP_TABLE, payload)
    if len(payload) >= 5 and u8(payload, 0) >> 6 == 3 and be32(payload, 1) in _QUIC_VERSIONS:
        return QUIC
    # NTP has no constant beyond its version, which is too weak a sign without the port.
    if _NTP_PORT in (packet.src_port, packet.dst_port) and 1 <= u8(payload, 0) >> 3 & 7 <= 4:
        return NTP
    return _match(_UDP_TABLE, payload)


@helper
def _host_at(request: Bytes, start: int) -> tuple[int, int]:
    """Without its port, and without the credentials that a URI may have before it."""
    end, bracketed = -1, False
    for at in range(start, len(request)):
        byte = u8(request, at)
        if byte in (0x0A, 0x0D, 0x20, 0x2F, 0x3F):
            return start, at if end < 0 else end
        if byte == 0x40:
            start, end = at + 1, -1
        elif byte == 0x3A and not bracketed and end < 0:
            end = at
        bracketed = byte == 0x5B or (bracketed and byte != 0x5D)
    return _NOWHERE


@helper
def _proxied_host(request: Bytes) -> int:
    """Where the host starts in the request line, as it does in a request to a proxy; else 0."""
    for at in range(3, min(8, len(request) - 8)):
        if u8(request, at) == 0x20:
            if be64(request, 0) == _CONNECT:
                return at + 1
            for colon in range(at + 4, at + 7):
                if u8(request, at + 1) != 0x2F and be32(request, colon - 1) & 0xFFFFFF == 0x3A2F2F:  # "://"
                    return colon + 3
            break
    return 0


@helper
def http_host(request: Bytes) -> tuple[int, int]:
    """Where the name of the host that a request is for starts and ends."""
    start = _proxied_host(request)
    for at in range(0 if start else len(request) - 7):
        if u8(request, at) != 0x0A:
            continue
        if u8(request, at + 1) == 0x0D:
            break
        if le32(request, at + 1) | 0x20202020 == 0x74736F68 and u8(request, at + 5) == 0x3A:  # "host:"
            start = at + 7 if u8(request, at + 6) == 0x20 else at + 6
            break
    return _host_at(request, start) if start else _NOWHERE
