"""Fills a store with 100,000 incidents and 50 million flows, and times its queries.

python -m benchmarks.large_store [FOLDER|URL]
"""

import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from redshank.incidents.ranking import severity
from redshank.respond.flow_files import publish as public_form
from redshank.schema.addresses import ADDRESS, address_number, address_text
from redshank.schema.findings import KINDS, Chart, Evidence, Incident, Observation, Traffic
from redshank.schema.protocols import IPV4_PREFIX
from redshank.schema.settings import AllowRule
from redshank.schema.stored import Sensor
from redshank.schema.tables import FLOWS, TIME, conform
from redshank.store import open_store
from redshank.store.allow_rules import preview_rules
from redshank.store.filters import Filter
from redshank.store.flows.searching import flows_behind, flows_of_host
from redshank.store.flows.writing import FlowWriter
from redshank.store.incidents import changes_since, count_incidents, find_incident, incidents_of_host, list_incidents
from redshank.store.publishing import publish
from redshank.store.sensors import list_sensors, save_sensor
from redshank.store.verdicts import offer

FOLDER = str(Path(tempfile.gettempdir(), "bench", "store"))
INCIDENTS, FLOW_COUNT, HOURS, HOSTS, PEERS = 100_000, 50_000_000, 100, 2000, 200_000
BEGINNING = datetime(2025, 3, 3, tzinfo=UTC)
HOME, OUTSIDE = address_number("10.0.0.1"), address_number("198.18.0.0")
ORIGIN = "benchmark"


def large_store(location=FOLDER):
    """The open store, filled first if it is not full yet."""
    store = open_store(location)
    if ORIGIN not in {sensor.origin for sensor in list_sensors(store)}:
        began = datetime.now(UTC)
        _timed("incidents", INCIDENTS, partial(_add_incidents, store))
        _timed("flows", FLOW_COUNT, partial(_add_flows, store))
        entry = {"kind": "analyze", "source": "made-up traffic", "started_at": began, "seen_at": datetime.now(UTC)}
        save_sensor(store, Sensor(origin=ORIGIN, is_running=False, **entry))
    return store


def _timed(noun, count, work):
    began = time.perf_counter()
    work()
    print(f"Stored {count:,} {noun} in {time.perf_counter() - began:.0f} s", file=sys.stderr)


def _add_incidents(store):
    random = np.random.default_rng(0)
    for first in range(0, INCIDENTS, 5000):
        some = [_incident(number, random) for number in range(first, first + 5000)]
        publish(store, ORIGIN, some, since=BEGINNING + timedelta(days=365))


def _incident(number, random):
    start = BEGINNING + timedelta(hours=HOURS * number / INCIDENTS)
    host, score = HOME + int(random.integers(HOSTS)), float(random.beta(2, 3))
    kinds = [KINDS[index] for index in random.choice(12, random.integers(1, 3), replace=False)]
    evidence = [_evidence(kind, host, OUTSIDE + int(PEERS * random.random() ** 4), start) for kind in kinds]
    return Incident(
        id=random.bytes(6).hex(),
        title=f"{address_text(host)} {', then '.join(each.action for each in evidence)}",
        severity=severity(score),
        score=score,
        start=start,
        end=evidence[-1].end,
        kinds=tuple(kinds),
        sources=evidence[0].sources,
        targets=tuple(dict.fromkeys(each.targets[0] for each in evidence)),
        evidence=tuple(evidence),
        names={address_text(host): f"pc-{host - HOME}.office.example"},
    )


def _evidence(kind, host, peer, start):
    source, target, times = address_text(host), address_text(peer), range(0, 1200, 60)
    chart = Chart("bars", "Flows", "flows", tuple(start + timedelta(seconds=each) for each in times), tuple(times))
    return Evidence(
        kind=kind, detector=kind, sources=(source,), targets=(target,), source_count=1, target_count=1, start=start,
        end=start + timedelta(minutes=20), techniques=("T1046",), traffic=Traffic((host,), protocols=(6,)),
        summary=f"{peer % 997} connections to {target} in 20 min, {peer % 100}% of them unanswered",
        observations=(Observation("connections", peer % 997, "flows", 4),), subject=f"{source} {target}", actor=source,
        action=f"showed signs of {kind.replace('_', ' ')} towards {target}", direction="outbound", strength=0.8,
        chart=chart,
    )  # fmt: skip


