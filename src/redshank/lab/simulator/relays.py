"""Any scene, as it looks when a relay stands between the office and the outside. The planted attacks stay the same."""

import numpy as np

from . import messages
from .addresses import as_numbers, is_private, mac_of
from .conversations import TCP, Outcome
from .office import Office
from .simulation import Scene
from .table import Array, Table, join, take

PROXY_PORT = 3128
_MULTICAST = 224 << 24


def through_proxy(office: Office, scene: Scene) -> Scene:
    """Clients ask the office's proxy for each outside web site; it looks the name up and makes its own connection."""
    table = scene.conversations
    tls = table["response"] == np.array(messages.TLS_SERVER_HELLO, object)
    http = table["response"] == np.array(messages.HTTP_RESPONSE, object)
    web = _outbound(table) & (table["proto"] == TCP) & (tls | http)
    lookup = (table["server"] == as_numbers(office.resolver)) & (table["server_port"] == 53)
    upstream = _sent_by(office, take(table, web | lookup), office.proxy, delay=0.002)
    upstream["nonce"] = upstream["nonce"].byteswap()
    asked = _asked_of_proxy(office, take(table, web), tls[web])
    return Scene(join([take(table, ~web & ~lookup), asked, upstream]), scene.attacks)


def through_nat(office: Office, scene: Scene, address: str = "198.51.100.2", inside: bool = True) -> Scene:
    """Each outbound conversation appears again from the gateway's `address`; without `inside`, only from there."""
    table = scene.conversations
    translated = _sent_by(office, take(table, _outbound(table)), address, delay=0.0001)
    translated["ttl"] = translated["ttl"] - 1
    return Scene(join([table, translated]) if inside else translated, scene.attacks)


def _outbound(table: Table) -> Array:
    leaves: Array = is_private(table["client"]) & ~is_private(table["server"]) & (table["server"] < _MULTICAST)
    return leaves


def _sent_by(office: Office, table: Table, relay: str, delay: float) -> Table:
    client = np.full_like(table["client"], as_numbers(relay))
    port = office.rng.integers(32768, 61000, len(client), np.uint16)
    return table | {
        "client": client,
        "client_mac": mac_of(client),
        "client_port": port,
        "start": table["start"] + delay,
    }


def _asked_of_proxy(office: Office, web: Table, tls: Array) -> Table:
    """The clients' leg. The proxy always answers, even where the site does not."""
    requests = map(messages.for_proxy, web["request"], web["server_port"].tolist())
    reached = web["outcome"] <= Outcome.ABORTED
    response = np.where(tls, np.array(messages.PROXY_CONNECTED, object), web["response"])
    return web | {
        "server": np.full_like(web["server"], as_numbers(office.proxy)),
        "server_port": np.full_like(web["server_port"], PROXY_PORT),
        "request": np.array(list(requests), object),
        "response": np.where(reached, response, np.array(messages.PROXY_FAILED, object)),
        "outcome": web["outcome"] * reached,
        "exchanges": web["exchanges"] * reached,
        "tries": np.ones_like(web["tries"]),
    }
