"""One capture gives the same incidents, whether it is read directly or through another tool's export of it."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

import redshank
from redshank.lab.simulator import Office, Simulation, attacks, everyday

SECONDS = 120
SURICATA_SETTINGS = Path(__file__).parents[2] / "benchmarks/peers/suricata.yaml"


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    office = Office(seed=3, hosts=4, hours=0.25)
    scenes = [
        *(scene(office) for scene in everyday.SCENES),
        attacks.port_scan(office, office.workstations[0], [office.file_server], ports=range(1, 301)),
        attacks.host_sweep(office, office.workstations[1], start=200),
        attacks.syn_flood(office, "203.0.113.66", office.mail_server, port=25, start=400, seconds=20, rate=200),
    ]
    path = tmp_path_factory.mktemp("exports") / "traffic.pcap"
    Simulation(scenes).write(path, snaplen=65535)
    return path


@pytest.fixture(scope="module")
def expected(traffic):
    found = incidents_in(traffic)
    assert sorted(kinds for kinds, _, _ in found) == [["flood"], ["host_sweep"], ["port_scan"]]
    return found


def incidents_in(path):
    incidents = redshank.analyze(path, only=["port_scan", "host_sweep", "flood"])
    return sorted((sorted(each.kinds), sorted(each.sources), sorted(each.targets)) for each in incidents)


def command(tool, *arguments):
    return [shutil.which(tool) or pytest.skip(f"{tool} is not installed"), *map(str, arguments)]


def run(tool, *arguments):
    return subprocess.run(
        command(tool, *arguments), capture_output=True, check=True, timeout=SECONDS, env={"TZ": "UTC"}
    )


def test_suricata(traffic, expected, tmp_path):
    run("suricata", "-c", SURICATA_SETTINGS, "--disable-detection", "-r", traffic, "-l", tmp_path)
    assert incidents_in(tmp_path / "eve.json") == expected


@pytest.mark.parametrize("form", ["csv", "json"])
def test_nfdump(traffic, expected, tmp_path, form):
    (stored := tmp_path / "stored").mkdir()
    run("nfpcapd", "-r", traffic, "-w", stored)
    (tmp_path / "export").write_bytes(run("nfdump", "-R", stored, "-o", form).stdout)
    assert incidents_in(tmp_path / "export") == expected


@pytest.mark.parametrize("options", ["-v 5", "-v 9", "-v 10", "-v 10 -b -A milli"])
def test_softflowd(traffic, expected, tmp_path, options):
    (tmp_path / "export").write_bytes(softflowd_datagrams(traffic, options.split()))
    assert incidents_in(tmp_path / "export") == expected


def softflowd_datagrams(traffic, options):
    received, deadline = [], time.monotonic() + SECONDS
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 23)
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(0.2)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        arguments = command("softflowd", "-d", "-a", "-r", traffic, "-n", address, "-c", "none", "-m", 99999, *options)
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as exporter:
            while time.monotonic() < deadline:
                has_ended = exporter.poll() is not None
                try:
                    received.append(listener.recv(65535))
                except TimeoutError:
                    if has_ended:
                        break
            exporter.kill()
    assert exporter.returncode == 0
    return b"".join(received)
