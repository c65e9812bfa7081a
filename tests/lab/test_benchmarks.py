"""The benchmarks report no figure for a command that did not do its job."""

import shutil
import sys
from types import SimpleNamespace

import pytest

from benchmarks import __main__ as runner
from benchmarks.growth import Growth, breaches
from benchmarks.measure import Command, Comparison, Measurement
from benchmarks.report import table
from benchmarks.stories import Trial, judge


def python(label, code):
    return Command("redshank", label, [sys.executable, "-c", code])


@pytest.mark.parametrize(
    ("command", "status", "cell"),
    [
        (python("works", "print(1)"), 0, "1.00x"),
        (python("fails", "raise SystemExit('no such file')"), 1, "failed, exit status 1: no such file"),
        (python("mute", "pass"), 1, "failed, wrote nothing to stdout"),
        (Command("nfpcapd", "absent", ["no-such-program"]), 0, "not installed"),
    ],
)
def test_each_outcome_is_told_plainly(command, status, cell, tmp_path, monkeypatch, capsys):
    if not shutil.which("time"):
        pytest.skip("GNU time is not installed")
    monkeypatch.setattr(runner, "SUITES", {"trial": lambda folder: [Comparison("Trial", [command])]})
    assert runner.main(["--dir", str(tmp_path), "--runs", "1"]) == status
    assert f"| {cell} |" in capsys.readouterr().out


def test_ratios_are_to_the_first_measurement():
    results = {"a": "not installed", "b": Measurement(2, 1, 3, 5_000_000), "c": Measurement(7, 7, 7, 0)}
    assert table("Trial", results).splitlines()[-2:] == [
        "| b | 2.00 | 1.00 to 3.00 | 1.00x | 5 |",
        "| c | 7.00 | 7.00 to 7.00 | 3.50x | 0 |",
    ]


def test_naming_a_tool_leaves_every_suite_chosen():
    assert runner.select(["startup", "whole"], only=["suricata"], skip=[]) == ["startup", "whole"]
    assert runner.select(["redshank", "suricata"], only=["suricata"], skip=[]) == ["suricata"]
    assert runner.select(["startup", "whole"], only=[], skip=["whole"]) == ["startup"]


def test_a_story_is_judged_by_the_top_incident_alone():
    def incident(title, kind, source):
        return SimpleNamespace(title=title, evidence=[SimpleNamespace(kind=kind, sources=(source,))])

    planted = [SimpleNamespace(kind="port_scan", source="a"), SimpleNamespace(kind="beacon", source="b")]
    scan, other = incident("scan", "port_scan", "a"), incident("other", "beacon", "c")
    assert judge(planted, [scan, other]) == Trial(2, ["beacon"], ["other"], [])
    assert judge(planted, [other]) == Trial(2, ["port_scan", "beacon"], ["other"], [])
    assert judge(planted, []) == Trial(2, ["port_scan", "beacon"], [], [])
    scan.evidence += other.evidence
    assert judge(planted, [scan]).bystanders == ["c"]


@pytest.mark.parametrize(
    ("seconds", "megabytes", "broken"),
    [(12, 700, []), (12.1, 100, ["time"]), (1, 701, ["memory"]), (20, 900, ["time", "memory"])],
)
def test_ten_times_the_input_may_cost_only_so_much(seconds, megabytes, broken):
    assert breaches(Measurement(1, 1, 1, 400e6), Measurement(seconds, 0, 0, megabytes * 1e6)) == broken


def test_a_job_that_fails_at_one_size_gets_no_figures(tmp_path, monkeypatch, capsys):
    if not shutil.which("time"):
        pytest.skip("GNU time is not installed")
    jobs = [[python("works", "print(1)")] * 2, [python("fails", "print(1)"), python("fails", "pass")]]
    monkeypatch.setattr(runner, "SUITES", {"trial": lambda folder: [Growth("Trial", ["Small", "Large"], jobs)]})
    assert runner.main(["--dir", str(tmp_path), "--runs", "1"]) == 1
    heading, _, works, fails = capsys.readouterr().out.strip().splitlines()[-4:]
    assert heading.count("|") == works.count("|") == fails.count("|")
    assert works.count("x |") == 2
    assert fails.startswith("| fails | failed, wrote nothing to stdout |  |")
