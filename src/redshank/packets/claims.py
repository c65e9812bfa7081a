"""Who says that an address is theirs: ARP and DHCP, set beside the MAC addresses that really carry the traffic."""

from typing import NamedTuple

import numpy as np

from redshank.native.jit import Array, Bytes, Record, helper, inlined
from redshank.native.machine import ZERO, be16, be32, be64, item, plain, u8
from redshank.packets.links import LINK_ETHERNET, VLAN_TAGS
from redshank.packets.names import store_name, write_line
from redshank.packets.network import mix
from redshank.packets.records import CLAIM, NAME_SIZE, record
from redshank.schema.protocols import ARP, IPV4_PREFIX, PORT_RANKS, SECOND, UDP

_REQUEST, _REPLY, _ASKING, _LEASE, _ROUTE = map(plain, range(5))  # in the order of CLAIM_KINDS
_HOSTS = 1 << 13
_HOST = record(key="i8", mac="i8", time="i8", rival="i8", rival_time="i8", route="i8", rerouted="i8")
_FILL = record(claims="i8", text="i8", last_arp="i8", since_arp="i8")
_MAC = (1 << 48) - 1
_ROUTE_PATIENCE = 60 * SECOND
_WATCHED_PACKETS = 200_000  # after the last ARP message; a link without any pays nothing for MAC addresses
_LONGEST_NAME = 63
_DHCP_SERVER, _DHCP_COOKIE, _DHCP_OPTIONS = 67, 0x63825363, 240
_HOST_NAME, _REQUESTED_ADDRESS, _MESSAGE_TYPE, _END = map(plain, (12, 50, 53, 255))
_DHCP_REQUEST, _DHCP_ACK, _DHCP_INFORM = 3, 5, 8


class Claims(NamedTuple):
    hosts: Array  # by VLAN and IPv4 address; a newcomer takes the place of whoever is there
    name: Bytes
    fill: Array
    rows: Array
    names: Bytes


def new_claims() -> Claims:
    name = np.zeros(NAME_SIZE, np.uint8)
    return Claims(np.zeros(_HOSTS, _HOST), name, np.zeros(1, _FILL), np.empty(0, CLAIM), np.empty(0, np.uint8))


def with_room(claims: Claims, frames: int) -> Claims:
    """The same memory of hosts, with empty space for what so many frames can claim."""
    claims.fill["claims"] = claims.fill["text"] = 0
    if frames <= len(claims.rows):
        return claims
    names = np.empty(frames * (4 * _LONGEST_NAME + 1), np.uint8)
    return claims._replace(rows=np.empty(frames, CLAIM), names=names)


@inlined
def _host(hosts: Array, vlan: int, address: int) -> Record:
    key = vlan << 48 | address
    host = item(hosts, mix(key, vlan) & _HOSTS - 1)
    if host.key != key:
        host.key, host.mac, host.rival, host.route, host.rerouted, host.time = key, 0, 0, 0, 0, 0
    return host


@inlined
def _note_use(host: Record, mac: int, time: int) -> None:
    if host.mac != mac:
        host.rival, host.rival_time, host.mac = host.mac, host.time, mac
    host.time = time


@helper
def _add(claims: Claims, kind: int, time: int, vlan: int, address: int, mac: int) -> Record:
    fill = claims.fill[0]
    claim = claims.rows[fill.claims]
    claim.kind, claim.time, claim.vlan, claim.address, claim.mac, claim.sender = kind, time, vlan, address, mac, mac
    claim.told = claim.rival = claim.rival_time = 0
    claim.is_unicast = False
    fill.claims, fill.text = fill.claims + 1, write_line(claims.name, claims.names, fill.text)
    claims.name[0] = 0
    return claim


@helper
def _note_arp(claims: Claims, message: Bytes, packet: Record, vlan: int, sender: int, receiver: int) -> None:
    mac, host = be64(message, 6) & _MAC, _host(claims.hosts, vlan, packet.src_low)
    _note_use(host, mac, packet.time)
    claim = _add(claims, _REQUEST + packet.src_port - 1, packet.time, vlan, packet.src_low, mac)
    claim.told, claim.rival, claim.rival_time = packet.dst_low, host.rival, host.rival_time
    if sender:
        claim.sender, claim.is_unicast = sender, not receiver >> 40 & 1
    else:
        claim.is_unicast = claim.kind == _REPLY and packet.src_low != packet.dst_low
    claims.fill[0].last_arp, claims.fill[0].since_arp = packet.time, 0


