"""Like scans: many ports or many peers in a short time."""

import numpy as np

from .. import messages
from ..addresses import as_numbers, public_ipv4
from ..conversations import ACK, RST, SYN, UDP, Outcome, conversations
from ..office import Office
from ..simulation import Scene, harmless
from ..sites import made_up_sites


def passive_ftp(office: Office, files: int = 50) -> Scene:
    """One control connection, and a connection to a new port of the server for each file."""
    rng = office.rng
    client, server, start = office.someone(), public_ipv4(rng, 1), office.moment()
    control = conversations(
        rng,
        client,
        server,
        start=start,
        server_port=21,
        server_first=True,
        request=b"USER anonymous\r\n",
        response=messages.FTP_SERVER,
        exchanges=2 * files,
        request_bytes=20,
        response_bytes=50,
        pause=0.5,
    )
    data = conversations(
        rng,
        client,
        server,
        start=start + 1 + np.arange(files),
        server_port=rng.choice(np.arange(49152, 65536), files, replace=False),
        exchanges=1,
        response_bytes=office.sizes(30_000, files),
    )
    return harmless(control, data)


def traceroute(office: Office, hops: int = 14) -> Scene:
    """Three UDP probes a hop, each to the next port. Some routers keep quiet."""
    rng = office.rng
    path = np.append(as_numbers(office.gateway), public_ipv4(rng, hops - 1))
    outcomes = np.append(rng.choice([Outcome.EXPIRED, Outcome.UNANSWERED], hops - 1, p=[0.8, 0.2]), Outcome.REFUSED)
    probe = np.arange(3 * hops)
    hop = probe // 3
    return harmless(
        conversations(
            rng,
            office.someone(),
            path[-1],
            start=office.moment() + 0.15 * probe,
            proto=UDP,
            server_port=33434 + probe,
            padded_to=32,
            ttl=hop + 1,
            outcome=outcomes[hop],
            reporter=path[hop],
        )
    )


def bittorrent(office: Office, peers: int = 400) -> Scene:
    """Ten minutes in a swarm, over TCP and the UDP hash table. Most of the peers are gone."""
    rng = office.rng
    client, peer = office.someone(), public_ipv4(rng, peers)
    start = office.moment() + rng.uniform(0, 600, peers)
    port = np.where(rng.random(peers) < 0.3, rng.choice([6881, 51413], peers), rng.integers(1025, 65536, peers))
    outcome = rng.choice([Outcome.COMPLETED, Outcome.UNANSWERED, Outcome.REFUSED], peers, p=[0.3, 0.55, 0.15])
    swarm = {"server_port": port, "outcome": outcome}
    pings = conversations(rng, client, peer, start=start, proto=UDP, client_port=51413, padded_to=100, **swarm)
    downloads = conversations(
        rng,
        client,
        peer,
        start=start + 1,
        tries=np.where(outcome == Outcome.UNANSWERED, 3, 1),
        request=messages.BITTORRENT_HANDSHAKE,
        response=messages.BITTORRENT_HANDSHAKE,
        exchanges=rng.geometric(0.2, peers),
        request_bytes=17,
        response_bytes=16_397,
        pause=2,
        **swarm,
    )
    return harmless(pings, downloads)


def heavy_page(office: Office, hosts: int = 80) -> Scene:
    """One page that loads from many hosts within seconds. A few of its trackers are blocked."""
    rng = office.rng
    return harmless(
        office.fetch(
            made_up_sites(rng, hosts),
            office.someone(),
            office.moment() + rng.uniform(0, 4, hosts),
            np.arange(hosts),
            outcome=rng.choice([Outcome.COMPLETED, Outcome.REFUSED], hosts, p=[0.95, 0.05]),
            response_bytes=office.sizes(6000, hosts),
        )
    )


def backscatter(
    office: Office, victim: str = "198.51.100.80", *, start: float = 60, seconds: float = 120, rate: float = 50
) -> Scene:
    """An outside server, flooded from forged addresses, answers those that lie in the office's network."""
    rng, count = office.rng, int(seconds * rate)
    return harmless(
        conversations(
            rng,
            victim,
            int(office.network[0]) + rng.integers(1, office.network.num_addresses - 1, count),
            start=start + rng.uniform(0, seconds, count),
            client_port=80,
            server_port=rng.integers(1024, 65536, count),
            flags=rng.choice([SYN | ACK, RST | ACK], count, p=[0.8, 0.2]),
            outcome=Outcome.UNANSWERED,
        )
    )
