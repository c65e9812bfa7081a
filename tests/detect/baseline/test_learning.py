"""What the default baseline learns, and what it refuses to."""

import json

import polars as pl
import pytest

from redshank import Settings
from redshank.schema.settings import BaselineSettings, WindowSettings
from redshank.sources import flow_files
from tests.support.sites import STRANGER, SUSPECT, at, browsing, burst

NEWCOMER, POPULAR = "10.0.0.99", "151.101.1.1"


def test_an_input_too_short_to_learn_from_says_so_and_the_other_detectors_still_run(cli, flow_file):
    scan = burst(0.1, 60_000, 0, count=1000, minutes=1, target="10.0.0.12", port=range(1, 1001))
    result = cli("analyze", flow_file(browsing(0.5), scan), "--format", "json")
    assert result.returncode == 0
    assert "too short to learn from" in result.stderr
    assert [json.loads(line)["kinds"] for line in result.stdout.splitlines()] == [["port_scan"]]


def test_the_explanation_has_the_amount_the_peer_the_record_and_the_rarity(alarms):
    usual = browsing(30), burst(20, 6e6, 6e6, target=POPULAR)
    assert alarms(*usual) == []
    [alarm] = alarms(*usual, burst(27 + 1 / 6, 412e6))
    assert (alarm.sources, alarm.targets) == ((SUSPECT,), (STRANGER,))
    assert alarm.summary.startswith(f"sent 412 MB to {STRANGER}:443 within five minutes, from 03:10")
    assert "no other host has contacted that address" in alarm.summary


def test_the_record_is_that_of_the_host_before_the_deed(alarms):
    [alarm] = alarms(browsing(30), burst(20, 3e6), burst(27, 412e6))
    assert "its busiest five minutes before had 3 MB" in alarm.summary


def test_an_address_that_others_use_is_not_called_rare(alarms):
    [alarm] = alarms(browsing(6), burst(2, 1000, source="10.0.0.12"), burst(4, 412e6))
    assert "no other host" not in alarm.summary


def test_it_judges_before_it_learns_and_does_not_learn_what_alarmed(alarms):
    first, second = alarms(browsing(14), burst(4, 50e6), burst(12, 50e6))
    assert (first.start.hour, second.start.hour) == (4, 12)
    assert first.observations[-1].usual == second.observations[-1].usual < 5e6


def test_an_attack_that_is_there_from_the_first_minute_is_caught(alarms):
    [alarm] = alarms(browsing(4, hosts=12), burst(0, 48 * 30e6, count=48, minutes=240))
    assert (alarm.sources, alarm.targets) == ((SUSPECT,), (STRANGER,))
    assert alarm.start < at(2)


def test_a_slow_ramp_is_caught(alarms):
    """No hour has 3% more than the hour before, and the first day is ordinary for any host."""
    ramp = [burst(hour, 100e3 * 1.029**hour) for hour in range(7 * 24)]
    assert {each.sources for each in alarms(browsing(7 * 24, hosts=3), *ramp)} == {(SUSPECT,)}


def test_a_lasting_change_stops_alarming_within_a_day_but_does_not_cover_a_larger_one(alarms):
    backups = [burst(hour, 40e6) for hour in range(26, 96)]
    usual = browsing(96, hosts=3), *backups
    changed = alarms(*usual)
    assert changed[0].start.hour == 2
    assert max(each.end for each in changed) <= at(26 + 24)
    larger = alarms(*usual, burst(90.5, 4e9))[-1]
    assert larger.start < at(90.6) < larger.end


@pytest.mark.parametrize(("others_send", "suspects"), [(5e3, [(NEWCOMER,)]), (400e6, [])])
def test_a_new_host_is_judged_against_hosts_like_it(alarms, others_send, suspects):
    usual, deed = browsing(8, sent=others_send), burst(6, 400e6, source=NEWCOMER, target=POPULAR)
    assert [each.sources for each in alarms(usual, deed)] == suspects


@pytest.mark.parametrize("only", ["baseline", "mean-std,multivariate,markov,time-series"])
def test_the_size_of_batches_and_panes_does_not_matter(alarms, monkeypatch, only):
    knocking = burst(20, 60 * 900, 0, count=900, minutes=50, source="10.0.0.13", target=POPULAR, port=range(1, 901))
    parts = browsing(28, hosts=4), burst(5, 450e6, count=45, minutes=200), knocking

    def told(**windows):
        evidence = alarms(*parts, only=only, settings=Settings(windows=WindowSettings(**windows)))
        return [(each.detector, each.sources, each.start, each.end, each.summary, each.strength) for each in evidence]

    whole = told()
    assert {each[1] for each in whole} == {(SUSPECT,), ("10.0.0.13",)}
    monkeypatch.setattr(flow_files, "BATCH_ROWS", 777)
    assert told() == whole
    assert told(pane_rows=1000) == whole
    assert told(pane_rows=200) == whole


def test_hosts_past_the_ceiling_are_left_out_and_the_summary_says_so(cli, flow_file, tmp_path):
    (tmp_path / "small.toml").write_text("[baseline]\nmax_hosts = 6\n")
    path = flow_file(browsing(6), burst(3, 400e6, source=NEWCOMER), burst(4, 400e6, target="93.184.216.35"))
    result = cli("analyze", path, "--only", "baseline", "--config", tmp_path / "small.toml", "--format", "json")
    assert "the baseline is full at 6 hosts" in result.stderr
    assert [json.loads(line)["sources"] for line in result.stdout.splitlines()] == [[SUSPECT]]


def test_at_the_ceiling_a_host_that_has_left_gives_way_and_leaves_no_past(alarms):
    usual = browsing(60).filter((pl.col("src_ip") != SUSPECT) | (pl.col("start") < at(3)))
    settings = Settings(baseline=BaselineSettings(max_hosts=6))
    [alarm] = alarms(usual, burst(55, 400e6, source=NEWCOMER), settings=settings)
    assert alarm.sources == (NEWCOMER,)
    assert "before" not in alarm.summary
    assert "past" not in alarm.summary
