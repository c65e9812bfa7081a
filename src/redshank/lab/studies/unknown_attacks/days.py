"""The benign days that everything is spliced into."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from redshank.detect.home import HomeNetwork
from redshank.lab.studies.unknown_attacks.alarms import Alarm
from redshank.lab.studies.unknown_attacks.parties import (
    IS_ANSWERED_LOOKUP,
    addresses_in,
    among,
    numbers,
    opened_from_home,
    ranked,
)
from redshank.lab.studies.unknown_attacks.truth import Case
from redshank.schema.errors import DataError
from redshank.schema.tables import Batch

_ACTIVE_SHARE = 0.1  # of the flows that the busiest host opens


@dataclass(frozen=True, eq=False)
class Day:
    name: str
    batch: Batch
    start: datetime
    end: datetime
    hosts: tuple[int, ...]  # the active home hosts, which can be made to act
    resolver: int | None
    home: HomeNetwork
    addresses: set[int]
    benign_hosts: tuple[str, ...]  # if any, only an incident that blames one of these is false

    @property
    def quarter(self) -> timedelta:
        return (self.end - self.start) / 4

    @property
    def days(self) -> float:
        return (self.end - self.start) / timedelta(days=1)

    def is_false(self, alarm: Alarm) -> bool:
        """Of an alarm on the unspliced day."""
        return not self.benign_hosts or not set(alarm.sources).isdisjoint(self.benign_hosts)


def read_day(case: Case) -> Day:
    batch = case.read()
    flows = batch["flows"]
    opened, home = opened_from_home(flows) if len(flows) else (flows, HomeNetwork(()))
    benign_hosts = () if case.benign else case.benign_hosts
    if benign_hosts:
        opened = flows.filter(among("src_ip", numbers(benign_hosts)))
    if opened.is_empty():
        raise DataError(f"{case.name}: no home host opens a flow in this benign day")
    # By the ends of flows: one long flow can have started hours before the recording did.
    start, end = flows["end"][0], flows["end"][-1]
    resolver = next(iter(ranked(opened.filter(IS_ANSWERED_LOOKUP), "dst_ip")), None)
    hosts = _active_hosts(opened, resolver, start + (end - start) / 4)
    return Day(case.name, batch, start, end, hosts, resolver, home, addresses_in(flows), benign_hosts)


def _active_hosts(opened: pl.DataFrame, resolver: int | None, known_by: datetime) -> tuple[int, ...]:
    """Where there is a choice, clients that were seen before any splice begins."""
    counts = ranked(opened, "src_ip")
    active = [host for host, count in counts.items() if count >= _ACTIVE_SHARE * max(counts.values())]
    clients = [host for host in active if host != resolver] or active
    known = set(opened.filter(pl.col("end") < known_by)["src_ip"].unique())
    return tuple([host for host in clients if host in known] or clients)
