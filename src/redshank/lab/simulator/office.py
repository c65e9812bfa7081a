"""The stage for scenes: an office's hosts, its clock and the sites that its people visit."""

from ipaddress import IPv4Network

import numpy as np
from numpy.typing import ArrayLike

from . import messages
from .addresses import GATEWAY, as_numbers, public_ipv4
from .conversations import conversations
from .simulation import EPOCH
from .sites import Sites, made_up_sites
from .table import Array, Table, join

HOUR = 3600
# How busy people are in each hour from midnight.
RHYTHM = np.array([0.02] * 7 + [0.2, 0.7, 1, 1, 1, 0.6, 0.9, 1, 1, 0.9, 0.5, 0.15, 0.05] + [0.02] * 4)
_FIRST_WORKSTATION = 30
LOOKUP_SECONDS = 0.05


class Office:
    """`hosts` workstations and a few servers, seen from a mirror port inside the gateway for `hours` from 08:00."""

    gateway = GATEWAY
    resolver = "10.0.0.2"
    proxy = "10.0.0.3"  # only in scenes that pass through `relays`
    monitor = "10.0.0.5"
    manager = "10.0.0.6"  # keeps the workstations' configuration
    file_server = "10.0.0.10"
    backup_server = "10.0.0.11"
    mail_server = "10.0.0.12"
    printer = "10.0.0.20"
    servers = (file_server, backup_server, mail_server)

    def __init__(self, seed: int = 1, hosts: int = 25, hours: float = 8.0) -> None:
        if hosts < 2 or hours <= 0:
            raise ValueError("an office needs at least two workstations and some time")
        self.rng = np.random.default_rng(seed)
        self.lasting = self.rng  # for what stays the same from day to day; a `Workday` keeps the two apart
        self.seconds = hours * HOUR
        host_bits = max(8, (_FIRST_WORKSTATION + hosts).bit_length())
        self.network = IPv4Network((GATEWAY, 32 - host_bits), strict=False)
        self.workstations = [str(self.network[_FIRST_WORKSTATION + number]) for number in range(hosts)]
        self.administrator = self.workstations[-1]
        self.open_ports: dict[str, tuple[int, ...]] = {
            self.gateway: (443,),
            self.resolver: (22, 53),
            self.file_server: (22, 139, 445),
            self.backup_server: (22, 873),
            self.mail_server: (22, 25, 587, 993),
            self.printer: (80, 631, 9100),
        } | dict.fromkeys(self.workstations, (135, 445))
        self.web = made_up_sites(self.rng, 4000)
        self.upstream_resolver = public_ipv4(self.rng, 1)

    def someone(self) -> str:
        """A workstation other than the administrator's."""
        return str(self.rng.choice(self.workstations[:-1]))

    def owner(self) -> str:
        """Like `someone`, but the same one every day."""
        return str(self.lasting.choice(self.workstations[:-1]))

    def moments(self, count: int) -> Array:
        """Random times, more of them when people are busy."""
        edges, busy_hours = self._busy_hours()
        return np.interp(self.rng.uniform(0, busy_hours[-1], count), busy_hours, edges)

    def moment(self) -> float:
        return float(self.moments(1)[0])

    def habit(self, per_hour: float) -> tuple[Array, Array]:
        """Who and when, for something that people do `per_hour` at the busiest, some far more than others."""
        keenness = self.rng.lognormal(-0.125, 0.5, len(self.workstations))
        counts = self.rng.poisson(per_hour * keenness * self._busy_hours()[1][-1])
        return np.repeat(as_numbers(self.workstations), counts), self.moments(counts.sum())

    def timer(self, hosts: ArrayLike, period: float, jitter: float = 0.0) -> tuple[Array, Array]:
        """Who and when, for something that machines do day and night, each in its own phase."""
        clients = np.atleast_1d(as_numbers(hosts))
        period = min(period, self.seconds)
        gaps = period * self.rng.uniform(1 - jitter, 1 + jitter, (len(clients), int(2 * self.seconds / period) + 1))
        gaps[:, 0] = self.rng.uniform(0, period, len(clients))
        times = gaps.cumsum(axis=1)
        return clients[np.nonzero(times < self.seconds)[0]], times[times < self.seconds]

    def paced(self, start: float, rate: float, count: int, jitter: float = 0.3) -> Array:
        """Times from `start`, `rate` a second, with each gap off by up to the share `jitter`."""
        gaps = self.rng.uniform(1 - jitter, 1 + jitter, count) / rate
        return start + np.cumsum(gaps) - gaps

    def listens(self, host: Array, port: Array | int) -> Array:
        services = [int(as_numbers(own)) << 16 | each for own, ports in self.open_ports.items() for each in ports]
        return np.isin(host << 16 | port, services)

    def resolve(self, sites: Sites, client: ArrayLike, start: ArrayLike, site: ArrayLike = 0) -> Table:
        """Look-ups at the office's resolver, which asks upstream for each name once in five minutes."""
        client, start, site = (each.ravel() for each in np.broadcast_arrays(as_numbers(client), start, site))
        by_time = np.argsort(start)
        cache_entry = (start // 300 * len(sites.names) + site)[by_time]
        missed = by_time[np.unique(cache_entry, return_index=True)[1]]
        asked = sites.lookups(self.rng, client, self.resolver, start, site)
        asked["round_trip"][missed] = LOOKUP_SECONDS * 0.9
        passed_on = sites.lookups(self.rng, self.resolver, self.upstream_resolver, start[missed] + 0.001, site[missed])
        return join([asked, passed_on | {"round_trip": np.full(len(missed), LOOKUP_SECONDS * 0.8)}])

    def fetch(
        self,
        sites: Sites,
        client: ArrayLike,
        start: ArrayLike,
        site: ArrayLike = 0,
        tls: bool = True,
        **columns: ArrayLike,
    ) -> Table:
        """A look-up, then a web connection to the address that it gave. A site without a name needs no look-up."""
        visits = sites.visits(self.rng, client, site, tls, start=np.add(start, LOOKUP_SECONDS), **columns)
        return visits if sites.is_bare else join([self.resolve(sites, client, start, site), visits])

    def ssh(self, client: ArrayLike, server: ArrayLike, **columns: ArrayLike) -> Table:
        banners: dict[str, ArrayLike] = {"request": messages.SSH_CLIENT, "response": messages.SSH_SERVER}
        return conversations(self.rng, client, server, **banners | {"server_port": 22, "server_first": True} | columns)

    def sizes(self, median: float, count: int, spread: float = 1.3) -> Array:
        """Heavy-tailed sizes in bytes."""
        return 1 + np.minimum(median * self.rng.lognormal(0, spread, count), 300 * median).astype(np.int64)

    def _busy_hours(self) -> tuple[Array, Array]:
        """Each full hour of the simulation and its end, with the hours of activity up to then."""
        edges = np.append(np.arange(0, self.seconds, HOUR), self.seconds)
        activity = RHYTHM[(EPOCH.hour + np.arange(len(edges) - 1)) % 24]
        return edges, np.append(0, np.cumsum(activity * np.diff(edges) / HOUR))