@helper
def _option(message: Bytes, code: int) -> tuple[int, int]:
    """Where its value starts, and its size."""
    at = _DHCP_OPTIONS
    while at + 2 <= len(message) and u8(message, at) != _END:
        if u8(message, at) == code:
            return at + 2, min(u8(message, at + 1), len(message) - at - 2)
        at += 2 + u8(message, at + 1) if u8(message, at) else 1
    return 0, 0


@helper
def _note_dhcp(claims: Claims, message: Bytes, time: int, vlan: int) -> None:
    if len(message) < _DHCP_OPTIONS or be32(message, 236) != _DHCP_COOKIE or be16(message, 1) != 0x0106:
        return
    at, size = _option(message, _MESSAGE_TYPE)
    if size != 1 or u8(message, at) not in (_DHCP_REQUEST, _DHCP_ACK, _DHCP_INFORM):
        return
    is_lease, mac = u8(message, at) == _DHCP_ACK, be64(message, 26) & _MAC
    at, size = _option(message, _REQUESTED_ADDRESS)
    address = be32(message, 16 if is_lease else at if size == 4 else 12)
    if not address:
        return
    at, size = _option(message, _HOST_NAME)
    name = message[at : at + min(size, _LONGEST_NAME)]
    store_name(name[:-1] if len(name) and u8(name, len(name) - 1) == 0 else name, claims.name)
    _add(claims, _LEASE if is_lease else _ASKING, time, vlan, IPV4_PREFIX | address, mac)
    if is_lease:
        host = _host(claims.hosts, vlan, IPV4_PREFIX | address)
        host.mac, host.time, host.rival = mac, time, 0


@helper
def _note_route(claims: Claims, host: Record, packet: Record, vlan: int, router: int) -> None:
    """Only a change that ARP could have caused is of interest, and a host with two routers must not fill the table."""
    is_after_arp = abs(packet.time - claims.fill[0].last_arp) <= _ROUTE_PATIENCE
    if is_after_arp and abs(packet.time - host.rerouted) >= _ROUTE_PATIENCE:
        claim = _add(claims, _ROUTE, packet.time, vlan, packet.src_low, router)
        claim.rival, claim.rival_time, host.rerouted = host.route, packet.time, packet.time


@inlined
def _is_dhcp(packet: Record) -> bool:
    return bool((packet.proto == UDP) & ((packet.src_port == _DHCP_SERVER) | (packet.dst_port == _DHCP_SERVER)))


@inlined
def note_claims(claims: Claims, data: Bytes, found: Record, packet: Record) -> None:
    """For an IPv4 or ARP packet that came in no tunnel."""
    claims.fill[0].since_arp += 1
    if claims.fill[0].since_arp > _WATCHED_PACKETS and packet.proto != ARP and not _is_dhcp(packet):
        return
    frame = data[found.at : found.at + found.captured]
    sender = receiver = vlan = ZERO
    if found.link == LINK_ETHERNET:
        receiver, sender = be64(frame, 0) >> 16 & _MAC, be64(frame, 4) & _MAC
        vlan = be16(frame, 14) & 0xFFF if be16(frame, 12) in VLAN_TAGS else 0
    if packet.proto == ARP:
        _note_arp(claims, data[packet.payload_at :][:28], packet, vlan, sender, receiver)
        return
    if _is_dhcp(packet):
        _note_dhcp(claims, data[packet.payload_at :][: packet.payload_captured], packet.time, vlan)
    elif sender and not receiver >> 40 & 1:
        host = _host(claims.hosts, vlan, packet.src_low)
        _note_use(host, sender, packet.time)
        is_far = (packet.src_low ^ packet.dst_low) >> 24 != 0
        if is_far and host.route != receiver and PORT_RANKS[packet.src_port] <= PORT_RANKS[packet.dst_port]:
            if host.route:
                _note_route(claims, host, packet, vlan, receiver)
            host.route = receiver
