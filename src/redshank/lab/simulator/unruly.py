"""Harmless things that individuals do seldom and on no schedule, and that dwarf the rest of their traffic."""

import numpy as np
from numpy.typing import ArrayLike

from . import messages
from .addresses import public_ipv4
from .conversations import UDP, conversations
from .office import HOUR, Office
from .simulation import Scene, harmless
from .sites import made_up_sites, outside_site, zipf_ranks
from .table import Array

_LARGEST_TRANSFER = 8e9
_CHUNK_BYTES = 8_000_000
_MEDIA_BURST_SECONDS = 20


def downloads(office: Office) -> Scene:
    """Installers, videos and data sets from any site: one in a hundred is over 400 MB."""
    client, start = office.habit(per_hour=0.15)
    site = office.web.by_popularity(office.rng, len(client))
    return harmless(office.fetch(office.web, client, start, site, True, **_transfer(office, len(client), 4e6, False)))


def uploads(office: Office) -> Scene:
    """Files sent to sharing services and customers' portals, most of which few people use."""
    portals, (client, start) = made_up_sites(office.lasting, 200), office.habit(per_hour=0.03)
    site = portals.by_popularity(office.rng, len(client))
    return harmless(office.fetch(portals, client, start, site, True, **_transfer(office, len(client), 1e6, True)))


def folder_copies(office: Office) -> Scene:
    """Whole folders, from the file server or to it."""
    client, start = office.habit(per_hour=0.03)
    copy = _transfer(office, len(client), 5e6, office.rng.random(len(client)) < 0.4) | {"rate": 5e7}
    smb: dict[str, ArrayLike] = {"server_port": 445, "request": messages.SMB_NEGOTIATE}
    return harmless(conversations(office.rng, client, office.file_server, start=start, **smb | copy))


def meetings(office: Office) -> Scene:
    """Calls of about half an hour, through any of a service's relays. Without a camera, one sends little."""
    rng, relays = office.rng, public_ipv4(office.lasting, 30)
    client, start = office.habit(per_hour=0.08)
    count = len(client)
    received = office.sizes(100_000, count, spread=0.6)
    sent = np.where(rng.random(count) < 0.5, 5000, office.sizes(100_000, count, spread=0.6))
    return harmless(
        conversations(
            rng,
            client,
            rng.choice(relays, count),
            start=start,
            proto=UDP,
            server_port=3478,
            padded_to=100,
            exchanges=1 + office.sizes(HOUR / 2, count, spread=0.6) // _MEDIA_BURST_SECONDS,
            request_bytes=sent * _MEDIA_BURST_SECONDS,
            response_bytes=received * _MEDIA_BURST_SECONDS,
            rate=sent + received,
        )
    )


def new_sites(office: Office) -> Scene:
    """The web has no end: every day brings sites that nobody here has visited, a few of them on odd ports."""
    rng, (client, start) = office.rng, office.habit(per_hour=0.5)
    count = len(client)
    port = np.where(rng.random(count) < 0.03, 8000 + zipf_ranks(rng, 2000, count), 443)
    size = office.sizes(20_000, count, spread=1.8)
    sites = made_up_sites(rng, count)
    return harmless(office.fetch(sites, client, start, np.arange(count), server_port=port, response_bytes=size))


def patches(office: Office) -> Scene:
    """About once a week, each machine that is on when its turn comes fetches some hundred megabytes."""
    mirror = outside_site(office.lasting, "download.system.example")
    client, start = office.timer([*office.workstations, *office.servers], period=100 * HOUR)
    return harmless(office.fetch(mirror, client, start, 0, True, **_transfer(office, len(client), 8e7, False)))


def _transfer(office: Office, count: int, least: float, upward: Array | bool) -> dict[str, ArrayLike]:
    """Columns for sizes by Pareto's law with shape 1: one in n is over n times the `least`."""
    size = np.minimum(least * (1 + office.rng.pareto(1, count)), _LARGEST_TRANSFER).astype(np.int64)
    chunks = 1 + size // _CHUNK_BYTES
    return {
        "exchanges": chunks,
        "request_bytes": np.where(upward, size // chunks, 400),
        "response_bytes": np.where(upward, 400, size // chunks),
        "rate": office.rng.lognormal(np.log(4e6), 0.8, count),
    }


SCENES = (downloads, uploads, folder_copies, meetings, new_sites, patches)
