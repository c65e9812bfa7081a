"""Three sensors and two engines give what `analyze` gives. REDSHANK_TEST_CUT is how long a sensor is cut off."""

import json
import os
import struct
import time
from collections import Counter

import polars as pl
import pytest

import redshank
from redshank.lab.simulator import Office, Simulation, attacks, everyday, story
from redshank.respond.json_lines import json_line
from redshank.store import open_store
from redshank.store.filters import Filter
from redshank.store.flows.parts import current_parts, flow_folder, hour_names
from redshank.store.incidents import list_incidents
from redshank.store.sensors import list_sensors
from redshank.store.shares import last_progress
from tests.support.clusters import SENSORS, running_cluster, until

CUT_SECONDS = float(os.environ.get("REDSHANK_TEST_CUT", "0"))
THIN_SCANNER, STEPS = 3, 5
FLOW = ["start", "end", "src_ip", "src_port", "dst_ip", "dst_port", "src_packets", "dst_bytes"]
QUICK = "[watch]\nlook_seconds = 0.5\ncheckpoint_seconds = 1\ngrace_seconds = 2\n"


def seen_by(frame):
    """Each TCP connection passes one sensor or two, and all else passes two."""
    if frame[12:14] != b"\x08\x00" or frame[23] != 6:
        return "north", "east"
    ports = struct.unpack_from("!HH", frame, 14 + 4 * (frame[14] & 15))
    return [("north",), ("south",), ("east",), ("north", "south")][
        min(ports) % 3 if min(ports) != 443 else sum(ports) % 4
    ]


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    """The whole capture, what each sensor sees of it, and the thin scan's source."""
    folder, office = tmp_path_factory.mktemp("sensed"), Office(seed=7, hosts=8, hours=6)
    scanner = office.workstations[THIN_SCANNER]
    scenes = [
        everyday.browsing(office, pages_per_hour=3),
        story.intrusion(office),
        attacks.password_guessing(office, office.workstations[5], office.mail_server),
        attacks.port_scan(office, scanner, [office.mail_server], ports=range(26, 50), start=9000),
    ]
    Simulation(scenes).write(folder / "all.pcap")
    content, place = (folder / "all.pcap").read_bytes(), 24
    views = {name: bytearray(content[:24]) for name in SENSORS}
    while place < len(content):
        end = place + 16 + struct.unpack_from("<I", content, place + 8)[0]
        for name in seen_by(content[place + 16 : end]):
            views[name] += content[place:end]
        place = end
    for name, view in views.items():
        (folder / f"{name}.pcap").write_bytes(view)
    return folder / "all.pcap", views, scanner


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "quick.toml").write_text(f'{QUICK}[[output]]\nname = "file"\nfile = "{tmp_path}/told.json"\n')
    with running_cluster(tmp_path) as running:
        yield running


def feed(sensors, views, step):
    for name, sensor in sensors.items():
        size = len(views[name]) // STEPS + 1
        sensor.stdin.write(views[name][step * size : (step + 1) * size])
        sensor.stdin.close() if step == STEPS - 1 else sensor.stdin.flush()


def stored_incidents(store, origin="engine"):
    every = list_incidents(store, Filter(leads=True), limit=None)
    return [json_line(each.incident) for each in every if each.origin == origin]


def stored_flows(store):
    parts = [part for hour in hour_names(store) for part in current_parts(flow_folder(store) / hour, "flows")]
    return pl.read_parquet([part.path for part in parts])[FLOW].sort(FLOW)


def settles(condition, seconds=30):
    """So that the assertion which follows can show the difference."""
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.2)


def assert_as_analyze(cluster, engines, path):
    expected, flows = redshank.analyze(path, leads=True), redshank.read_flows(path)[FLOW].sort(FLOW)
    assert len({kind for each in expected for kind in each.kinds}) >= 4
    with open_store(cluster.postgres.url) as store:
        settles(lambda: stored_incidents(store) == list(map(json_line, expected)))
        settles(
            lambda: (
                sum(
                    part.end - part.first
                    for hour in hour_names(store)
                    for part in current_parts(flow_folder(store) / hour, "flows")
                )
                >= len(flows)
            )
        )
        for engine in engines:
            engine.terminate()
        assert [engine.wait() for engine in engines] == [0, 0], cluster.said("engine 1")
        assert stored_incidents(store) == list(map(json_line, expected))
        assert stored_flows(store).equals(flows)
        assert {each.health["name"] for each in list_sensors(store) if each.kind == "sensor"} == set(SENSORS)
    told = [json.loads(line) for line in (cluster.folder / "told.json").read_text().splitlines()]
    assert len(told) >= sum(not each.is_lead for each in expected)
    assert set(Counter((each["id"], each["severity"]) for each in told).values()) == {1}
    return expected


def test_three_sensors_and_two_engines_find_what_analyze_finds(traffic, cluster):
    path, views, scanner = traffic
    engines = [cluster.engine(share, "--config", cluster.folder / "quick.toml") for share in ("1/2", "2/2")]
    sensors = {name: cluster.sensor(name) for name in SENSORS}
    for step in range(STEPS):
        feed(sensors, views, step)
    assert [sensor.wait() for sensor in sensors.values()] == [0, 0, 0]
    found = assert_as_analyze(cluster, engines, path)
    assert any(scanner in each.sources and not each.is_lead for each in found)
    for name in SENSORS:
        assert not any(scanner in each.sources for each in redshank.analyze(path.with_stem(name)))


def test_nothing_is_lost_or_doubled_when_each_part_fails_in_turn(traffic, cluster):
    (path, views, _), options = traffic, ("--config", cluster.folder / "quick.toml")
    engines = [cluster.engine(share, *options) for share in ("1/2", "2/2")]
    sensors = {name: cluster.sensor(name) for name in SENSORS}
    feed(sensors, views, 0)
    until(lambda: "Watching" in cluster.said("engine 1"))
    with open_store(cluster.postgres.url) as store:
        until(lambda: hour_names(store) and (progress := last_progress(store, "engine", 2, 2)) and progress.reached)

    cluster.broker.kill()
    feed(sensors, views, 1)
    until(lambda: "cannot read the input" in cluster.said("engine 1") and "Spooling" in cluster.said("north"))
    cluster.broker.start()

    cluster.postgres.kill()
    feed(sensors, views, 2)
    until(lambda: "cannot hear from the other engines" in cluster.said("engine 1"))
    cluster.postgres.start()

    cluster.link("south", "down")
    back_at = time.monotonic() + CUT_SECONDS
    feed(sensors, views, 3)
    for engine in engines:
        engine.kill()
        engine.wait()
    engines = [cluster.engine(share, *options) for share in ("1/2", "2/2")]
    feed(sensors, views, 4)
    until(lambda: "sensor south" in cluster.said("engine 1").partition("from its checkpoint")[2])
    assert [sensors[name].wait() for name in ("north", "east")] == [0, 0]
    time.sleep(max(back_at - time.monotonic(), 2))
    cluster.link("south", "up")

    assert sensors["south"].wait() == 0
    assert_as_analyze(cluster, engines, path)
    assert "sensor south: " in cluster.said("engine 1")  # its late rows
    assert "from its checkpoint" in cluster.said("engine 2")
