"""The real command, against a real broker."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from redshank.lab.simulator import Office, Simulation, attacks, everyday
from redshank.pipeline.cluster.broker.wire import Kind, decode
from redshank.schema.tables import CLOCKS, ENDPOINTS, FLOWS, empty, join_batches
from tests.support.brokers import Broker, free_port
from tests.support.feeds import from_files
from tests.support.headers import ethernet, ip, tcp
from tests.support.namespaces import HOST, inside


@pytest.fixture
def sensor(tmp_path):
    """Starts one called north, and returns once it says that it is sending. `said()` is its standard error so far."""
    started = []

    def start(*arguments, **options):
        log = tmp_path / f"sensor-{len(started)}.log"
        command = [sys.executable, "-m", "redshank", "sensor", "--name", "north", "--spool", tmp_path, *arguments]
        with log.open("w") as errors:
            started.append(process := subprocess.Popen(command, stderr=errors, **options))
        process.said = log.read_text
        until(lambda: "Sending" in process.said() or process.poll() is not None)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def heard(broker, *kinds, credential=None):
    return [message for each in broker.messages(credential) if (message := decode(each.data)).kind in kinds]


def zeek_lines(ports):
    line = {"id.orig_h": "10.0.0.1", "id.resp_h": "10.0.0.2", "id.resp_p": 80, "proto": "tcp", "conn_state": "S0"}
    return "".join(json.dumps({"ts": 1.7e9 + n, "uid": f"C{n}", "id.orig_p": n} | line) + "\n" for n in ports)


def test_a_file_arrives_whole_and_once_over_tls_and_the_watermarks_hold(secure_broker, sensor, tmp_path):
    office, credentials = Office(seed=7, hosts=4, hours=2), secure_broker.credentials
    scenes = [everyday.browsing(office, pages_per_hour=6), attacks.host_sweep(office, office.workstations[1], rate=0.1)]
    Simulation(scenes).write(day := tmp_path / "day.pcap")
    for _ in range(2):
        assert sensor(day, "--credential", credentials["north"]).wait() == 0
    messages = heard(secure_broker, *Kind, credential=credentials["engine"])
    arrived, expected = join_batches([each.batch for each in messages]), from_files(day)
    assert arrived.keys() == expected.keys() and all(rows.equals(expected[table]) for table, rows in arrived.items())
    promised = 0
    for message in messages:
        assert all(rows[CLOCKS[table]].to_physical().min() >= promised for table, rows in message.batch.items())
        assert message.stamp.watermark >= promised
        promised = message.stamp.watermark
    assert promised and messages[-2].kind is Kind.ENDED
    assert (messages[-1].heartbeat.is_running, messages[-1].heartbeat.flows > 100) == (False, True)


def test_no_credential_or_anothers_name_is_refused(secure_broker, sensor, tmp_path):
    (log := tmp_path / "conn.log").write_text(zeek_lines([1]))
    ways = {
        "--credential FILE": ["--broker", secure_broker.url],
        "for 'south'": ["--credential", secure_broker.credentials["south"]],
    }
    for words, options in ways.items():
        refused = sensor(log, *options)
        assert refused.wait() == 1 and words in refused.said().splitlines()[-1]
    assert secure_broker.messages(secure_broker.credentials["engine"]) == []


def test_nothing_is_lost_or_doubled_when_the_broker_and_the_sensor_are_killed(broker, sensor, tmp_path):
    def write(ports):
        with log.open("a") as stream:
            stream.write(zeek_lines(ports))

    def arrived():
        return [port for each in heard(broker, Kind.ROWS) for port in each.batch["flows"]["src_port"]]

    log = tmp_path / "conn.log"
    write(range(100))
    first = sensor("--follow", log, "--broker", broker.url)
    until(arrived)
    broker.kill()
    write(range(100, 200))
    until(lambda: b"[%d, " % log.stat().st_size in (tmp_path / "sensor-north/spool.db-wal").read_bytes())
    first.kill()
    first.wait()
    log.rename(tmp_path / "gone")  # so those rows can come only from the spool
    write(range(200, 300))
    second = sensor("--follow", log, "--broker", broker.url)
    until(lambda: "cannot be reached (Connection refused)" in second.said())
    broker.start()
    until(lambda: 299 in arrived())
    second.terminate()
    assert second.wait() == 0 and arrived() == list(range(300))
    stamps = [each.stamp for each in heard(broker, Kind.ROWS)]
    assert [(each.epoch, each.sequence) for each in stamps] == [(stamps[0].epoch, n + 1) for n in range(len(stamps))]


def test_an_interface_obeys_wishes_without_root_and_keeps_its_filter_when_given_a_bad_one(lab, sensor, tmp_path):
    def wish(is_paused, capture_filter):
        async def say(client):
            await client.publish("redshank.control.north", b"nonsense")
            await client.publish("redshank.control.north", json.dumps(wished).encode())
            await client.flush()

        wished = {"is_paused": is_paused, "capture_filter": capture_filter}
        broker.run(say)
        return until(lambda: ((last := state()).is_paused, last.wished_filter) == (is_paused, capture_filter) and last)

    def state():
        return heard(broker, Kind.HEARTBEAT)[-1].heartbeat

    def send(*ports):
        with inside(lab.scanner), socket.socket(type=socket.SOCK_DGRAM) as sender:
            for port in ports:
                sender.sendto(b"x", (HOST, port))

    def ports(kind):
        flows = [each.batch["flows"] for each in heard(broker, kind) if "flows" in each.batch]
        return {port for rows in flows for port in rows.filter(pl.col("proto") == 17)["dst_port"]}

    with Broker(tmp_path) as broker:
        broker.messages()
        running = sensor("--interface", "outer", "--broker", broker.url)
        until(lambda: heard(broker, Kind.HEARTBEAT))
        assert "Uid:\t0\t" not in Path(f"/proc/{running.pid}/status").read_text()
        assert wish(False, "udp port 7001 or udp port 7003").troubles == ()
        send(7001, 7002)
        assert until(lambda: ports(Kind.INTERIM)) == {7001}
        refused = wish(True, "udp port")
        assert refused.capture_filter == "udp port 7001 or udp port 7003" and "cannot be used" in refused.troubles[0]
        assert abs(heard(broker, Kind.HEARTBEAT)[-1].stamp.watermark / 1e6 - (time.time() - 600)) < 60
        send(7003)
        running.terminate()
        assert running.wait() == 0 and "as the sensor was paused" in running.said() and ports(Kind.ROWS) == {7001}

        running = sensor("--interface", "outer", "--broker", broker.url)
        until(lambda: state().is_running)
        assert (state().is_paused, state().capture_filter) == (True, refused.capture_filter)
        wish(False, "udp port")
        send(7002, 7003)
        running.terminate()
        assert running.wait() == 0 and ports(Kind.ROWS) == {7001, 7003}


def test_ipfix_from_one_sensor_and_a_pipe_into_another_give_the_same_flows(broker, sensor, capture):
    frames = [
        (n / 100, ethernet(ip("10.0.0.1", "10.0.0.2", 6, tcp(40_000, port, "S"))))
        for n, port in enumerate(range(1, 60))
    ]
    address = f"127.0.0.1:{free_port()}"
    listening = sensor("--listen", address, "--broker", broker.url)
    with capture(frames).open("rb") as stream:
        assert sensor("-", "--name", "south", "--broker", broker.url, "--ipfix", address, stdin=stream).wait() == 0
    listening.terminate()
    assert listening.wait() == 0
    north, south = (
        pl.concat(
            decode(each.data).batch.get("flows", empty(FLOWS)) for each in broker.messages() if name in each.subject
        )
        .select("start", "end", *ENDPOINTS, "src_packets", "src_bytes", "src_flags")
        .sort("start")
        for name in ("north", "south")
    )
    assert len(north) == 59 and north.equals(south)


def test_a_followed_audit_log_sends_its_calls(broker, sensor, data):
    log = data / "tables/auditd/golibaudit_audit-rhel7.log"
    running = sensor("--follow", log, "--broker", broker.url, "--host", "web1")
    messages = until(lambda: heard(broker, Kind.ROWS))
    running.terminate()
    assert running.wait() == 0 and messages[0].batch["calls"]["host"].null_count() == 0
