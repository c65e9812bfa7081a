"""First payloads, real enough for any protocol analyser."""

import re
import struct

SSH_CLIENT = b"SSH-2.0-OpenSSH_9.6\r\n"
SSH_SERVER = b"SSH-2.0-OpenSSH_9.2p1\r\n"
FTP_CLIENT = b"USER admin\r\n"
FTP_SERVER = b"220 FTP server ready\r\n"
RDP_REQUEST = b"\x03\0\0\x2b\x26\xe0\0\0\0\0\0Cookie: mstshash=office\r\n\x01\0\x08\0\x03\0\0\0"
RDP_RESPONSE = b"\x03\0\0\x13\x0e\xd0\0\0\x12\x34\0\x02\x1f\x08\0\x02\0\0\0"
WINRM_REQUEST = b"POST /wsman HTTP/1.1\r\nUser-Agent: Microsoft WinRM Client\r\nContent-Length: 0\r\n\r\n"
WINRM_RESPONSE = b"HTTP/1.1 401 \r\nWWW-Authenticate: Negotiate\r\nContent-Length: 0\r\n\r\n"
HTTP_RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nConnection: close\r\n\r\n"
PROXY_CONNECTED = b"HTTP/1.1 200 Connection established\r\n\r\n"
PROXY_FAILED = b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n\r\n"
NTP_REQUEST = b"\x23\x00\x06\xec".ljust(48, b"\0")
NTP_RESPONSE = b"\x24\x02\x06\xec".ljust(48, b"\0")
SSDP_SEARCH = (
    b'M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\nMAN: "ssdp:discover"\r\nMX: 1\r\nST: ssdp:all\r\n\r\n'
)
SSDP_RESPONSE = b"HTTP/1.1 200 OK\r\nCACHE-CONTROL: max-age=1800\r\nEXT:\r\nST: upnp:rootdevice\r\n\r\n"
BITTORRENT_HANDSHAKE = b"\x13BitTorrent protocol" + bytes(8) + bytes(range(40))
SMB_NEGOTIATE = b"\0\0\0\x66\xfeSMB\x40\0".ljust(68, b"\0") + b"\x24\0\x01\0\x01\0".ljust(36, b"\0") + b"\x02\x03"

DNS_A, DNS_CNAME, DNS_NULL, DNS_PTR, DNS_MX, DNS_TXT, DNS_AAAA = 1, 5, 10, 12, 15, 16, 28
DHCP_DISCOVER, DHCP_OFFER, DHCP_REQUEST, DHCP_ACK = 1, 2, 3, 5


def dns_query(name: str, record_type: int = DNS_A) -> bytes:
    """A query without its leading id, which differs from one look-up to the next."""
    return struct.pack(">5H", 0x0100, 1, 0, 0, 0) + _question(name, record_type)


def dns_response(name: str, address: int) -> bytes:
    """The response to an A query, without its id. An address of 0 means that there is no such name."""
    if not address:
        return struct.pack(">5H", 0x8183, 1, 0, 0, 0) + _question(name, DNS_A)
    return _answered(name, DNS_A, address.to_bytes(4))


def dns_text_response(name: str, record_type: int, text: str) -> bytes:
    """A response, without its id, that carries as much of `text` as this type of record can."""
    data, alias = text.encode("latin-1"), _labels(f"{text[:60]}.{name.split('.', name.count('.') - 1)[-1]}")
    forms = {DNS_A: data[:4], DNS_AAAA: data[:16], DNS_CNAME: alias, DNS_MX: b"\0\x0a" + alias, DNS_NULL: data}
    return _answered(name, record_type, forms.get(record_type, _sized(1, data[:255])))


def _answered(name: str, record_type: int, data: bytes) -> bytes:
    answer = struct.pack(">HHHI", 0xC00C, record_type, 1, 300) + _sized(2, data)
    return struct.pack(">5H", 0x8180, 1, 1, 0, 0) + _question(name, record_type) + answer


def _question(name: str, record_type: int) -> bytes:
    return _labels(name) + struct.pack(">HH", record_type, 1)


def _labels(name: str) -> bytes:
    return b"".join(_sized(1, label) for label in name.encode("latin-1").split(b".")) + b"\0"


def http_request(host: str, path: str = "/") -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: Mozilla/5.0\r\nAccept: */*\r\n\r\n".encode()


def _sized(width: int, body: bytes) -> bytes:
    return len(body).to_bytes(width) + body


def _tls_extension(kind: int, body: bytes) -> bytes:
    return kind.to_bytes(2) + _sized(2, body)


def _tls_hello(kind: int, ciphers: bytes, extensions: bytes) -> bytes:
    body = b"\x03\x03" + _TLS_RANDOM + _sized(1, _TLS_RANDOM) + ciphers + _sized(2, extensions)
    return b"\x16\x03\x03" + _sized(2, bytes([kind]) + _sized(3, body))


_TLS_RANDOM = bytes(range(101, 133))
_KEY_SHARE = b"\0\x1d" + _sized(2, _TLS_RANDOM)
_CLIENT_CIPHERS = _sized(2, bytes.fromhex("1301 1302 1303 c02b c02f c02c c030 cca9 cca8")) + _sized(1, b"\0")
_GROUPS = _tls_extension(10, _sized(2, bytes.fromhex("001d 0017 0018")))
_LATER_EXTENSIONS = (
    _tls_extension(13, _sized(2, bytes.fromhex("0403 0804 0401 0503 0805 0501")))
    + _tls_extension(16, _sized(2, b"\x02h2\x08http/1.1"))
    + _tls_extension(43, _sized(1, b"\x03\x04\x03\x03"))
    + _tls_extension(51, _sized(2, _KEY_SHARE))
)
TLS_SERVER_HELLO = _tls_hello(2, b"\x13\x01\0", _tls_extension(43, b"\x03\x04") + _tls_extension(51, _KEY_SHARE))


def tls_client_hello(server_name: str) -> bytes:
    name = _tls_extension(0, _sized(2, b"\0" + _sized(2, server_name.encode())))
    return _tls_hello(1, _CLIENT_CIPHERS, _GROUPS + name + _LATER_EXTENSIONS)


def for_proxy(request: bytes, port: int) -> bytes:
    """What a client sends to a proxy in place of this HTTP request or ClientHello."""
    if host := re.search(rb"\r\nHost: (\S+)", request):
        return request.replace(b" /", b" http://" + host[1] + b"/", 1)
    name = request[len(tls_client_hello("")) - len(_LATER_EXTENSIONS) : -len(_LATER_EXTENSIONS)]
    return b"CONNECT %b:%d HTTP/1.1\r\nHost: %b:%d\r\n\r\n" % (name, port, name, port)


def dhcp(kind: int, mac: int, address: int, host_name: str) -> bytes:
    """One message of the exchange in which the host with this MAC address is lent `address`."""
    from_server = kind in (DHCP_OFFER, DHCP_ACK)
    fixed = struct.pack(">4BIHH4xI8x", 1 + from_server, 1, 6, 0, mac & 0xFFFF_FFFF, 0, 0x8000, address * from_server)
    options = {51: (86400).to_bytes(4)} if from_server else {12: host_name.encode(), 50: address.to_bytes(4)}
    encoded = b"".join(bytes([code]) + _sized(1, value) for code, value in ({53: bytes([kind])} | options).items())
    return (fixed + mac.to_bytes(6)).ljust(236, b"\0") + b"\x63\x82\x53\x63" + encoded + b"\xff"
