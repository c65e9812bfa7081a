import json

import polars as pl
import pytest

import redshank
from redshank.pipeline.datasets import load_dataset, regroup
from redshank.pipeline.run import start_run
from redshank.pipeline.scoring import write_scores
from redshank.pipeline.training import train_model
from redshank.schema.errors import RedshankError
from redshank.sources.tables.published.kdd import FEATURES
from tests.support.published import ZEEK_FIELDS, kdd_lines, write_lines, zeek_lines

LABELS = [("Malicious", "DDoS"), ("Benign", "-"), ("Benign", "Updates"), ("Background", "-"), ("Unknown", "-")] * 8
KDD_CLASSES = ["neptune", "normal", "normal"] * 20


def load(*paths, **options):
    return load_dataset(start_run(paths), **options)


def tree(*paths):
    return train_model(load(*paths), "decision-tree")


@pytest.fixture
def kdd(tmp_path):
    return write_lines(tmp_path / "kdd", kdd_lines())


@pytest.fixture
def predictions(tmp_path):
    def predict(model, *paths):
        write_scores(model, start_run(paths), tmp_path / "scores.parquet")
        return pl.read_parquet(tmp_path / "scores.parquet")["predicted"].to_list()

    return predict


def test_the_model_records_its_data(kdd, tmp_path):
    data = tree(kdd).about["data"]
    assert (data["name"], data["format"], data["rows"]) == ("kdd", "KDD Cup 99", 60)
    assert data["classes"] == {"normal": 40, "neptune": 20}
    assert data["sha256"] == tree(write_lines(tmp_path / "same", kdd_lines(ending=",21"))).about["data"]["sha256"]
    assert data["sha256"] != tree(write_lines(tmp_path / "other", kdd_lines(seed=1))).about["data"]["sha256"]


def test_classes_can_be_grouped(kdd):
    assert set(regroup(load(kdd), "families").labels) == {"normal", "dos"}
    assert set(regroup(load(kdd), "binary").labels) == {"normal", "attack"}


@pytest.mark.parametrize(
    ("lines", "settings", "message"),
    [
        (kdd_lines()[1::3], {}, "only one class, 'normal'"),
        (kdd_lines()[::3], {}, "no benign rows"),
        ([line.rpartition(",")[0] for line in kdd_lines()], {}, "decision-tree needs labels"),
        (kdd_lines(), {"selekt": 1}, "no setting 'selekt'; did you mean 'select'"),
        (kdd_lines(), {"random_state": 1}, "--seed"),
    ],
)
def test_what_cannot_be_trained(tmp_path, lines, settings, message):
    with pytest.raises(RedshankError, match=message):
        train_model(load(write_lines(tmp_path / "table", lines)), "decision-tree", settings=settings)


@pytest.mark.parametrize("block_size", [700, 1 << 20])
def test_rows_line_up_around_bad_lines(kdd, tmp_path, predictions, monkeypatch, block_size):
    model, lines, bad = tree(kdd), [line.rpartition(",")[0] for line in kdd_lines()], {0, 20, 21, 22, 23, 24, 40, 59}
    damaged = [line if row not in bad else "x" + line if row % 2 else "cut" for row, line in enumerate(lines)]
    monkeypatch.setattr("redshank.sources.text.lines.BLOCK_SIZE", block_size)
    expected = [None if row in bad else name for row, name in enumerate(KDD_CLASSES)]
    assert predictions(model, write_lines(tmp_path / "damaged", damaged), kdd) == expected + KDD_CLASSES


def test_columns_go_by_name_and_take_the_models_type(tmp_path, predictions):
    model = tree(write_lines(tmp_path / "old", ["Port Name,size,label", *["http,5,normal", "23,5,worm"] * 5]))
    assert predictions(model, write_lines(tmp_path / "new", ["size,more,port_name", "5,1,23"])) == ["worm"]
    with pytest.raises(RedshankError, match=r"other: the model was trained on other columns.*lacks Port Name"):
        predictions(model, write_lines(tmp_path / "other", ["size,more", "5,1"]))


def test_a_frame_is_scored_under_its_own_headings(kdd):
    model, bare = tree(kdd), pl.read_csv(kdd, has_header=False)
    spelt = bare.rename(dict(zip(bare.columns, (f" {name.title()}" for name in FEATURES), strict=False)))
    for frame in (bare, spelt, redshank.read_table(kdd)):
        assert model.score(frame)["predicted"].to_list() == KDD_CLASSES


def test_a_model_carries_over_between_releases_of_cic(data, predictions):
    model = tree(*data.glob("tables/cic-ids2017/Thursday*"))
    for path in (*data.glob("tables/cic-ids2017/Friday*"), *data.glob("tables/cse-cic-ids2018/SQL*")):
        frame = pl.read_csv(path, infer_schema_length=None)
        assert model.score(frame)["predicted"].to_list() == predictions(model, path)


def as_json(lines):
    names = [*ZEEK_FIELDS.split(), "label", "detailedlabel"]
    rows = ([int(cell) if cell.isdigit() else cell for cell in line.split("\t")] for line in lines[3:])
    return [json.dumps(dict(zip(names, row, strict=True))) for row in rows]


@pytest.mark.parametrize("lines", [zeek_lines(LABELS), zeek_lines(LABELS, "   "), as_json(zeek_lines(LABELS))])
def test_zeek_labels_stay_with_their_flows(tmp_path, lines):
    path = write_lines(tmp_path / "conn.log", [*lines[:10], "damaged", *lines[10:]])
    dataset = load(path)
    assert dataset.labels.to_list() == ["DDoS", "Benign", "Benign", "Benign"] * 8
    assert (dataset.features["src_packets"] == 1).equals(dataset.labels == "DDoS")
    assert set(load(path, label="label", normal="Benign").labels) == {"Malicious", "Benign", "Background"}
    assert not any("label" in batch["flows"] for batch in start_run([path]).batches())


def test_a_model_from_one_log_scores_any_traffic(tmp_path, predictions):
    log = write_lines(tmp_path / "conn.log", zeek_lines(LABELS))
    argus = write_lines(
        tmp_path / "argus",
        [
            "StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,srcUdata,Label",
            "2024/05/01 10:00:00,0,man,0,0,0,0,STA,0,0,0,,",
            "2024/05/01 10:00:00,0,tcp,10.0.0.1,40000,10.0.0.2,80,S_,1,54,54,a,b,flow=From-Botnet-V42-TCP",
            "2024/05/01 10:00:01,1,tcp,10.0.0.1,40001,10.0.0.2,80,FSPA_FSPA,9,1100,1100,,flow=Background-TCP",
        ],
    )
    model, expected = tree(log), ["DDoS", *["Benign"] * 4] * 8
    assert load(argus).labels.to_list() == ["Botnet", "Background"]
    assert predictions(model, log) == expected
    assert predictions(model, argus)[:2] == [None, "DDoS"]
    assert model.score(redshank.read_flows(log))["predicted"].to_list() == expected[::-1]
    redshank.read_flows(log).with_columns(label=pl.Series(expected[::-1])).write_parquet(tmp_path / "flows")
    assert predictions(tree(tmp_path / "flows"), log) == expected
    redshank.read_table(tmp_path / "flows").write_parquet(tmp_path / "features")
    assert predictions(model, tmp_path / "features") == expected[::-1]


def test_tables_and_traffic_do_not_mix(kdd, tmp_path):
    with pytest.raises(RedshankError, match="kdd: it cannot be read together with traffic"):
        load(write_lines(tmp_path / "conn.log", zeek_lines(LABELS)), kdd)
