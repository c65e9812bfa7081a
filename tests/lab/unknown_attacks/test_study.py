import json

import pytest

from redshank.lab.studies.unknown_attacks.study import UnknownAttacks
from redshank.respond.evaluation import write_outcome


@pytest.fixture(scope="module")
def outcome(traffic):
    """With detectors whose answers are certain."""
    return UnknownAttacks("port_scan", ["flood", "dns_tunnel"], workers=1).reproduce(traffic)


def test_each_detector_finds_its_own_attack_and_no_decoy(outcome):
    assert [each.networks for each in outcome.results] == [["monday"], ["friday"]]
    for results in outcome.results:
        own = {each.model: each.own for each in results.models if each.own}
        assert {name: each.attacks_found.hits for name, each in own.items()} == {
            "port_scan": 1,
            "flood": 1,
            "dns_tunnel": 0,
        }
        assert all(each.decoys_flagged.misses == 1 and each.false_incidents == 0 for each in own.values())
        assert {kind: each.hits for kind, each in results.by_kind.items()} == {"flood": 0, "port_scan": 1}
        assert results.comparison.default_misses == results.comparison.default_misses_at_own_threshold == 1


def test_the_tables_say_what_was_left_out_and_marked(outcome, tmp_path):
    write_outcome(outcome, "text", tmp_path / "out")
    text = (tmp_path / "out").read_text()
    for part in ("Reporting networks (friday", "plain isolation forest", "Left out: scan: arp_spoofing", "two-tier"):
        assert part in text
    assert "The decoy reading holds a real but harmless host_sweep" in text


def test_the_command_reports_every_model_as_json(cli, traffic):
    done = cli("reproduce", "unknown-attacks", "--data", traffic.parent, "--format", "json")
    assert done.returncode == 0 and "friday: 3 of 3 splices" in done.stderr
    for results in json.loads(done.stdout)["results"]:
        models = {each["model"]: each for each in results["models"]}
        assert {"baseline", "markov", "ocsvm", "backbone-vote", "plain packet rate"} <= models.keys()
        assert models["baseline"]["own"]["attacks_found"]["hits"] == 2
        for each in models.values():
            assert [point["most_false_per_day"] for point in each["curve"]] == [0, 0.5, 1, 2]
            assert all(point["false_per_day"] <= 1.01 * point["most_false_per_day"] for point in each["curve"])


def without(name):
    return lambda cases: json.dumps([case for case in cases if case["name"] != name])


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        (None, "found no truth.json"),
        (without("friday"), "needs 2 benign cases of 12 hours or more, and this lists 1"),
        (lambda cases: json.dumps(cases[:2]), "lists no attack"),
        (lambda cases: "{", "is not a JSON list of cases"),
        (lambda cases: '[{"name": "x"}]', "lacks the field"),
    ],
)
def test_a_folder_that_will_not_do_gets_one_line(cli, traffic, tmp_path, rewrite, cause):
    if rewrite:
        (tmp_path / "truth.json").write_text(rewrite(json.loads((traffic / "truth.json").read_text())))
    done = cli("reproduce", "unknown-attacks", "--data", tmp_path)
    assert done.returncode == 1 and cause in done.stderr and len(done.stderr.splitlines()) == 1
