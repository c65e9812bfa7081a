"""Payloads of the application protocols that the meter reads."""

import struct
from ipaddress import ip_address


def sized(body, width=2):
    return len(body).to_bytes(width) + body


def dns_query(name, ident=1, kind=1):
    return struct.pack("!6H", ident, 0x0100, 1, 0, 0, 0) + _question(name, kind)


def dns_reply(name, ident=1, kind=1, rcode=0, answer=None):
    message = struct.pack("!6H", ident, 0x8180 | rcode, 1, bool(answer), 0, 0) + _question(name, kind)
    if answer:
        message += struct.pack("!HHHI", 0xC00C, kind, 1, 60) + sized(ip_address(answer).packed)
    return message


def _question(name, kind):
    labels = b"".join(sized(label, 1) for label in name.encode("latin-1").split(b".") if label)
    return labels + struct.pack("!BHH", 0, kind, 1)


def client_hello(name, padding=0):
    """A TLS record, with `padding` bytes in an extension before the server name."""
    extensions = b"\0\x15" + sized(bytes(padding)) + b"\0\0" + sized(sized(b"\0" + sized(name.encode("latin-1"))))
    hello = b"\x03\x03" + bytes(32) + sized(b"", 1) + sized(b"\x13\x01") + sized(b"\0", 1) + sized(extensions)
    return b"\x16\x03\x01" + sized(b"\x01" + sized(hello, 3))


def http_request(host, path="/"):
    return f"GET {path} HTTP/1.1\r\nAccept: */*\r\nHost: {host}\r\n\r\n".encode("latin-1")
