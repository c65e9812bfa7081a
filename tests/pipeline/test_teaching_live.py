"""Verdicts given while a real `watch` follows a log."""

import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count

import polars as pl

from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents
from redshank.store.verdicts import give_verdict, offer, undo_verdict
from tests.support.sites import SUSPECT, browsing, burst, flows

SCANNER = "10.0.0.7"


def append(log, *parts):
    names = {"src_ip": "id.orig_h", "src_port": "id.orig_p", "dst_ip": "id.resp_h", "dst_port": "id.resp_p"}
    names |= {"src_packets": "orig_pkts", "dst_packets": "resp_pkts", "state": "conn_state"}
    names |= {"src_bytes": "orig_ip_bytes", "dst_bytes": "resp_ip_bytes"}
    rows = pl.concat(parts).sort("start").rename(names)
    rows = rows.select(*names.values(), ts=pl.col("start").dt.epoch("ms") / 1000, duration=1, proto=pl.lit("tcp"))
    with log.open("a") as stream:
        stream.write(rows.write_ndjson())


def scan(source, day):
    ports = list(range(1, 301))
    return flows([86_400 * day + port / 100 for port in ports], source, "10.0.0.9", 44, 0, ports)


@contextmanager
def watching(store, log, only):
    (config := log.with_suffix(".toml")).write_text("[watch]\nlook_seconds = 0.2\n")
    options = "--follow", log, "--store", store.name, "--only", only, "--config", config, "--home-net", "10.0.0.0/24"
    process = subprocess.Popen([sys.executable, "-m", "redshank", "watch", *options], stdout=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def stored(store, source):
    return list_incidents(store, Filter(statuses=(), host=source))


def awaited(store, source):
    deadline = time.monotonic() + 120
    while not (found := stored(store, source)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found[0].incident


def test_a_rule_reaches_a_running_engine_and_undo_brings_its_incident_back(sqlite_store, tmp_path):
    append(log := tmp_path / "conn.log", scan(SCANNER, 0))
    with watching(sqlite_store, log, "port_scan"):
        first = awaited(sqlite_store, SCANNER)
        give_verdict(sqlite_store, first.id, "benign", "ann", rules=offer(sqlite_store, first.id).rules)
        for day in count(2, 2):  # until the engine no longer even reports the scanner
            before, other = len(stored(sqlite_store, SCANNER)), f"10.0.0.{100 + day}"
            append(log, scan(SCANNER, day), scan(other, day + 0.1))
            awaited(sqlite_store, other)
            assert day < 60 and not list_incidents(sqlite_store, Filter(host=SCANNER))
            if len(stored(sqlite_store, SCANNER)) == before:
                break
        undo_verdict(sqlite_store, first.id, "ann")
        append(log, scan("10.0.0.200", day + 1))
        awaited(sqlite_store, "10.0.0.200")
        assert first.id in [each.incident.id for each in list_incidents(sqlite_store)]


def test_a_benign_level_outlasts_a_kill(sqlite_store, tmp_path):
    site = browsing(48, hosts=4)
    append(log := tmp_path / "conn.log", site.head(len(site) // 6), burst(5, 2e9))
    with watching(sqlite_store, log, "baseline"):
        give_verdict(sqlite_store, awaited(sqlite_store, SUSPECT).id, "benign", "ann")
    append(log, site.tail(-(len(site) // 6)), burst(40, 2e9), burst(45, 2e9, source="10.0.0.12"))
    with watching(sqlite_store, log, "baseline"):
        awaited(sqlite_store, "10.0.0.12")
    assert [each.status for each in stored(sqlite_store, SUSPECT)] == ["benign"]
