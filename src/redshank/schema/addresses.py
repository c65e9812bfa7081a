"""Addresses are 128-bit integers until they are printed, with IPv4 mapped into ::ffff:0:0/96."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from redshank.schema.errors import UsageError
from redshank.schema.protocols import IPV4_PREFIX

ADDRESS = pl.UInt128()
_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", re.IGNORECASE)


def address_text(address: int) -> str:
    packed = address.to_bytes(16)
    if address >> 32 << 32 == IPV4_PREFIX:
        return socket.inet_ntoa(packed[12:])
    return socket.inet_ntop(socket.AF_INET6, packed)


def mac_text(mac: int) -> str:
    return mac.to_bytes(6).hex(":")


def mac_number(text: str) -> int | None:
    return int(text.replace(":", ""), 16) if _MAC.fullmatch(text) else None


def address_number(text: str) -> int | None:
    """The integer form of an address, or None for any other text."""
    try:
        if ":" in text:
            return int.from_bytes(socket.inet_pton(socket.AF_INET6, text))
        return IPV4_PREFIX | int.from_bytes(socket.inet_pton(socket.AF_INET, text))
    except (OSError, ValueError):
        return None


def join_halves(high: pl.Expr, low: pl.Expr) -> pl.Expr:
    """An address from the two 64-bit halves that kernels use."""
    high, low = (half.reinterpret(signed=False).cast(ADDRESS) for half in (high, low))
    return high * pl.lit(1 << 64, ADDRESS) + low


def split_halves(address: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    high = address // pl.lit(1 << 64, ADDRESS)
    return high.cast(pl.Int64, wrap_numerical=True), address.cast(pl.Int64, wrap_numerical=True)


def prefix_of(address: pl.Expr, ipv4_bits: int, ipv6_bits: int) -> pl.Expr:
    """The first address of the network of the given size around an address."""
    ipv4_mask, ipv6_mask = (pl.lit((1 << 128) - (1 << free), ADDRESS) for free in (32 - ipv4_bits, 128 - ipv6_bits))
    return address & pl.when(IPV4.holds(address)).then(ipv4_mask).otherwise(ipv6_mask)


@dataclass(frozen=True, order=True)
class Network:
    """A CIDR block of either family."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> "Network":
        try:
            network = ipaddress.ip_network(text.strip(), strict=False)
        except ValueError:
            raise UsageError(f"{text!r} is not an address or a network such as 192.168.0.0/16") from None
        base = IPV4_PREFIX if network.version == 4 else 0
        return cls(base | int(network.network_address), base | int(network.broadcast_address))

    @classmethod
    def around(cls, lowest: int, highest: int) -> "Network":
        """The smallest block that holds both addresses."""
        host_bits = (1 << (lowest ^ highest).bit_length()) - 1
        return cls(lowest & ~host_bits, lowest | host_bits)

    def holds(self, address: pl.Expr) -> pl.Expr:
        return address.is_between(pl.lit(self.first, ADDRESS), pl.lit(self.last, ADDRESS))

    def __contains__(self, address: int) -> bool:
        return self.first <= address <= self.last

    def __str__(self) -> str:
        width = 32 if self.first in IPV4 else 128
        host_bits = (self.last - self.first).bit_length()
        return address_text(self.first) + (f"/{width - host_bits}" if host_bits else "")


def within(address: pl.Expr, networks: Iterable[Network]) -> pl.Expr:
    return pl.any_horizontal(address.is_null(), *(network.holds(address) for network in networks))


def _networks(*texts: str) -> tuple[Network, ...]:
    return tuple(map(Network.parse, texts))


IPV4 = Network.parse("0.0.0.0/0")
PRIVATE = _networks(
    "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "127.0.0.0/8",
    "fc00::/7", "fe80::/10", "::1",
)  # fmt: skip
LOOPBACK = _networks("127.0.0.0/8", "::1")
NO_SINGLE_HOST = _networks("224.0.0.0/4", "255.255.255.255", "0.0.0.0", "ff00::/8", "::")
