import gzip

import polars as pl
import pytest

from redshank.schema.ledger import Ledger
from redshank.sources.tables import read_dataset
from redshank.sources.tables.families import attack_family
from redshank.sources.tables.published.kdd import FEATURES
from tests.support.published import kdd_lines, write_lines


def as_arff(lines):
    attributes = [f"@attribute '{name}' real" for name in (*FEATURES, "class")]
    return ["@relation made-up", *attributes, "@data", "% a comment", *(line.replace("tcp", "'tcp'") for line in lines)]


FORMS = {
    "NSL-KDD": lambda lines: [line[:-1] + ",21" for line in lines],
    "ARFF": as_arff,
    "a header and a title": lambda lines: ["Exported today", "", ",".join([*FEATURES, "Class"]), *lines],
    "decimal commas": lambda lines: [line[:-1].replace(",", ";").replace(".", ",") for line in lines],
    "quotes and CRLF": lambda lines: ['"' + line.replace(",", '","') + '"\r' for line in lines],
    "empty rows and totals": lambda lines: [*lines[:9], "," * 41, *lines[9:], "Total,,,,99" + "," * 37],
    "a keyword in capitals": lambda lines: [lines[0].replace("tcp", "TCP"), *lines[1:]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_kdd_gives_the_same_table(tmp_path, form):
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress("\n".join(kdd_lines()).encode()))
    plain, other = read_dataset([packed]), read_dataset([write_lines(tmp_path / "other", FORMS[form](kdd_lines()))])
    assert (plain.format, plain.normal, plain.features.columns) == ("KDD Cup 99", "normal", list(FEATURES))
    assert other.features.equals(plain.features)
    assert other.labels.to_list() == plain.labels.to_list() == ["neptune", "normal", "normal"] * 20


def test_bad_lines_are_counted_with_their_numbers(tmp_path):
    lines, ledger = kdd_lines(), Ledger()
    lines[3], lines[4] = lines[3].replace("0,tcp", "0,0,tcp"), lines[4].replace("0,tcp", "tcp")  # the commas add up
    lines[7], lines[9] = "soon" + lines[7][1:], lines[9].removesuffix("neptune.")
    assert len(read_dataset([write_lines(tmp_path / "kdd", lines)], ledger=ledger).features) == 56
    assert ledger.accounts[0].first_lines == {"not 42 fields": [4, 5], "unreadable duration": [8], "no label": [10]}


def test_line_numbers_carry_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("redshank.sources.text.lines.BLOCK_SIZE", 1000)
    lines, ledger = [",".join([*FEATURES, "label"]), *kdd_lines()], Ledger()
    lines[40] = lines[40].removesuffix("neptune.")
    assert len(read_dataset([write_lines(tmp_path / "kdd", [*lines, lines[0]])], ledger=ledger).features) == 59
    assert ledger.accounts[0].first_lines == {"no label": [41], "not needed: a repeated header": [62]}


def test_attack_families():
    names = pl.Series(["normal", "smurf", "nmap", "perl", "imap", "new"])
    assert attack_family(names).to_list() == ["normal", "dos", "probe", "u2r", "r2l", "new"]


@pytest.mark.parametrize(
    ("name", "shape", "label", "count"),
    [
        ("nsl-kdd/KDDTrain+_20Percent.txt.gz", (25_192, 41), "neptune", 8282),
        ("nsl-kdd/KDDTrain+_20Percent.arff.gz", (25_192, 41), "anomaly", 11_743),
        ("kdd99/kddcup.data_10_percent.gz", (494_021, 41), "normal", 97_278),
        ("unsw-nb15/UNSW_NB15_testing-set.csv.gz", (82_332, 42), "Backdoor", 583),
        ("unsw-nb15/raw49_head3400_noheader.csv.gz", (3400, 42), "Normal", 3283),
        ("unsw-nb15/raw49_rows0-10k_header.csv.gz", (10_000, 42), "Fuzzers", 231),
        ("unsw-nb15/raw49_rows10k-20k_header.csv.gz", (10_001, 42), "Backdoor", 2),
        ("cic-ids2017/multiclass_sample_9971.csv.gz", (9971, 77), "Web Attack - XSS", 100),
        ("cse-cic-ids2018/mlids_validation_snakecase.csv.gz", (180, 77), "Infiltration", 10),
        ("dapt2020/enp0s3-monday-pvt.pcap_Flow.csv.gz", (3404, 77), "Normal", 3404),
        ("netflow/NF-BoT-IoT-v2_sample.csv.gz", (15_168, 39), "Benign", 1285),
    ],
)
def test_published_files(data, name, shape, label, count):
    dataset = read_dataset([data / "tables" / name])
    assert (dataset.features.shape, (dataset.labels == label).sum()) == (shape, count)
    assert dataset.normal.lower() in ("normal", "benign")


def test_releases_of_cic_read_as_one_table(data):
    names = ["cic-ids2017/Thursday*", "cse-cic-ids2018/SQL*", "cse-cic-ids2018/mlids*"]
    dataset = read_dataset([next((data / "tables").glob(name)) for name in names])
    assert dataset.features.shape == (1006 + 286 + 180, 77)
    assert (dataset.labels == dataset.normal).sum() == 999 + 199 + 40
