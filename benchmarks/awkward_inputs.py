"""Traffic of shapes that tuning tends to miss. Each function writes one input of the given size."""

from pathlib import Path
from threading import Event

import numpy as np

from redshank.lab import simulator
from redshank.lab.simulator.addresses import as_numbers, ipv6_twin, is_ipv6, public_ipv4
from redshank.lab.simulator.conversations import Outcome, conversations
from redshank.lab.simulator.simulation import Simulation, harmless
from redshank.lab.simulator.sites import Sites, made_up_sites
from redshank.lab.simulator.table import Array
from redshank.schema.protocols import SECOND
from redshank.sources.inputs import Input
from redshank.sources.pcap import read_frames

from .zeek_logs import write_conn

_SEED = 1201
_HOUR, _DAY = 3600, 86_400
_FLOWS_A_HOST, _FLOWS_A_LOG, _FLOWS_A_CAPTURE = 30, 100, 5


def ipv6_only(flows: int, path: Path) -> None:
    table = simulator.backbone(_SEED, flows, 8 * flows).scenes[0].conversations
    ends = {end: np.where(is_ipv6(table[end]), table[end], ipv6_twin(table[end])) for end in ("client", "server")}
    Simulation([harmless(table | ends)]).write(path)


def all_dns(queries: int, path: Path) -> None:
    """An hour at a resolver. Every other query is for a name that is hardly asked again, under many domains."""
    rng = np.random.default_rng(_SEED)
    labels = rng.integers([1 << 40, queries // 50], size=(queries // 4, 2)).tolist()
    rare = [f"{host:x}.site{domain}.example" for host, domain in labels]
    common = made_up_sites(rng, 10_000)
    addresses = public_ipv4(rng, len(rare)) * (rng.random(len(rare)) > 0.1)
    sites = Sites([*common.names, *rare], np.concatenate([common.addresses, addresses]))
    choices = common.by_popularity(rng, queries), len(common.names) + rng.integers(len(rare), size=queries)
    asked = np.where(rng.random(queries) < 0.5, *choices)
    lookups = sites.lookups(rng, _hosts(rng, 5000, queries), "10.0.0.2", rng.uniform(0, _HOUR, queries), asked)
    Simulation([harmless(lookups)]).write(path)


def one_flow(packets: int, path: Path) -> None:
    rng = np.random.default_rng(_SEED)
    download = conversations(
        rng, "10.0.0.7", "198.51.100.7", server_port=443, exchanges=1, response_bytes=1000 * packets, rate=1e7
    )
    Simulation([harmless(download)]).write(path)


def spoofed_flood(sources: int, path: Path) -> None:
    rng = np.random.default_rng(_SEED)
    start = np.arange(sources) / 50_000
    syns = conversations(
        rng, public_ipv4(rng, sources), "10.0.0.80", start=start, server_port=80, outcome=Outcome.UNANSWERED
    )
    Simulation([harmless(syns)]).write(path)


def many_hosts(hosts: int, path: Path) -> None:
    """Three days of browsing, so that the baseline both learns and judges."""
    _browsing(hosts, _FLOWS_A_HOST * hosts, 3 * _DAY).flows().write_parquet(path)


def logs_in_turn(logs: int, folder: Path) -> None:
    """One sensor's, rotated about every minute."""
    flows = _browsing(500, _FLOWS_A_LOG * logs, 60 * logs).flows()
    folder.mkdir()
    for number, rows in enumerate(flows.iter_slices(_FLOWS_A_LOG)):
        write_conn(folder / f"conn.{number:05}.log", [rows])


def logs_at_once(logs: int, folder: Path) -> None:
    """Of as many sensors, all over the same day."""
    flows = _browsing(500, _FLOWS_A_LOG * logs, _DAY).flows()
    folder.mkdir()
    for number in range(logs):
        write_conn(folder / f"conn.{number:05}.log", [flows.gather_every(logs, number)])


def captures_at_once(captures: int, folder: Path) -> None:
    """Each holds a few seconds from all over one day."""
    folder.mkdir()
    whole = folder / "whole"
    _browsing(500, _FLOWS_A_CAPTURE * captures, _DAY).write(whole)
    header, records = whole.read_bytes()[:24], [bytearray() for _ in range(captures)]
    for data, frames in read_frames([Input(whole, Event())]):
        for at, size, time in frames[["at", "captured", "time"]].tolist():
            records[time // SECOND % captures] += data[at - 16 : at + size].data
    whole.unlink()
    for number, some in enumerate(records):
        (folder / f"{number:05}.pcap").write_bytes(header + some)


def _browsing(hosts: int, flows: int, seconds: int) -> Simulation:
    rng = np.random.default_rng(_SEED)
    sites = made_up_sites(rng, 20_000)
    sizes = rng.lognormal(8, 1.5, flows).astype(np.int64)
    client, site = _hosts(rng, hosts, flows), sites.by_popularity(rng, flows)
    visits = sites.visits(rng, client, site, start=rng.uniform(0, seconds, flows), response_bytes=sizes)
    return Simulation([harmless(visits)])


def _hosts(rng: np.random.Generator, hosts: int, count: int) -> Array:
    return as_numbers("10.1.0.0") + rng.integers(hosts, size=count)
