import gzip
import signal
import subprocess
import sys

import polars as pl
import pytest

import redshank
from redshank.schema.errors import FileError
from redshank.sources import windows
from redshank.sources.compression import zstd
from tests.support.captures import pcap, pcapng
from tests.support.conversations import Conversation
from tests.support.flows import meter

CONNECTIONS = [Conversation(client_port=40000 + number).exchange(number / 97) for number in range(300)]
PACKETS = sorted(packet for number, packets in enumerate(CONNECTIONS) for packet in packets[: 9 - number % 5])
CONTENT = pcap(PACKETS)


@pytest.fixture
def flows(capture):
    return redshank.read_flows(capture(CONTENT, "whole.pcap"))


def written(path):
    return pl.read_parquet(path).sort("start", maintain_order=True)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_compressed_captures_even_joined_with_cat(capture, flows, compress):
    assert redshank.read_flows(capture(compress(CONTENT))).equals(flows)
    assert redshank.read_flows(capture(compress(CONTENT[:999]) + compress(CONTENT[999:]))).equals(flows)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
@pytest.mark.parametrize(
    ("tail", "problem"), [(lambda rest: rest[:-20], "cut off"), (lambda _: b"junk" * 9, "damaged")]
)
def test_what_precedes_bad_compressed_data_is_read(capture, compress, tail, problem):
    _, ledger = meter(capture(compress(CONTENT[:-9999]) + tail(compress(CONTENT[-9999:]))))
    assert ledger.accounts[0].read > len(PACKETS) - 150
    assert ledger.accounts[0].warnings[0] == f"the compressed data is {problem}"


def test_a_file_is_mapped_in_steps(capture, flows, monkeypatch):
    monkeypatch.setattr(windows, "_MAPPED_STEP", 5001)
    assert redshank.read_flows(capture(CONTENT)).equals(flows)


def test_rotated_files_in_any_order_and_form(capture, flows):
    last, first = capture(pcapng(PACKETS[900:]), "a"), capture(gzip.compress(pcap(PACKETS[:400])), "b")
    assert redshank.read_flows(last, first, capture(PACKETS[400:900], "c"), first).equals(flows)


def test_the_two_sides_of_a_tap(capture, flows):
    sides = [capture([each for each in PACKETS if each[1][29] == host], f"from-{host}.pcap") for host in (2, 1)]
    assert redshank.read_flows(sides).equals(flows)


def test_other_files_in_a_folder_are_named_and_ignored(capture, flows, tmp_path):
    notes = capture(b"some notes", "notes.txt")
    found, ledger = meter(tmp_path)
    assert found.equals(flows)
    assert ledger.ignored == [str(notes)]


@pytest.mark.parametrize("ending", ["end of file", "Ctrl-C"])
def test_a_pipe_gives_the_flows_of_the_file(flows, tmp_path, ending):
    command = [sys.executable, "-m", "redshank", "flows", "-", "-o", tmp_path / "flows.parquet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(CONTENT)  # more than a pipe holds, so the command is reading by the time this returns
        process.stdin.flush()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
        else:
            process.stdin.close()
        assert process.wait(timeout=120) == 0
        assert (b"interrupted" in process.stderr.read()) == (ending == "Ctrl-C")
    assert written(tmp_path / "flows.parquet").equals(flows)


def test_ctrl_c_is_a_failure_when_files_may_be_left_unread(capture, tmp_path):
    command = [sys.executable, "-m", "redshank", "flows", capture(CONTENT), "-", "-o", tmp_path / "flows.parquet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(CONTENT)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 130
        assert b"interrupted" in process.stderr.read()


def test_compressed_standard_input(cli, capture, flows, tmp_path):
    with capture(gzip.compress(CONTENT)).open("rb") as stream:
        assert cli("flows", "-", "-o", tmp_path / "flows.parquet", stdin=stream).returncode == 0
    assert written(tmp_path / "flows.parquet").equals(flows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "it is empty"),
        (b"%PDF-1.7 and so on", "not a capture"),
        (CONTENT[:30], "cut off before its first packet"),
        (pcap(PACKETS, link=999), "unsupported link type"),
    ],
    ids=["missing", "empty", "wrong kind", "cut off", "link type"],
)
def test_an_unreadable_input_fails_in_one_line(cli, capture, tmp_path, content, cause):
    path = tmp_path / "missing.pcap" if content is None else capture(content)
    result = cli("flows", path, "-o", tmp_path / "flows.csv")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(f"redshank: {path}: ") and cause in line
    assert not (tmp_path / "flows.csv").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CONTENT[:10], "cut off"),
        (gzip.compress(b""), "it is empty"),
        (gzip.compress(CONTENT)[:12], "compressed data is cut off"),
        (b"\x1f\x8b" + bytes(50), "compressed data is damaged"),
        (pcapng([])[:28] + b"\xff" * 50, "damaged before its first packet"),
        (pcap(PACKETS, snaplen=20), "snap length"),
    ],
    ids=range(6),
)
def test_the_reason_why_nothing_could_be_read(capture, content, cause):
    with pytest.raises(FileError, match=cause):
        redshank.read_flows(capture(content))


def test_of_the_links_to_folders_only_the_current_logs_of_zeek_are_followed(tmp_path):
    (archive := tmp_path / "logs").mkdir()
    for link in ("current", "other"):
        (tmp_path / link).mkdir()
        (tmp_path / link / "conn.log").write_bytes(CONTENT)
        (archive / link).symlink_to(tmp_path / link)
    assert [each.name for each in meter(archive)[1].accounts] == [str(archive / "current/conn.log")]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(FileError, match="the folder is empty"):
        redshank.read_flows(tmp_path)


def test_the_summary_tells_of_damage_and_the_rest_is_written(cli, capture, flows, tmp_path):
    path = capture(pcap([(0, b"runt"), *PACKETS, PACKETS[0]])[:-5])
    result = cli("flows", path, "-o", tmp_path / "flows.parquet")
    assert result.returncode == 0
    assert "1 skipped: malformed: shorter than its headers" in result.stderr
    assert f"Warning: {path}: the capture is cut off after packet" in result.stderr
    assert written(tmp_path / "flows.parquet").equals(flows)
    with pytest.warns(UserWarning, match="cut off"):
        redshank.read_flows(path)
