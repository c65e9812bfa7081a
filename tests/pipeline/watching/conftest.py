import json
import subprocess
import sys
import time

import polars as pl
import pytest

import redshank
from redshank.lab.simulator import Office, Simulation, attacks, everyday
from tests.sources.live.conftest import ip  # noqa: F401

SMALL_PANES = "[windows]\npane_rows = 700\n[watch]\nlook_seconds = 0.05\ncheckpoint_seconds = 0.2\n"


@pytest.fixture(scope="session")
def traffic(tmp_path_factory):
    """A folder with `day.pcap`, the same flows as `conn.log`, and `small.toml`, which cuts them into many panes."""
    folder, office = tmp_path_factory.mktemp("watched"), Office(seed=7, hosts=6, hours=3)
    scenes = [
        everyday.browsing(office, pages_per_hour=6),
        attacks.port_scan(office, office.workstations[0], [office.file_server], rate=0.3),
        attacks.host_sweep(office, office.workstations[1], rate=0.1),
        attacks.password_guessing(office, office.workstations[2], office.mail_server),
    ]
    Simulation(scenes).write(folder / "day.pcap")
    (folder / "small.toml").write_text(SMALL_PANES)
    flows = redshank.read_flows(folder / "day.pcap").filter(pl.col("proto") == 6).sort("end")
    (folder / "conn.log").write_text("".join(map(_zeek_line, enumerate(flows.iter_rows(named=True)))))
    return folder


def _zeek_line(numbered):
    number, flow = numbered
    record = {"ts": flow["start"].timestamp(), "uid": f"C{number}", "proto": "tcp", "conn_state": flow["state"]}
    record["duration"] = (flow["end"] - flow["start"]).total_seconds()
    for side, ours in (("orig", "src"), ("resp", "dst")):
        names = {f"id.{side}_h": "ip", f"id.{side}_p": "port", f"{side}_pkts": "packets", f"{side}_ip_bytes": "bytes"}
        record |= {name: flow[f"{ours}_{column}"] for name, column in names.items()}
    return json.dumps(record) + "\n"


@pytest.fixture
def watch():
    """Starts the real command, and returns once it says that it is watching. `said` is its standard error so far."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "redshank", "watch", *map(str, arguments)]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
        started.append(process := subprocess.Popen(command, bufsize=0, **options))
        process.said = ""
        while "Watching" not in process.said:
            line = process.stderr.readline().decode()
            assert line, process.said
            process.said += line
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def until():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    return wait
