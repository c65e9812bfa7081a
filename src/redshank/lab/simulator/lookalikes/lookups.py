"""Like tunnels and generated domains: many odd names."""

import numpy as np

from ..addresses import as_numbers, as_texts, public_ipv4
from ..office import Office
from ..simulation import Scene, harmless
from ..sites import Sites


def cdn_lookups(office: Office) -> Scene:
    """Long, random-looking names under one domain, each used for a download."""
    rng = office.rng
    client, start = office.habit(per_hour=3)
    names = [f"{rng.bytes(10).hex()}.edge{rng.integers(1, 9)}.swiftcache.example" for _ in client]
    edges = Sites(names, rng.choice(public_ipv4(office.lasting, 12), len(names)))
    return harmless(
        office.fetch(edges, client, start, np.arange(len(names)), response_bytes=office.sizes(5000, len(names)))
    )


def blocklist_lookups(office: Office) -> Scene:
    """The mail server asks a blocklist about each sender. Nearly every name is new, and does not exist."""
    start = office.habit(per_hour=3)[1]
    senders = as_texts(public_ipv4(office.rng, len(start)))
    names = [".".join(reversed(sender.split("."))) + ".bl.spamlist.example" for sender in senders]
    listed = Sites(names, as_numbers("127.0.0.2") * (office.rng.random(len(names)) < 0.1))
    return harmless(office.resolve(listed, office.mail_server, start[: len(names)], np.arange(len(names))))
