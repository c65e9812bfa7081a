"""Timed frames on a LAN where MAC addresses matter."""

import struct
from ipaddress import ip_address

from tests.support.headers import UDP, ip, udp
from tests.support.messages import sized

EVERYONE = "ff:ff:ff:ff:ff:ff"


def _octets(mac):
    return bytes.fromhex(mac.replace(":", ""))


def _frame(sender, receiver, kind, body):
    return _octets(receiver) + _octets(sender) + kind.to_bytes(2) + body


def request(time, mac, address, target, receiver=EVERYONE):
    return _arp(time, 1, mac, address, target, receiver)


def reply(time, mac, address, target, receiver):
    return _arp(time, 2, mac, address, target, receiver)


def _arp(time, operation, mac, address, target, receiver):
    body = _octets(mac) + ip_address(address).packed + bytes(6) + ip_address(target).packed
    return time, _frame(mac, receiver, 0x0806, struct.pack("!HHBBH", 1, 0x0800, 6, 4, operation) + body)


def lookup(time, asker, answerer):
    """Each party is a MAC address and an IP address."""
    return [request(time, *asker, answerer[1]), reply(time + 0.001, *answerer, asker[1], asker[0])]


def datagram(time, mac, address, target, receiver):
    return time, _frame(mac, receiver, 0x0800, ip(address, target, UDP, udp(50000, 123, b"x"), round(time * 10)))


def lease(time, mac, address, name):
    """A request that gives the host's name, and the server's grant."""
    packed = ip_address(address).packed

    def message(operation, given, options):
        head = bytes([operation, 1, 6, 0]) + bytes(12) + given + bytes(8) + _octets(mac)
        return head.ljust(236, b"\0") + b"\x63\x82\x53\x63" + options + b"\xff"

    asking = message(1, bytes(4), b"\x35\x01\x03\0\x32" + sized(packed, 1) + b"\x0c" + sized(name.encode(), 1))
    granting = udp(67, 68, message(2, packed, b"\x35\x01\x05"))
    return [
        (time, _frame(mac, EVERYONE, 0x0800, ip("0.0.0.0", "255.255.255.255", UDP, udp(68, 67, asking)))),
        (time + 0.01, _frame("02:00:00:00:00:fe", mac, 0x0800, ip("10.0.0.254", address, UDP, granting))),
    ]
