import shutil

import pytest

import redshank
from benchmarks.zeek_logs import write_conn
from redshank.lab.simulator import office_day
from redshank.lab.simulator.audit import victim_log
from tests.support.experiments import three_attacks
from tests.support.published import kdd_lines, write_lines

HOSTS, HOURS = 8, 3
SIGMA_RULE = """\
title: File transfer
logsource: {category: network_connection}
detection:
  selection: {dst_port: 21}
  condition: selection
level: medium
"""


@pytest.fixture(scope="session")
def example_inputs(tmp_path_factory):
    """The files that a page may name without making them."""
    folder = tmp_path_factory.mktemp("examples")
    day = office_day(1, HOSTS, HOURS)
    day.write(folder / "capture.pcap")
    (folder / "audit.log").write_text("".join(victim_log(day.attacks, HOURS * 3600, seed=1)))
    (folder / "zeek-logs").mkdir()
    write_conn(folder / "zeek-logs/conn.log", [redshank.read_flows(folder / "capture.pcap").sort("end")])
    (folder / "rules").mkdir()
    (folder / "rules/ftp.yml").write_text(SIGMA_RULE)
    write_lines(folder / "rules/indicators.txt", ["bad.example", day.attacks[-1].targets[0]])
    table = three_attacks(sizes=(240, 40, 30, 30))
    table.features.with_columns(table.labels).write_csv(folder / "table.csv")
    write_lines(folder / "KDDTrain+.txt", kdd_lines(300, ",21"))
    write_lines(folder / "KDDTest+.txt", kdd_lines(90, ",21", seed=1))
    return folder


@pytest.fixture
def scratch(example_inputs, tmp_path, monkeypatch):
    """The working folder is a copy of the example inputs."""
    monkeypatch.chdir(shutil.copytree(example_inputs, tmp_path / "scratch"))
