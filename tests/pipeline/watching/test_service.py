import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from click.testing import CliRunner

import redshank
from redshank.cli.watch import watch as command
from redshank.store import StoreError, open_store
from redshank.store.checkpoints import claiming
from redshank.store.hosts import find_profile
from redshank.store.incidents import list_incidents
from redshank.store.sensors import list_sensors


def fetch(process, path):
    try:
        return (
            build_opener(ProxyHandler({}))
            .open(re.search(r"http://127.0.0.1:\d+", process.said)[0] + path)
            .read()
            .decode()
        )
    except HTTPError as refusal:
        with refusal:
            return f"{refusal.code} {refusal.read().decode()}"


def test_a_connect_scan_on_a_silent_link_is_stored_and_outlasts_a_kill(ip, watch, until, tmp_path):
    ip("link set lo up", "address add 10.9.0.1/32 dev lo", "address add 10.9.0.2/32 dev lo")
    options = "--filter", "net 10.9.0.0/24", "--store", tmp_path / "store", "--metrics", "0", "--format", "json"
    process = watch("--interface", "lo", "--user", "nobody", *options, stdout=subprocess.PIPE)
    assert re.search(r"Uid:\s+65534\s+65534\s+65534", Path(f"/proc/{process.pid}/status").read_text())
    with ExitStack() as stack:
        for port in (22, 80, 443):
            stack.enter_context(socket.create_server(("10.9.0.2", port)))
        for port in range(1, 501):
            with socket.socket() as probe:
                probe.bind(("10.9.0.1", 0))
                probe.connect_ex(("10.9.0.2", port))
    with open_store(tmp_path / "store") as store:
        [stored] = until(lambda: list_incidents(store))
        assert (stored.incident.kinds, stored.incident.sources) == (("port_scan",), ("10.9.0.1",))
        assert json.loads(process.stdout.readline())["id"] == stored.incident.id
        assert fetch(process, "/health") == "ok\n"
        assert float(re.search(r"\nredshank_packets_total (.*)", fetch(process, "/metrics"))[1]) > 0
        with pytest.raises(StoreError, match="another watch is running as 'interface lo'"):
            claiming(store, "interface lo").__enter__()

        process.kill()
        process.wait()
        process = watch("--interface", "lo", *options, stdout=subprocess.PIPE)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        [sensor], [final] = list_sensors(store), list_incidents(store)
        assert (sensor.is_running, sensor.health["incidents"], sensor.health["troubles"]) == (False, 1, [])
        assert final.incident.id == stored.incident.id
        ports = redshank.read_flows(tmp_path / "store" / "flows")["dst_port"]
        assert ports.n_unique() == len(ports) >= final.incident.evidence[0].observations[0].seen
        assert find_profile(store, "10.9.0.2").is_learning


def test_a_full_disk_and_a_dead_output_are_reported_and_made_good(traffic, watch, until, tmp_path):
    """Case 24. No file may grow, the database included, and nobody reads standard output."""
    os.mkfifo(fifo := tmp_path / "output")
    reader, writer = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), os.open(fifo, os.O_WRONLY)
    options = "--store", tmp_path / "store", "--config", traffic / "small.toml", "--metrics", "0", "--format", "json"
    process = watch("-", *options, stdout=writer)
    os.close(reader)
    os.close(writer)
    _, hard = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, hard))
    content = memoryview((traffic / "conn.log").read_bytes())
    while content:
        content = content[process.stdin.write(content) :]
    tasks = "store flows", "store incidents", "write to standard output"
    until(lambda: all(f"cannot {task}" in fetch(process, "/health") for task in tasks))
    assert fetch(process, "/health").startswith("503")

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    with fifo.open() as output:
        said = process.communicate()[1].decode()
        printed = {json.loads(line)["id"] for line in output}
    assert process.returncode == 0, said
    assert all(said.count(f"cannot {task}") == 1 == said.count(f"Can {task} again") for task in tasks), said
    expected = redshank.analyze(traffic / "conn.log", config=traffic / "small.toml")
    assert printed >= {each.id for each in expected}
    with open_store(tmp_path / "store") as store:
        assert [each.incident for each in list_incidents(store)] == expected
    rows = redshank.read_flows(tmp_path / "store" / "flows")
    assert len(rows) == (traffic / "conn.log").read_text().count("\n")


def test_a_scan_that_softflowd_exports_is_printed(ip, traffic, watch):
    program = shutil.which("softflowd") or pytest.skip("softflowd is not installed")
    ip("link set lo up")
    process = watch("--listen", "127.0.0.1:2055", "--only", "port_scan", "--format", "json", stdout=subprocess.PIPE)
    options = ["-d", "-a", "-c", "none", "-v", "10", "-n", "127.0.0.1:2055", "-r", traffic / "day.pcap"]
    subprocess.run([program, *options], check=True, capture_output=True, timeout=60)
    process.terminate()
    printed = json.loads(process.communicate(timeout=60)[0].splitlines()[-1])
    [expected] = redshank.analyze(traffic / "day.pcap", only=["port_scan"])
    assert (printed["title"], process.returncode) == (expected.title, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give one input"),
        (["-", "--follow", "conn.log"], "give one input"),
        (["conn.log"], "use --follow conn.log"),
        (["-", "--filter", "tcp"], "--filter goes with --interface"),
    ],
)
def test_wrong_usage(arguments, cause):
    result = CliRunner().invoke(command, arguments)
    assert (result.exit_code, cause in result.output) == (2, True)
