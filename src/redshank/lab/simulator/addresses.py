"""Addresses as 64-bit integers. One of 2**32 or more stands for host ::1 in the IPv6 network with that prefix."""

from ipaddress import IPv4Address

import numpy as np
from numpy.typing import ArrayLike

from .table import Array

GATEWAY = "10.0.0.1"
BROADCAST = "255.255.255.255"
BROADCAST_MAC = 0xFFFF_FFFF_FFFF

_PUBLIC_OCTETS = np.setdiff1d(np.arange(11, 224), [100, 127, 169, 172, 192, 198, 203])
_PRIVATE_PREFIXES = ((10, 8), (0xAC1, 12), (0xC0A8, 16))


def as_numbers(addresses: ArrayLike) -> Array:
    """Accept IPv4 addresses as text, or any addresses as numbers."""
    array = np.asarray(addresses)
    if array.dtype.kind != "U":
        return array.astype(np.int64)
    texts, index = np.unique(array, return_inverse=True)
    return np.array([int(IPv4Address(text)) for text in texts], np.int64)[index]


def as_texts(addresses: ArrayLike) -> tuple[str, ...]:
    """The distinct IPv4 addresses, in order."""
    return tuple(str(IPv4Address(number)) for number in np.unique(as_numbers(addresses)).tolist())


def public_ipv4(rng: np.random.Generator, count: int) -> Array:
    octet, middle = rng.choice(_PUBLIC_OCTETS, count), rng.integers(1 << 16, size=count)
    addresses: Array = octet << 24 | middle << 8 | rng.integers(1, 255, count)
    return addresses


def ipv6_twin(ipv4: Array) -> Array:
    """The IPv6 address of a dual-stack host, in the documentation prefix."""
    return 0x2001_0DB8 << 32 | ipv4


def is_ipv6(addresses: Array) -> Array:
    return addresses >= 1 << 32


def is_private(addresses: Array) -> Array:
    return np.asarray(sum(addresses >> 32 - bits == prefix for prefix, bits in _PRIVATE_PREFIXES), bool)


def mac_of(addresses: ArrayLike) -> Array:
    """Where on the office's Ethernet each address is reached: outside ones are behind the gateway."""
    numbers = as_numbers(addresses)
    unicast = 0x0200 << 32 | np.where(is_private(numbers), numbers, as_numbers(GATEWAY))
    mac = np.where(numbers >> 28 == 0xE, 0x0100_5E00_0000 | numbers & 0x7F_FFFF, unicast)
    return np.where(numbers == as_numbers(BROADCAST), BROADCAST_MAC, mac)