def _add_flows(store):
    """One hour's flows, again in each hour. A few peers get most of them."""
    random, count = np.random.default_rng(1), FLOW_COUNT // HOURS
    ends = int(BEGINNING.timestamp() * 1e6) + np.sort(random.integers(0, 3_600_000_000, count))
    packets = random.geometric(0.1, count)
    columns = {
        "start": ends - random.exponential(5e6, count).astype(np.int64),
        "end": ends,
        "src_ip": HOME - IPV4_PREFIX + random.integers(HOSTS, size=count),
        "dst_ip": OUTSIDE - IPV4_PREFIX + (PEERS * random.random(count) ** 4).astype(np.int64),
        "src_port": random.integers(32768, 61000, count),
        "dst_port": random.choice([443, 443, 443, 80, 22, 445], count),
        **{f"{side}_packets": packets for side in ("src", "dst")},
        **{f"{side}_bytes": packets * random.integers(60, 1500, count) for side in ("src", "dst")},
    }
    addresses = pl.col("src_ip", "dst_ip").cast(ADDRESS) + pl.lit(IPV4_PREFIX, ADDRESS)
    hour = conform(pl.DataFrame(columns).with_columns(addresses, proto=6, state=pl.lit("SF")), FLOWS)
    writer = FlowWriter(store, ORIGIN, public_form)
    for number in range(HOURS):
        writer.add({"flows": hour.with_columns(pl.col(TIME) + timedelta(hours=number))})
    writer.close()


def queries(store):
    first, host = list_incidents(store, limit=1)[0].incident, address_text(HOME + 7)
    filters = {
        "queue": Filter(),
        "queue, critical": Filter(severities=["critical"]),
        "queue, low beacons": Filter(severities=["low"], kinds=["beacon"]),
        "queue, none confirmed": Filter(statuses=["confirmed"]),
        "queue, one hour": Filter(since=BEGINNING + timedelta(hours=50), until=BEGINNING + timedelta(hours=51)),
        "queue, a host": Filter(host=host),
        "queue, a network that holds all": Filter(host="10.0.0.0/8"),
        "queue, a common word": Filter(text="beacon"),
        "queue, an absent word": Filter(text="zebra"),
    }
    for name, wanted in filters.items():
        yield (
            f"{name}, with counts",
            lambda wanted=wanted: (list_incidents(store, wanted), count_incidents(store, wanted)),
        )
    yield "queue, last page", partial(list_incidents, store, offset=INCIDENTS - 50)
    yield "50 changes", partial(changes_since, store, INCIDENTS - 50)
    yield "one incident", partial(find_incident, store, first.id[:8])
    yield "a host's incidents", partial(incidents_of_host, store, host)
    yield "a verdict's offer, with its preview", partial(offer, store, first.id)
    yield "preview of a rule for the busiest peer", partial(preview_rules, store, [AllowRule(target=("198.18.0.0",))])
    yield "flows behind evidence", partial(flows_behind, store, first.evidence[0])
    yield "flows of a host", partial(flows_of_host, store, host)
    yield "flows of a rare peer", partial(flows_of_host, store, address_text(OUTSIDE + PEERS // 2))
    yield "flows of an absent host", partial(flows_of_host, store, "192.0.2.1")


def _milliseconds(query):
    began, used = time.perf_counter(), time.process_time()
    query()
    return 1000 * (time.perf_counter() - began), 1000 * (time.process_time() - used)


def main():
    with large_store(*sys.argv[1:]) as store:
        for name, query in queries(store):
            wall, processor = map(median, zip(*(_milliseconds(query) for _ in range(5)), strict=True))
            print(f"{name:50} {wall:5.0f} ms  ({processor:.0f} ms of CPU in this process)")


if __name__ == "__main__":
    main()
