"""The addresses that this machine depends on, read afresh each time because they change."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from redshank.respond.blocking.firewall import tool
from redshank.schema.addresses import Network, address_number
from redshank.schema.errors import RedshankError

_RESOLVER_FILES = (Path("/etc/resolv.conf"), Path("/run/systemd/resolve/resolv.conf"))
_WAIT_SECONDS = 20


def vital_networks() -> dict[Network, str]:
    """Each with what it is. Raises if that cannot be told, and then nothing is blocked."""
    try:
        found = {*_routes("-4"), *_routes("-6"), *_resolvers(), *_proxies()}
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise RedshankError(f"this machine's routes and resolvers cannot be read: {error}") from None
    bare = ((text.partition("%")[0], what) for text, what in sorted(found))
    return {Network.parse(text): what for text, what in bare if address_number(text.partition("/")[0]) is not None}


def _routes(family: str) -> Iterator[tuple[str, str]]:
    command = [tool("ip"), "-j", family, "route", "show", "table", "all"]
    listing = subprocess.run(command, capture_output=True, check=True, timeout=_WAIT_SECONDS).stdout
    for route in json.loads(listing or "[]"):
        if route.get("type") in ("local", "anycast", "broadcast"):
            yield route["dst"], "an address of this machine"
        for hop in (route, *route.get("nexthops", ())):
            if gateway := hop.get("gateway") or hop.get("via", {}).get("host"):
                yield gateway, "a gateway of this machine"


def _resolvers() -> Iterator[tuple[str, str]]:
    for path in filter(Path.exists, _RESOLVER_FILES):
        for words in map(str.split, path.read_text(errors="replace").splitlines()):
            if words[1:] and words[0] == "nameserver":
                yield words[1], "a resolver of this machine"


def _proxies() -> Iterator[tuple[str, str]]:
    for name, url in os.environ.items():
        if name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            yield urlsplit(url if "//" in url else f"//{url}").hostname or "", "a proxy of this machine"
