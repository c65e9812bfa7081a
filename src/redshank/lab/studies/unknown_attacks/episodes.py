"""Cuts attacks and decoys out of their recordings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from redshank.detect.outcomes import IS_ARP
from redshank.lab.studies.unknown_attacks.parties import (
    IS_ANSWERED_LOOKUP,
    addresses_in,
    among,
    numbers,
    opened_from_home,
    ranked,
)
from redshank.lab.studies.unknown_attacks.truth import Attack, Case
from redshank.schema.addresses import IPV4, PRIVATE
from redshank.schema.evaluation import LeftOut
from redshank.schema.tables import Batch

DECOY = "decoy"
_RESOLVER_DOMAINS = 3  # an outside server that is asked about fewer may be their own name server
_DOMAIN = pl.col("query").str.to_lowercase().str.extract(r"([^.]+\.[^.]+)\.?$")


@dataclass(frozen=True, eq=False)
class Episode:
    """What one party did, or for a flood from a crowd, what it suffered."""

    name: str
    kind: str  # of attack, or DECOY
    batch: Batch
    actors: tuple[int, ...]  # the addresses that become the day's host
    insiders: frozenset[int]  # the other parties on the actor's side
    resolvers: frozenset[int]
    is_victim: bool = False
    harmless: tuple[str, ...] = ()

    @property
    def is_decoy(self) -> bool:
        return self.kind == DECOY


def cut_episodes(case: Case) -> Iterator[Episode | LeftOut]:
    """A benign case gives one decoy, and any other its attacks."""
    if not case.benign and not case.attacks:
        return
    whole = {table: rows.filter(~IS_ARP) for table, rows in case.read().items()}
    if case.benign:
        yield _decoy(case, whole)
    seen: Counter[str] = Counter()
    for attack in case.attacks:
        seen[attack.kind] += 1
        suffix = f" {seen[attack.kind]}" if seen[attack.kind] > 1 else ""
        yield _attack(f"{case.name}: {attack.kind}{suffix}", attack, whole)


def _decoy(case: Case, whole: Batch) -> Episode | LeftOut:
    openers = ranked(opened_from_home(whole["flows"])[0], "src_ip") if len(whole["flows"]) else {}
    if not openers:
        return LeftOut(case.name, "no home host opens a flow in it")
    return _cut(case.name, DECOY, whole, tuple(openers)[:1], (), harmless=case.harmless)


def _attack(name: str, attack: Attack, whole: Batch) -> Episode | LeftOut:
    sources, targets = numbers(attack.sources), numbers(attack.targets)
    if attack.kind == "arp_spoofing":
        return LeftOut(name, "ARP spoofing has no flows")
    if attack.sources:
        return _cut(name, attack.kind, whole, sources, targets)
    return _cut(name, attack.kind, whole, targets, (), is_victim=True)


def _cut(
    name: str,
    kind: str,
    whole: Batch,
    actors: tuple[int, ...],
    peers: tuple[int, ...],
    is_victim: bool = False,
    harmless: tuple[str, ...] = (),
) -> Episode | LeftOut:
    """The rows between the actors and their peers, whichever spoke first. No peers means any."""

    def between(one: str, other: str) -> pl.Expr:
        return among(one, actors) & (among(other, peers) if peers else ~among(other, actors))

    batch = {t: rows.filter(between("src_ip", "dst_ip") | between("dst_ip", "src_ip")) for t, rows in whole.items()}
    if batch["flows"].is_empty():
        return LeftOut(name, "its parties exchange no IP flows, and logs do not record ARP")
    insiders = frozenset(each for each in addresses_in(batch["flows"]) - {*actors} if _is_inside(each, actors))
    return Episode(name, kind, batch, actors, insiders, _resolvers(whole, actors, insiders), is_victim, harmless)


def _is_inside(address: int, actors: tuple[int, ...]) -> bool:
    """Private, or on the actor's own subnet, as in a laboratory with made-up addresses."""
    host_bits = 8 if address in IPV4 else 64
    is_neighbour = any(address >> host_bits == actor >> host_bits for actor in actors)
    return is_neighbour or any(address in network for network in PRIVATE)


def _resolvers(whole: Batch, actors: tuple[int, ...], insiders: frozenset[int]) -> frozenset[int]:
    """The DNS servers that answered the actor, if they are inside or answer for unrelated domains."""
    servers = whole["flows"].filter(IS_ANSWERED_LOOKUP, among("src_ip", actors))["dst_ip"].unique()
    domains = dict(whole["dns"].group_by("dst_ip").agg(_DOMAIN.drop_nulls().n_unique()).rows())
    return frozenset(each for each in servers if each in insiders or domains.get(each, 0) >= _RESOLVER_DOMAINS)
