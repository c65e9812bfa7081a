import polars as pl
import pytest

import redshank
from redshank.features.flows import FLOW_FEATURES
from redshank.features.pisa import PISA_FEATURES
from redshank.lab.studies.pisa import Pisa
from redshank.lab.studies.pisa.stand_in import stand_in_material
from redshank.pipeline.datasets import load_dataset
from redshank.pipeline.run import start_run
from redshank.pipeline.scoring import write_scores
from redshank.pipeline.traffic_rows import TrafficRows
from redshank.pipeline.training import train_model
from redshank.schema.errors import FileError
from tests.support.captures import pcap
from tests.support.headers import TCP, ethernet, ip, tcp

SCANNER, VICTIM = "10.0.0.66", "10.0.0.9"


def traffic(begins=0, scans=(10,)):
    """A request and its reply every 2 s for 500 s, and scans of 100 closed ports."""
    packets = []
    for number in range(250):
        client, time = f"10.0.1.{1 + number % 9}", begins + 2 * number
        packets.append((time, ip(client, VICTIM, TCP, tcp(40_000 + number, 80, "PA", bytes(99)))))
        packets.append((time + 0.1, ip(VICTIM, client, TCP, tcp(80, 40_000 + number, "PA", bytes(500)))))
    for at in scans:
        for port in range(100, 200):
            packets.append((begins + at + port / 200, ip(SCANNER, VICTIM, TCP, tcp(50_000, port, "S"))))
            packets.append((begins + at + port / 200 + 0.001, ip(VICTIM, SCANNER, TCP, tcp(port, 50_000, "RA"))))
    return pcap((time, ethernet(packet)) for time, packet in sorted(packets))


@pytest.fixture
def files(capture, tmp_path):
    (tmp_path / "labels.csv").write_text(f"attacker,victim,label\n{SCANNER},{VICTIM},scan\n")
    return capture(traffic()), tmp_path / "labels.csv"


def dataset(files, **wanted):
    return load_dataset(start_run(files[:1]), wanted=TrafficRows(labels=files[1:], **wanted))


def counts(labels):
    return dict(labels.value_counts().iter_rows())


def test_label_files_serve_either_set_of_features(files):
    flows, bins = dataset(files), dataset(files, preset="pisa-multiclass")
    assert set(flows.features.columns) <= set(FLOW_FEATURES)
    assert counts(flows.labels) == {"normal": 250, "scan": 100}
    assert bins.features.columns == list(PISA_FEATURES)
    assert counts(bins.labels) == {"normal": 500, "scan": 200}


def test_labels_that_match_nothing_are_refused(files):
    files[1].write_text("attacker,victim\n192.0.2.1,\n")
    with pytest.raises(FileError, match="no attack in it matches the traffic, which is of 2023-11-14"):
        dataset(files, features="pisa")


def test_a_model_remembers_its_features(files, tmp_path):
    model = train_model(dataset(files, features="pisa"), "decision-tree")
    write_scores(model, start_run(files[:1]), tmp_path / "scores.parquet")
    scores, rows = pl.read_parquet(tmp_path / "scores.parquet"), redshank.read_flows(files[0], features="pisa")
    assert scores.select("bin", "src_ip", "src_port").rows() == rows.select("bin", "src_ip", "SPORT").rows()
    assert scores["alarm"].equals((rows["src_ip"] == SCANNER) | (rows["dst_ip"] == SCANNER), check_names=False)
    (incident,) = redshank.analyze(files[0], model=model)
    blamed = {each.kind: each.sources for each in incident.evidence}
    assert blamed["known_attack"] == (SCANNER,)  # though the victim's replies raise alarms too
    assert "port_scan" in blamed


def test_a_binary_preset_on_the_command_line(files, cli, tmp_path):
    settings = "--detector", "mlp", "--set", "preset=pisa-binary"
    done = cli("train", files[0], "--labels", files[1], *settings, "-o", tmp_path / "pisa.model")
    assert done.returncode == 0, done.stderr
    model = redshank.load_model(tmp_path / "pisa.model")
    assert (model.encoder.columns, model.classes) == (list(PISA_FEATURES), ("normal", "attack"))


def test_the_study_trains_on_the_first_400_seconds_of_two_days(tmp_path):
    header = "anomalyID, srcIP, srcPort, dstIP, dstPort, taxonomy, heuristic, distance, nbDetectors, label"
    for day in range(3):
        (tmp_path / f"202311{15 + day}1400.pcap").write_bytes(traffic(day * 86_400, scans=(10, 450)))
        (tmp_path / f"202311{15 + day}.csv").write_text(f"{header}\n0,{SCANNER},,,,poscaSYN,0.2,6,anomalous\n")
    study = Pisa(["mlp"]).reproduce(tmp_path)
    assert "Rows for training: normal 1,000 and Port scan 200." in study.differences
    assert "Rows for testing: normal 1,100 and Port scan 400." in study.differences
    assert "STAND-IN" not in study.protocol
    assert [each.published for each in study.figures[:3]] == [0.698, 0.907, 0.076]
    recalls = [each.ours.value for each in study.figures if each.metric == "macro_recall"]
    assert len(recalls) == 3
    assert min(recalls[1:]) > 0.9


def test_the_stand_in_says_what_it_is(data):
    material = stand_in_material(data / "traffic/truth.json")
    assert material.protocol.startswith("A STAND-IN")
    assert set(material.train.labels) == set(material.test.labels) > {"normal", "port_scan", "flood"}


def test_the_study_says_what_it_needs(files, tmp_path):
    with pytest.raises(FileError, match="found no MAWI capture"):
        Pisa().reproduce(tmp_path)
