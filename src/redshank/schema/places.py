"""Where a service listens or is reached: a host's name or address, and a port."""

import re
from ipaddress import ip_address
from typing import NamedTuple

_PORT = re.compile(r"[0-9]{1,5}")


class Place(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, usual_host: str = "") -> "Place | None":
        """From HOST:PORT or, given the usual host, from PORT alone."""
        host, _, port = text.rpartition(":")
        host = host.strip("[]") or usual_host
        return cls(host, int(port)) if host and _PORT.fullmatch(port) and int(port) < 1 << 16 else None

    def __str__(self) -> str:
        return f"{bracketed(self.host)}:{self.port}"


def bracketed(host: str) -> str:
    """As it stands in a URL."""
    return f"[{host}]" if ":" in host else host


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if is_address(host) else host == "localhost"
