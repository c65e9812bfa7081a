"""The names that the console answers to."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from redshank.schema.errors import UsageError
from redshank.schema.places import bracketed, is_address, is_loopback

_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> Self | None:
        """None unless it is a scheme, a host and perhaps a port."""
        try:
            parts = urlsplit(url)
            usual, port = _USUAL_PORTS[parts.scheme], parts.port
        except (KeyError, ValueError):
            return None
        if not parts.hostname or "@" in url or parts.path.strip("/") or parts.query or parts.fragment:
            return None
        return cls(parts.scheme, parts.hostname, port or usual)

    def __str__(self) -> str:
        port = "" if self.port == _USUAL_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{bracketed(self.host)}{port}"


@dataclass(frozen=True)
class Site:
    listening: Origin
    public: Origin  # as browsers see it, perhaps through a proxy

    @property
    def is_secure(self) -> bool:
        return "https" in (self.listening.scheme, self.public.scheme)

    @property
    def cookie(self) -> str:
        """Browsers share a host's cookies among its ports, so the name keeps two consoles apart."""
        return f"{'__Host-' if self.is_secure else ''}redshank-{self.listening.port}"

    def answers_to(self, host: str) -> bool:
        """Only a name can be rebound through DNS, so any address will do."""
        return host in ("localhost", self.listening.host, self.public.host) or is_address(host)


def public_origin(url: str) -> Origin:
    if not (origin := Origin.parse(url)):
        raise UsageError("--public-url is a scheme, a host and perhaps a port, such as https://ids.example.com")
    if origin.scheme != "https" and not is_loopback(origin.host):
        raise UsageError("--public-url must start with https://, or passwords would cross the network in the clear")
    return origin
