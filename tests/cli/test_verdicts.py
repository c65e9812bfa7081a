import csv
import json

import polars as pl

from redshank.store.incidents import list_incidents
from redshank.store.publishing import publish
from redshank.store.verdicts import give_verdict
from tests.support.evidence import evidence
from tests.support.incidents import HOSTILE, hostile, incident
from tests.support.sites import SUSPECT, browsing, burst, flows


def scan(source, second):
    ports = list(range(1, 301))
    return flows([second + port / 100 for port in ports], source, "10.0.0.9", 44, 0, ports)


def test_verdicts_silence_the_next_run_and_become_labels_that_train_reads(cli, sqlite_store, tmp_path):
    parts = browsing(2), scan("10.0.0.7", 600), scan("10.0.0.8", 3000), burst(1, 1e4, source=SUSPECT)
    pl.concat(parts).sort("start").write_parquet(tmp_path / "flows.parquet")
    where = "--store", sqlite_store.name
    analyze = "analyze", tmp_path / "flows.parquet", "--only", "port_scan", "--format", "json", *where
    ids = {each["sources"][0]: each["id"] for each in map(json.loads, cli(*analyze).stdout.splitlines())}
    cli("verdicts", "confirm", ids["10.0.0.7"], *where, "--by", "=ann", "--note", HOSTILE)
    said = cli("verdicts", "benign", ids["10.0.0.8"][:6], *where, "--allow").stdout
    assert "allow port_scan from 10.0.0.8 to 10.0.0.9" in said
    assert [json.loads(line)["id"] for line in cli(*analyze).stdout.splitlines()] == [ids["10.0.0.7"]]
    cli("verdicts", "export", *where, "-o", tmp_path / "labels.csv")
    attack, harmless = csv.DictReader((tmp_path / "labels.csv").read_text().splitlines())
    assert (attack["label"], attack["given_by"], harmless["label"]) == ("port_scan", "'=ann", "normal")
    assert attack["note"].startswith("'=cmd") and attack["note"].isprintable()
    training = "--labels", tmp_path / "labels.csv", "--detector", "decision-tree", "-o", tmp_path / "model"
    told = cli("train", sqlite_store.folder / "flows", *training).stderr
    assert "port_scan 300" in told and "not used" not in told and "matched no flow" not in told


def test_a_rule_that_matches_a_confirmed_incident_takes_force(cli, sqlite_store):
    publish(sqlite_store, "a", [hostile(), incident(evidence(), id="aa")])
    give_verdict(sqlite_store, hostile().id, "confirmed", "ann", HOSTILE)
    where = "--store", sqlite_store.name
    refused = cli("verdicts", "allow", *where, "--source", "10.0.0.7")
    assert refused.returncode == 1 and "Warning: matches 1 confirmed incident" in refused.stdout
    assert len(list_incidents(sqlite_store)) == 2
    cli("verdicts", "allow", *where, "--source", "10.0.0.7", "--force", "--note", HOSTILE)
    assert len(list_incidents(sqlite_store)) == 1
    listings = [cli("verdicts", name, *where).stdout for name in ("list", "rules")]
    assert all(line.isprintable() for text in (refused.stdout, *listings) for line in text.split("\n"))
    assert [text.count("\n") for text in listings] == [2, 2]
    assert "1 incident came back" in cli("verdicts", "disallow", 1, *where).stdout
