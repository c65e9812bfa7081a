import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from redshank import RedshankError
from redshank.detect.relays import Relays
from redshank.respond.blocking import protection
from redshank.respond.blocking.blocker import Blocker
from redshank.respond.blocking.sight import Sight
from redshank.schema.addresses import Network, address_number
from redshank.schema.settings import AllowRule, BlockingSettings, RelaySettings, Settings
from redshank.store import tables
from redshank.store.blocks import list_blocks, undo_blocks
from redshank.store.publishing import publish
from redshank.store.verdicts import give_verdict
from tests.support.evidence import evidence
from tests.support.incidents import incident
from tests.support.random_flows import flow_table

BAD, TARGET = "10.0.0.7", "10.0.0.9"


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def scan(source=BAD, ended=0, number=1, **changes):
    return incident(evidence(source=source, start=ago(ended + 5), end=ago(ended), **changes), id=f"{number:012x}")


def handshake(source=BAD, seconds_ago=1, **changes):
    flows = flow_table({"src_ip": source, "dst_ip": TARGET, "handshake": True} | changes)
    return flows.with_columns(start=pl.lit(ago(seconds_ago)))


class Guard:
    """A blocker, with a firewall that only remembers."""

    def __init__(self, store, settings=None, is_dry=False, **blocking):
        settings = replace(settings or Settings(), blocking=BlockingSettings(mode="on", **blocking))
        self.store, self.relays, self.held = store, Relays(settings.relays), {}
        self.blocker = Blocker(store, "here", settings, None if is_dry else self)

    def hold(self, seconds):
        self.held = seconds

    def after(self, *incidents, flows=None, evidence=None):
        self.blocker.sight = Sight(self.relays, [handshake()] if flows is None else flows, evidence or {})
        if incidents:
            publish(self.store, "here", incidents)
        self.blocker.work()
        return list(self.held)

    def states(self):
        return [each.state for each in list_blocks(self.store, everything=True)]

    def refusal(self):
        newest = list_blocks(self.store, everything=True)[0]
        assert newest.state == "refused"
        return newest.reason


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr(protection, "vital_networks", lambda: {Network.parse("10.0.0.1"): "a gateway of this machine"})


def test_a_block_is_made_once_and_restored_after_a_restart(store):
    guard = Guard(store, seconds=600)
    assert guard.after(scan()) == guard.after(scan()) == [BAD]
    assert guard.states() == ["active"]
    again = Guard(store, seconds=600)
    assert again.after() == [BAD]
    assert 500 < again.held[BAD] <= 600
    assert Guard(store, never=(BAD,)).after() == []
    assert guard.states() == ["lifted"]


def test_a_dry_run_records_and_is_never_carried_out_later(sqlite_store):
    guard = Guard(sqlite_store, is_dry=True)
    assert (guard.after(scan()), guard.states()) == ([], ["dry run"])
    assert Guard(sqlite_store).after() == []


@pytest.mark.parametrize(
    ("settings", "source", "reason"),
    [
        (Settings(), "10.0.0.1", "a gateway of this machine"),
        (Settings(), "127.0.0.1", "no address of one host"),
        (Settings(), "fe80::1", "no address of one host"),
        (Settings(relays=RelaySettings(gateways=("10.0.0.4/30",))), BAD, "a gateway, by the settings"),
        (Settings(allow=(AllowRule(source=(BAD,), kind=("beacon",)),)), BAD, "allow rule"),
    ],
)
def test_protected_addresses_are_refused(sqlite_store, settings, source, reason):
    guard = Guard(sqlite_store, settings)
    assert guard.after(scan(source), flows=[handshake(source)]) == []
    assert reason in guard.refusal()


@pytest.mark.parametrize("role", ["resolver", "proxy", "gateway"])
def test_inferred_relays_are_refused(sqlite_store, role):
    guard = Guard(sqlite_store)
    guard.relays._add(role, [address_number(BAD)])
    assert (guard.after(scan()), guard.refusal()) == ([], f"it acts as a {role}")


@pytest.mark.parametrize("harm", [{"source": "203.0.113.5", "target": BAD}, {"kind": "beacon", "source": BAD}])
def test_victims_are_refused(sqlite_store, harm):
    guard = Guard(sqlite_store)
    earlier = scan(ended=3600, number=2, **harm)
    publish(sqlite_store, "elsewhere", [earlier])
    assert (guard.after(scan()), guard.refusal()) == ([], f"it is a victim in incident {earlier.id}")


