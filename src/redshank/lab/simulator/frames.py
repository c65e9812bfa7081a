"""Packets to headers, from Ethernet to the transport layer, with valid checksums.

A header is a matrix of bytes with one row for each packet. Packets are grouped so that each group has one layout.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .addresses import BROADCAST_MAC, is_ipv6, mac_of
from .conversations import ACK, ARP, FULL_WINDOW, ICMP, TCP, UDP, Outcome
from .packets import QUOTED_BYTES, Content
from .table import Array, Table, take

LONGEST_HEADERS = 74
_ICMPV6 = 58
_SERVER_TTL = 57


class Frames(NamedTuple):
    rows: Array  # which of the packets these are
    headers: Array
    messages: Array  # the bytes that each payload starts with; the rest of it is zeros


def frames(conversations: Table, packets: Table) -> Iterator[Frames]:
    row = packets["row"]
    protos = np.where(packets["content"] == Content.ICMP_ERROR, ICMP, conversations["proto"][row])
    ipv6 = is_ipv6(conversations["client"][row])
    for proto in (TCP, UDP, ICMP, ARP):
        for version in (4, 6):
            rows = np.flatnonzero((protos == proto) & (ipv6 == (version == 6)))
            if len(rows):
                group = _addressed(conversations, take(packets, rows))
                headers = _arp(group) if proto == ARP else _ip_frame(group, proto, version)
                yield Frames(rows, headers, group["message"])


def _addressed(conversations: Table, packets: Table) -> Table:
    """Add the ends of each packet, as source and destination, and its message."""
    row, from_client = packets["row"], packets["from_client"]
    error = packets["content"] == Content.ICMP_ERROR
    client, server = conversations["client"][row], conversations["server"][row]
    server[error] = conversations["reporter"][row[error]]
    ends = {
        "ip": (client, server),
        "port": (conversations["client_port"][row], conversations["server_port"][row]),
        "mac": (conversations["client_mac"][row], mac_of(server)),
    }
    for name, (of_client, of_server) in ends.items():
        packets[f"src_{name}"] = np.where(from_client, of_client, of_server)
        packets[f"dst_{name}"] = np.where(from_client, of_server, of_client)
    packets["ttl"] = np.where(from_client, conversations["ttl"][row], _SERVER_TTL)
    packets["window"] = np.where(from_client, conversations["window"][row], FULL_WINDOW)
    packets["expired"] = conversations["outcome"][row] == Outcome.EXPIRED
    packets["message"] = np.full(len(row), b"", object)
    for side, sender in (("request", from_client), ("response", ~from_client)):
        speaks = sender & (packets["content"] == Content.MESSAGE)
        packets["message"][speaks] = conversations[side][row[speaks]]
    packets["message"][error] = _quotations(take(conversations, row[error]))
    return packets


def _quotations(offenders: Table) -> list[bytes]:
    size = np.maximum(np.fromiter(map(len, offenders["request"]), np.int64), offenders["padded_to"])
    ends = {"src_ip": offenders["client"], "dst_ip": offenders["server"]}
    ip = _ipv4(ends | {"ip_id": offenders["nonce"], "ttl": offenders["ttl"]}, UDP, size + 8)
    udp = _udp({"src_port": offenders["client_port"], "dst_port": offenders["server_port"], "size": size})
    quotations: list[bytes] = np.hstack([ip, udp]).view(f"V{QUOTED_BYTES}").ravel().tolist()
    return quotations


def _ip_frame(packets: Table, proto: int, version: int) -> Array:
    if proto == TCP:
        transport, checksum_at = _tcp(packets), 16
    elif proto == UDP:
        transport, checksum_at = _udp(packets), 6
    else:
        transport, checksum_at = _icmp(packets, version), 2
        proto = ICMP if version == 4 else _ICMPV6
    length = packets["size"].astype(np.int64) + transport.shape[1]
    pseudo_header = 0 if proto == ICMP else packets["src_ip"] + packets["dst_ip"] + 2 * (version == 6) + proto + length
    set_checksum(transport, checksum_at, pseudo_header + _message_sums(packets), zero=0xFFFF * (proto == UDP))
    ip = _ipv4(packets, proto, length) if version == 4 else _ipv6(packets, proto, length)
    return np.hstack(
        [_ethernet(packets["dst_mac"], packets["src_mac"], 0x800 if version == 4 else 0x86DD), ip, transport]
    )


def _ethernet(dst_mac: Array, src_mac: Array, ether_type: int) -> Array:
    return _pack(*_mac(dst_mac), *_mac(src_mac), (2, ether_type))


def _arp(packets: Table) -> Array:
    asking = packets["flags"] & ACK == 0
    sender = (*_mac(packets["src_mac"]), (4, packets["src_ip"]))
    target = (*_mac(packets["dst_mac"] * ~asking), (4, packets["dst_ip"]))
    body = _pack((2, 1), (2, 0x800), (1, 6), (1, 4), (2, np.where(asking, 1, 2)), *sender, *target)
    return np.hstack([_ethernet(np.where(asking, BROADCAST_MAC, packets["dst_mac"]), packets["src_mac"], ARP), body])


def _ipv4(packets: Table, proto: int, length: Array) -> Array:
    start = (2, 0x4500), (2, length + 20), (2, packets["ip_id"]), (2, 0x4000), (1, packets["ttl"]), (1, proto)
    header = _pack(*start, (2, 0), (4, packets["src_ip"]), (4, packets["dst_ip"]))
    set_checksum(header, 10)
    return header


def _ipv6(packets: Table, proto: int, length: Array) -> Array:
    ends = (8, packets["src_ip"]), (8, 1), (8, packets["dst_ip"]), (8, 1)
    return _pack((4, 6 << 28), (2, length), (1, proto), (1, packets["ttl"]), *ends)


def _tcp(packets: Table) -> Array:
    numbers = (2, packets["src_port"]), (2, packets["dst_port"]), (4, packets["seq"]), (4, packets["ack"])
    return _pack(*numbers, (1, 5 << 4), (1, packets["flags"]), (2, packets["window"]), (4, 0))


def _udp(packets: Table) -> Array:
    return _pack((2, packets["src_port"]), (2, packets["dst_port"]), (2, packets["size"] + 8), (2, 0))


def _icmp(packets: Table, version: int) -> Array:
    request, reply = (0x0800, 0x0000) if version == 4 else (0x8000, 0x8100)
    error = packets["content"] == Content.ICMP_ERROR
    echo = np.where(packets["from_client"], request, reply)
    type_and_code = np.where(error, np.where(packets["expired"], 0x0B00, 0x0303), echo)
    echo_id = np.where(packets["from_client"], packets["src_port"], packets["dst_port"])
    return _pack((2, type_and_code), (2, 0), (2, echo_id * ~error), (2, ~error))


def _mac(address: Array) -> tuple[tuple[int, Array], tuple[int, Array]]:
    return (2, address >> 32), (4, address)


def _pack(*fields: tuple[int, ArrayLike]) -> Array:
    """Lay out (width in bytes, values) pairs side by side, big-endian."""
    layout = np.dtype([("", f">u{width}") for width, _ in fields])
    records = np.empty(np.broadcast(*(values for _, values in fields)).shape, layout)
    for index, (_, values) in enumerate(fields):
        records[f"f{index}"] = values
    return records.view(np.uint8).reshape(-1, layout.itemsize)


def set_checksum(header: Array, offset: int, rest: Array | int = 0, zero: int = 0) -> None:
    # The one's complement sum of 16-bit words is the remainder by 0xFFFF, so wider words may be added as they are.
    total = sum(header.view(">u4").T, np.zeros(len(header), np.int64)) + rest
    checksum = -total % 0xFFFF
    header.view(">u2")[:, offset // 2] = np.where(checksum == 0, zero, checksum)


def _message_sums(packets: Table) -> Array:
    sums = np.zeros(len(packets["row"]), np.int64)
    speaks = packets["content"] != Content.FILLER
    # Little-endian needs no padding for an odd length; multiplying by 256 swaps the bytes back.
    sums[speaks] = [int.from_bytes(message, "little") % 0xFFFF * 256 for message in packets["message"][speaks]]
    return sums
