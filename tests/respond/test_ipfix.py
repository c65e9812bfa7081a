"""What nfcapd and nfdump make of the export."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from redshank.respond.ipfix import IpfixExporter
from redshank.schema.errors import UsageError
from tests.support.headers import ethernet, icmp, ip, tcp, udp


@pytest.fixture
def nfdump(tmp_path):
    """The collector's address, and a function that stops it and gives its records and its log."""
    if not shutil.which("nfcapd"):
        pytest.skip("nfdump is not installed")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder := tmp_path / "flows").mkdir()
    command = ["nfcapd", "-b", "127.0.0.1", "-p", str(port), "-w", folder, "-B", "400000"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def wait_until_idle():
        for _ in range(1000):
            lines = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()]
            if any(line[1].endswith(f":{port:04X}") and line[4].endswith(":00000000") for line in lines):
                return time.sleep(0.2)
            time.sleep(0.01)
        raise TimeoutError

    def read():
        wait_until_idle()
        process.terminate()
        log = process.communicate(timeout=20)[0]
        return json.loads(subprocess.check_output(["nfdump", "-R", folder, "-o", "json"], env={"TZ": "UTC"})), log

    wait_until_idle()
    yield f"127.0.0.1:{port}", read
    process.kill()
    process.communicate()


def test_nfdump_reads_both_directions_of_both_families(cli, capture, nfdump):
    packets, expected = [], []
    for client, server, proto, ping, pong in [
        ("10.0.0.1", "203.0.113.200", 1, 8, 0),
        ("fd00::1", "fd00::ff:2", 58, 128, 129),
    ]:
        sent = [(client, server, 6, tcp(port, 80, "S"), (port, 80, "......S.")) for port in range(40_000, 40_070)]
        sent += [
            (server, client, 6, tcp(80, 40_000, "SA"), (80, 40_000, "...A..S.")),
            (client, server, 17, udp(50_000, 9999, b"abc"), (50_000, 9999, "........")),
            (server, client, 17, udp(9999, 50_000, b"abcdefg"), (9999, 50_000, "........")),
            (client, server, proto, icmp(ping), (ping, 0, None)),
            (server, client, proto, icmp(pong), (pong, 0, None)),
            (server, client, proto, icmp(3, 1), (3, 1, None)),
        ]
        packets += [ethernet(ip(*each[:4])) for each in sent]
        expected += [(*each[:3], 1, len(ip(*each[:4])), *each[4]) for each in sent]
    address, read = nfdump
    done = cli("sensor", capture([(0.25 + n / 100, each) for n, each in enumerate(packets)]), "--ipfix", address)
    assert f"{len(expected)} IPFIX records went" in done.stderr
    records, log = read()
    assert sorted(map(_outline, records), key=str) == sorted(expected, key=str)
    [first] = [each for each in records if (each.get("src4_addr"), each.get("src_port")) == ("10.0.0.1", 40_000)]
    assert (first["first"], first["last"]) == ("2023-11-14T22:13:20.250", "2023-11-14T22:13:20.950")
    assert "Sequence Errors: 0" in log


def _outline(record):
    ends = [record.get(f"{side}4_addr") or record[f"{side}6_addr"] for side in ("src", "dst")]
    names = ("icmp_type", "icmp_code", "") if "icmp_type" in record else ("src_port", "dst_port", "tcp_flags")
    return (*ends, record["proto"], record["in_packets"], record["in_bytes"], *map(record.get, names))


@pytest.mark.parametrize("address", ["4739", "localhost", "localhost:0", "localhost:65536"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(UsageError):
        IpfixExporter(address)
