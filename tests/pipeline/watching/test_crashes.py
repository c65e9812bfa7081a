"""Real processes, killed at seeded moments. REDSHANK_TEST_KILLS asks for more of them."""

import os
import random
import signal
import time

import polars as pl
import pytest

import redshank
from redshank.pipeline.watching.saving.archive import ArchiveReader
from redshank.respond.json_lines import json_line
from redshank.store import open_store
from redshank.store.checkpoints import find_checkpoint
from redshank.store.filters import Filter
from redshank.store.flows.parts import current_parts, flow_folder, hour_names
from redshank.store.incidents import list_incidents

KILLS = int(os.environ.get("REDSHANK_TEST_KILLS", "2"))
STEPS = 12


@pytest.fixture
def moments():
    """How far into the input each process gets, and how long it lives after that."""
    chance = random.Random(KILLS)
    return [((kill + chance.uniform(0.5, 1)) / (KILLS + 0.5), chance.uniform(0, 0.6)) for kill in range(KILLS)]


def trickle(stream, content):
    step = len(content) // STEPS + 1
    for start in range(0, len(content), step):
        piece = memoryview(content)[start : start + step]
        while piece:
            piece = piece[stream.write(piece) :]
        time.sleep(0.08)


@pytest.fixture
def kill(until):
    def after(process, location, seconds):
        """Not before the first checkpoint with rows in it, however busy the machine, or nothing would be restored."""
        with open_store(location) as store:
            until(
                lambda: (
                    (path := find_checkpoint(store, "sensor\nopen")) and ArchiveReader(path).facts["bookmark"]["taken"]
                )
            )
        time.sleep(seconds)
        process.kill()
        process.wait()

    return after


def flow_parts(store):
    return [part for hour in hour_names(store) for part in current_parts(flow_folder(store) / hour, "flows")]


def assert_holds_what_analyze_reports(location, path, config):
    expected, flows = redshank.analyze(path, config=config, leads=True), redshank.read_flows(path)
    assert sum(not each.is_lead for each in expected) >= 2
    with open_store(location) as store:
        stored = [each.incident for each in list_incidents(store, Filter(leads=True), limit=None)]
        assert list(map(json_line, stored)) == list(map(json_line, expected))
        columns = ["start", "end", "src_ip", "src_port", "dst_ip", "dst_port", "src_packets", "dst_bytes"]
        assert (
            pl.read_parquet([part.path for part in flow_parts(store)])[columns]
            .sort(columns)
            .equals(flows[columns].sort(columns))
        )


def test_a_capture_piped_again(traffic, watch, moments, kill, tmp_path):
    content = (traffic / "day.pcap").read_bytes()
    options = "--store", tmp_path, "--name", "sensor", "--config", traffic / "small.toml"
    for share, seconds in moments:
        process = watch("-", *options)
        trickle(process.stdin, content[: int(share * len(content))])
        kill(process, tmp_path, seconds)
    process = watch("-", *options)
    said = process.said + process.communicate(content)[1].decode()
    assert process.returncode == 0, said
    assert "from its checkpoint" in said
    assert "Warning" not in said
    assert_holds_what_analyze_reports(tmp_path, traffic / "day.pcap", traffic / "small.toml")


def test_a_followed_log(traffic, watch, moments, kill, until, tmp_path):
    content, log, written = (traffic / "conn.log").read_bytes(), tmp_path / "conn.log", 0
    options = "--follow", log, "--store", tmp_path / "store", "--name", "sensor", "--config", traffic / "small.toml"
    with log.open("wb", buffering=0) as stream:
        for share, seconds in moments:
            process = watch(*options)
            trickle(stream, content[written : (written := int(share * len(content)))])
            kill(process, tmp_path / "store", seconds)
        stream.write(content[written:])
    process = watch(*options)
    assert "from its checkpoint" in process.said
    with open_store(tmp_path / "store") as store:
        until(lambda: sum(part.rows for part in flow_parts(store)) >= content.count(b"\n"))
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert_holds_what_analyze_reports(tmp_path / "store", log, traffic / "small.toml")
