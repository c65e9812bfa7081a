import json
import shutil
import subprocess

import pytest

from tests.support.captures import pcap, pcapng
from tests.support.conversations import Conversation
from tests.support.headers import GRE, TCP, ethernet, ip, tcp

SCANNER, TARGET = "10.0.0.7", "10.0.0.9"
OTHERS = [packet for time in range(0, 60, 3) for packet in Conversation(client_port=50000 + time).exchange(time)]
LONG_AFTER = Conversation(SCANNER, TARGET).exchange(900)


def scan(ports=range(1, 301), scanner=SCANNER, target=TARGET):
    """Timed IP packets."""
    return [
        packet
        for port in ports
        for packet in (
            (10 + port / 10, ip(scanner, target, TCP, tcp(40000, port, "S"), port)),
            (10.01 + port / 10, ip(target, scanner, TCP, tcp(port, 40000, "RA"), port)),
        )
    ]


def framed(packets):
    return [(time, ethernet(packet)) for time, packet in packets]


@pytest.fixture
def extract(cli, tmp_path):
    """Extract the first incident by the start of its id."""

    def run(*arguments, name="out.pcap"):
        first = json.loads(cli("analyze", *arguments, "--format", "json", "--leads").stdout.splitlines()[0])
        done = cli("extract", first["id"][:5], *arguments, "-o", tmp_path / name)
        assert done.returncode == 0, done.stderr
        return tmp_path / name

    return run


@pytest.mark.parametrize("hosts", [(SCANNER, TARGET), ("fd00::ffff:0:0:7", "fd00::9")])
def test_it_writes_the_packets_of_the_incident_unchanged_and_no_others(capture, extract, hosts):
    wanted = framed(scan(range(1, 301), *hosts))
    assert extract(capture(sorted(wanted + OTHERS + LONG_AFTER))).read_bytes()[24:] == pcap(wanted)[24:]


def test_it_looks_into_tunnels_and_keeps_fragments_that_come_early(capture, extract):
    tunnelled = [(time, ip("192.0.2.1", "192.0.2.2", GRE, b"\0\0\x08\0" + packet)) for time, packet in scan()]
    fragments = [
        (20.001, ip(SCANNER, TARGET, TCP, bytes(16), 999, offset=24)),
        (20.002, ip(SCANNER, TARGET, TCP, tcp(40000, 999, "S", bytes(4)), 999, more=True)),
    ]
    wanted = sorted(framed(tunnelled + fragments))
    assert extract(capture(sorted(wanted + OTHERS))).read_bytes()[24:] == pcap(wanted)[24:]


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not on the PATH")
def test_mixed_link_types_give_pcapng_that_tshark_reads(capture, extract):
    captures = capture(framed(scan(range(1, 151))), "a.pcap"), capture(pcapng(scan(range(151, 301)), link=101), "b")
    path = extract(*captures)
    command = ["tshark", "-nr", path, "-Y", f"ip.src == {SCANNER}", "-T", "fields", "-e", "tcp.dstport"]
    assert path.read_bytes()[:4] == b"\n\r\r\n"
    assert list(map(int, subprocess.check_output(command).split())) == list(range(1, 301))


@pytest.mark.parametrize(
    ("wanted", "name", "status", "cause"),
    [
        ("zz", "two.pcap", 1, "no incident has the id 'zz'"),
        ("", "two.pcap", 2, "more than one id"),
        ("zz", "conn.log", 1, "conn.log: not a pcap or pcapng capture"),
        ("zz", "absent.pcap", 1, "absent.pcap: No such file"),
        ("zz", "-", 2, "standard input: extract reads a capture more than once"),
    ],
)
def test_what_cannot_be_done_gets_one_line_and_no_file(cli, capture, tmp_path, wanted, name, status, cause):
    capture(sorted(framed(scan() + scan(scanner="10.0.1.7", target="10.0.1.9"))), "two.pcap")
    capture(b"#separator \\x09\n", "conn.log")
    done = cli("extract", wanted, name, "-o", "out.pcap", cwd=tmp_path, input="")
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert cause in done.stderr
    assert not (tmp_path / "out.pcap").exists()


def test_an_incident_that_only_a_rule_raises(capture, extract, tmp_path):
    listed = Conversation(SCANNER, "203.0.113.9").exchange(30)
    (tmp_path / "indicators.txt").write_text("203.0.113.9\n")
    written = extract(capture(sorted(listed + OTHERS)), "--rules", tmp_path / "indicators.txt")
    assert written.read_bytes()[24:] == pcap(listed)[24:]
