"""Harmless traffic that is shaped like an attack. A detector should stay silent on each of these scenes."""

import numpy as np
from numpy.typing import ArrayLike

from . import messages
from .addresses import BROADCAST, as_numbers, as_texts, mac_of, public_ipv4
from .conversations import ACK, RST, SYN, UDP, Outcome, conversations
from .office import HOUR, Office
from .simulation import Scene, harmless
from .sites import Sites, made_up_sites, outside_site
from .table import Table


def dhcp(office: Office) -> Scene:
    """Each workstation broadcasts for its address, under its host name. No message has a reply in the same flow."""
    address, start = office.timer(office.workstations, period=12 * HOUR)
    macs = mac_of(address)
    hosts = list(zip(macs.tolist(), address.tolist(), strict=True))

    def step(kind: int, delay: float, sender: str, **columns: ArrayLike) -> Table:
        payloads = np.array([messages.dhcp(kind, mac, ip, f"desk-{ip & 0xFFFF}") for mac, ip in hosts], object)
        return _one_way(office, sender, BROADCAST, start=start + delay, request=payloads, **columns)

    return harmless(
        step(messages.DHCP_DISCOVER, 0.00, "0.0.0.0", client_port=68, server_port=67, client_mac=macs),
        step(messages.DHCP_OFFER, 0.01, office.gateway, client_port=67, server_port=68),
        step(messages.DHCP_REQUEST, 0.02, "0.0.0.0", client_port=68, server_port=67, client_mac=macs),
        step(messages.DHCP_ACK, 0.03, office.gateway, client_port=67, server_port=68),
    )


def mdns(office: Office) -> Scene:
    client, start = office.timer(office.workstations, period=600, jitter=0.1)
    query = bytes(2) + messages.dns_query("_ipp._tcp.local", messages.DNS_PTR)
    return harmless(
        _one_way(office, client, "224.0.0.251", start=start, client_port=5353, server_port=5353, request=query, tries=2)
    )


def ssdp(office: Office) -> Scene:
    """Searches go to a group, so the printer's replies look like unanswered probes of every workstation."""
    client, start = office.timer(office.workstations, period=900, jitter=0.1)
    searches = _one_way(office, client, "239.255.255.250", start=start, server_port=1900, request=messages.SSDP_SEARCH)
    ports = {"client_port": np.array(1900), "server_port": searches["client_port"]}
    replies = _one_way(office, office.printer, client, start=start + 0.1, request=messages.SSDP_RESPONSE, **ports)
    return harmless(searches, replies)


def ntp(office: Office) -> Scene:
    """Every host polls one of four time servers, more regularly than any beacon."""
    client, start = office.timer([*office.workstations, *office.servers], period=1024, jitter=0.002)
    return harmless(
        conversations(
            office.rng,
            client,
            public_ipv4(office.rng, 4)[client % 4],
            start=start,
            proto=UDP,
            server_port=123,
            request=messages.NTP_REQUEST,
            response=messages.NTP_RESPONSE,
        )
    )


def update_checks(office: Office) -> Scene:
    """Everyone's system asks for updates every half hour, and a third of the hosts' antivirus every ten minutes."""
    system, antivirus = (
        outside_site(office.rng, name) for name in ("updates.system.example", "sync.antivirus.example")
    )
    return harmless(
        office.fetch(system, *office.timer([*office.workstations, *office.servers], 1800, 0.1), response_bytes=2200),
        office.fetch(antivirus, *office.timer(office.workstations[::3], 600, 0.01), tls=False, response_bytes=300),
    )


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
        response=b"220 FTP server ready\r\n",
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


def speed_test(office: Office, megabytes: float = 24) -> Scene:
    """Four connections fill the line with a download, then four with an upload of half the size."""
    site, uploading = outside_site(office.rng, "probe.speedcheck.example"), np.arange(8) >= 4
    share = int(megabytes * 1e6 / 4)
    return harmless(
        office.fetch(
            site,
            office.someone(),
            office.moment() + 6 * uploading + 0.01 * np.arange(8),
            request_bytes=np.where(uploading, share // 2, 400),
            response_bytes=np.where(uploading, 400, share),
            rate=share / 4,
        )
    )


def backup(office: Office, megabytes: float = 10) -> Scene:
    """Every three hours the file server copies to the backup server, which passes it on to the usual outside store."""
    source, start = office.timer(office.file_server, period=3 * HOUR)
    size = office.sizes(megabytes * 1e6, len(start), spread=0.2)
    store = outside_site(office.rng, "vault.offsite.example")
    return harmless(
        office.ssh(source, office.backup_server, start=start, exchanges=1, request_bytes=size, response_bytes=900),
        office.fetch(store, office.backup_server, start + 60, request_bytes=size, response_bytes=900, rate=1e6),
    )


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


def syn_retries(office: Office) -> Scene:
    """Someone tries a dead server a few times, and each SYN is sent again after 1, 2 and 4 seconds."""
    start = office.moment() + office.rng.uniform(10, 90, 4).cumsum()
    return harmless(
        office.fetch(made_up_sites(office.rng, 1), office.someone(), start, outcome=Outcome.UNANSWERED, tries=4)
    )


def cdn_lookups(office: Office) -> Scene:
    """Long, random-looking names under one domain, each used for a download."""
    rng = office.rng
    client, start = office.habit(per_hour=3)
    names = [f"{rng.bytes(10).hex()}.edge{rng.integers(1, 9)}.swiftcache.example" for _ in client]
    edges = Sites(names, rng.choice(public_ipv4(rng, 12), len(names)))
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


def administration(office: Office) -> Scene:
    """The administrator logs in to the same servers several times a day."""
    count = len(office.servers) * (1 + int(office.seconds / HOUR / 4))
    return harmless(
        office.ssh(
            office.administrator,
            np.resize(office.servers, count),
            start=office.moments(count),
            exchanges=office.rng.integers(20, 200, count),
            request_bytes=52,
            response_bytes=office.sizes(300, count, spread=0.7),
            pause=2,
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


def _one_way(office: Office, sender: ArrayLike, receiver: ArrayLike, **columns: ArrayLike) -> Table:
    return conversations(office.rng, sender, receiver, proto=UDP, outcome=Outcome.UNANSWERED, **columns)


# Backscatter is left out: it does not get through an office's gateway on an ordinary day.
SCENES = (
    dhcp,
    mdns,
    ssdp,
    ntp,
    update_checks,
    passive_ftp,
    traceroute,
    bittorrent,
    speed_test,
    backup,
    heavy_page,
    syn_retries,
    cdn_lookups,
    blocklist_lookups,
    administration,
)
