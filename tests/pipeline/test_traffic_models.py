"""Train on a quiet simulated day, and analyse other days."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import redshank
from redshank.detect.model_input import FlowScorer
from redshank.features.flows import flow_features
from redshank.features.kdd.stream import KDD_FEATURES
from redshank.lab.simulator import Office, Simulation, attacks, everyday, office_day
from redshank.learn.model_file import save_model
from redshank.learn.registry import make_detector
from redshank.schema.ledger import Ledger
from redshank.schema.tables import FLOWS, conform
from redshank.sources.tables import read_dataset


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    for name, seed, intrusion in (("training", 1, False), ("quiet", 2, False), ("intrusion", 2, True)):
        office_day(seed, hosts=6, hours=2, intrusion=intrusion).write(folder / name)
    training = redshank.read_flows(folder / "training", features="kdd")
    save_model(make_detector("gamma").fit(training[KDD_FEATURES]).model_, folder / "kdd.model")
    save_model(make_detector("gamma").fit(flow_features(training)).model_, folder / "flow.model")
    return folder


@pytest.mark.parametrize("model", ["kdd.model", "flow.model"])
def test_another_quiet_day_raises_nothing(days, model):
    assert redshank.analyze(days / "quiet", model=days / model, only="model") == []


def test_the_intrusion_is_found_and_explained(days, cli, tmp_path):
    options = "--model", days / "kdd.model", "--only", "model"
    done = cli("analyze", days / "intrusion", *options, "--format", "json", "--report", tmp_path / "report.html")
    [incident] = map(json.loads, done.stdout.splitlines())
    [scan] = redshank.analyze(days / "intrusion", only="port_scan")
    assert (incident["kinds"], incident["sources"]) == (["anomaly"], list(scan.sources))
    assert "rerror_rate 100% (usually 0%)" in incident["evidence"][0]["summary"]
    assert done.stderr.count("took their usual values") == 1
    assert "rerror_rate" in (tmp_path / "report.html").read_text()
    assert cli("extract", incident["id"], days / "intrusion", *options, "-o", tmp_path / "out.pcap").returncode == 0


def test_the_model_joins_the_other_detectors_story(days):
    plain, joined = (redshank.analyze(days / "intrusion", model=model)[0] for model in (None, days / "kdd.model"))
    assert set(joined.kinds) == {*plain.kinds, "anomaly"}


def test_a_flow_model_finds_flows_of_a_new_shape(tmp_path):
    quiet, office = Office(seed=1, hosts=5, hours=1), Office(seed=2, hosts=5, hours=1)
    Simulation([everyday.browsing(quiet)]).write(tmp_path / "quiet")
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server])
    Simulation([everyday.browsing(office), scan]).write(tmp_path / "scan")
    model = make_detector("auto").fit(flow_features(redshank.read_flows(tmp_path / "quiet"))).model_
    [incident] = redshank.analyze(tmp_path / "scan", model=model, only="anomaly")
    assert incident.sources == redshank.analyze(tmp_path / "scan", only="port_scan")[0].sources


def test_a_flow_model_scores_the_public_frame(days):
    model, flows = redshank.load_model(days / "flow.model"), redshank.read_flows(days / "quiet")
    assert_frame_equal(model.score(flows), model.score(flow_features(flows)))


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl"])
def test_a_kdd_file_reads_back_as_the_same_flows(days, cli, tmp_path, suffix):
    path = tmp_path / f"flows{suffix}"
    assert cli("flows", days / "quiet", "--features", "kdd", "-o", path).returncode == 0
    columns = ["start", "src_ip", "src_bytes", "dst_bytes", "src_payload_bytes", "service", "state"]
    read, expected = (redshank.read_flows(each)[columns] for each in (path, days / "quiet"))
    assert_frame_equal(read, expected, check_row_order=False)


def test_a_kdd_file_trains_on_the_kdd_features_alone(days, cli, tmp_path):
    cli("flows", days / "training", "--features", "kdd", "--community-id", "-o", tmp_path / "flows.csv")
    assert read_dataset([tmp_path / "flows.csv"]).features.columns == list(KDD_FEATURES)


def test_an_empty_capture_has_the_kdd_columns(days, capture):
    assert set(KDD_FEATURES) < set(redshank.read_flows(capture([]), features="kdd").columns)
    assert redshank.analyze(capture([]), model=days / "kdd.model") == []


def test_a_model_of_other_columns_is_refused(days):
    model = make_detector("gamma").fit(pl.DataFrame({"sttl": range(50), "duration": range(50)})).model_
    with pytest.raises(redshank.RedshankError, match=r"traffic cannot supply: sttl$"):
        redshank.analyze(days / "quiet", model=model)


def test_wrong_usage(days, cli):
    with pytest.raises(redshank.RedshankError, match="needs a model"):
        redshank.analyze(days / "quiet", only="model")
    with pytest.raises(redshank.RedshankError, match="leaves out the model"):
        redshank.analyze(days / "quiet", only="beacon", model=days / "kdd.model")
    with pytest.raises(redshank.RedshankError, match="did you mean 'kdd'"):
        redshank.read_flows(days / "quiet", features="kd")
    assert (
        "already reads"
        in cli("analyze", days / "quiet", "--model", days / "kdd.model", "-o", days / "kdd.model").stderr
    )


def test_rules_take_what_the_input_lacks_as_missing():
    flows = conform(pl.DataFrame({"proto": [6]}), FLOWS)
    rows, ledger = pl.DataFrame({"src_packets": [1] * 30 + [9] * 30}), Ledger()
    model = make_detector("ripper").fit(rows, ["normal"] * 30 + ["flood"] * 30).model_
    list(FlowScorer(model, ledger).scoring([{"flows": flows}], 100))
    assert "this input does not show src_packets: the rules took them as missing" in ledger.notes