@pytest.mark.parametrize(
    "flow",
    [
        {"handshake": False, "dst_payload_bytes": 40},
        {"handshake": None, "state": "SF", "dst_payload_bytes": 0},
        {"handshake": None, "proto": 17, "dst_payload_bytes": 40},
        {"dst_ip": "10.0.0.50"},
        {"seconds_ago": 600},
        {"source": TARGET, "dst_ip": BAD},
    ],
)
def test_a_source_is_blocked_only_once_it_is_proven(sqlite_store, flow):
    guard = Guard(sqlite_store)
    assert guard.after(scan(), flows=[handshake(**flow)]) == guard.after(flows=[]) == []
    assert "may be forged" in guard.refusal()
    assert guard.after(flows=[handshake(handshake=None, dst_payload_bytes=40)]) == [BAD]
    assert guard.states() == ["active"]


@pytest.mark.parametrize("ended", [3600, -3600])
def test_replayed_traffic_blocks_nobody(sqlite_store, ended):
    guard = Guard(sqlite_store)
    assert guard.after(scan(ended=ended), flows=[handshake(seconds_ago=ended)]) == []
    assert "not of the present" in guard.refusal()


def test_what_the_policy_leaves_out_is_not_considered(sqlite_store):
    guard = Guard(sqlite_store, min_severity="high")
    mild = replace(scan(number=3), severity="medium")
    assert guard.after(scan(kind="beacon"), scan(number=2, strength=0.3), mild) == guard.states() == []


def test_a_culprit_is_found_among_evidence_that_its_incident_does_not_show(sqlite_store):
    guard, shown = Guard(sqlite_store), scan("203.0.113.5", ended=3600)
    assert guard.after(shown, evidence={shown.id: (*shown.evidence, *scan().evidence)}) == [BAD]


def test_the_ceiling_holds(sqlite_store):
    guard, sources = Guard(sqlite_store, max_blocks=2), ["10.0.1.1", "10.0.1.2", "10.0.1.3"]
    scans = [scan(source, number=number) for number, source in enumerate(sources)]
    assert len(guard.after(*scans, flows=list(map(handshake, sources)))) == 2
    assert "max_blocks" in guard.refusal()


def age_blocks(store, **seconds_ago):
    with store.writing() as connection:
        connection.execute(tables.blocks.update().values({name: ago(each) for name, each in seconds_ago.items()}))


def test_an_expired_block_returns_only_for_new_deeds(store):
    guard = Guard(store)
    assert guard.after(scan(ended=60), flows=[handshake(seconds_ago=60)]) == [BAD]
    age_blocks(store, expires_at=30)
    assert guard.after(scan(ended=29)) == []  # it knocked until it was let in
    assert guard.after(scan(), flows=[handshake(seconds_ago=60)]) == []
    assert guard.after(scan()) == [BAD]


def test_an_undone_block_does_not_return_for_the_same_incident(store):
    guard = Guard(store)
    guard.after(scan())
    assert [each.address for each in undo_blocks(store, "::ffff:10.0.0.7", "ana")] == [BAD]
    age_blocks(store, undone_at=30)
    assert (guard.after(first := scan()), guard.refusal()) == ([], "ana undid its block for this incident")
    assert guard.after(first, scan(number=2, kind="password_guessing")) == [BAD]


def test_a_benign_verdict_lifts_the_block(store):
    guard = Guard(store)
    guard.after(scan())
    give_verdict(store, scan().id, "benign", "ana")
    assert (guard.after(scan()), guard.states()) == ([], ["lifted"])


def test_without_the_routes_nothing_new_is_blocked_and_an_undo_still_works(sqlite_store, monkeypatch):
    def unreadable():
        raise RedshankError("no routes")

    guard = Guard(sqlite_store)
    guard.after(scan())
    monkeypatch.setattr(protection, "vital_networks", unreadable)
    undo_blocks(sqlite_store, BAD, "ana")
    with pytest.raises(RedshankError):
        guard.after(scan(), scan("10.0.1.1", number=2), flows=[handshake("10.0.1.1")])
    assert (guard.held, guard.states()) == ({}, ["undone"])


def test_the_command_lists_and_undoes(sqlite_store, cli):
    Guard(sqlite_store).after(scan(action="scanned\x1b[2J"), scan("10.0.0.1", number=2))
    where = "--store", sqlite_store.name
    (standing,) = map(json.loads, cli("blocks", "list", "--format", "json", *where).stdout.splitlines())
    assert [cli("blocks", "undo", standing["id"], *where).returncode for _ in range(2)] == [0, 1]
    listing = cli("blocks", "list", "--all", *where).stdout
    assert all(text in listing for text in ("undone by", r"scanned\x1b[2J", "refused: it is a gateway"))
