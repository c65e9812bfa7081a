"""Each method finds an anomaly of its own kind, which a simpler method misses."""

import polars as pl
import pytest

from redshank.learn.registry import DETECTORS
from tests.support.sites import STRANGER, SUSPECT, at, browsing, burst

POPULAR = "151.101.1.1"


@pytest.fixture
def found(alarms):
    """The one alarm that a method raises for a deed of the suspect's, having raised none without it."""

    def only(method, usual, *deed):
        assert alarms(usual, only=method) == []
        [alarm] = alarms(usual, *deed, only=method)
        assert (alarm.detector, alarm.sources) == (method, (SUSPECT,))
        return alarm

    return only


def test_threshold_finds_a_fixed_limit_passed_and_nothing_under_it(found, alarms):
    usual = browsing(6)
    alarm = found("threshold", usual, burst(4, 24e6))
    assert alarm.summary.startswith(f"sent 24 MB to {STRANGER}:443 within five minutes, from 04:00")
    assert "up to 2 MB is ordinary for any host" in alarm.summary
    assert alarms(usual, burst(4, 16e6), only="threshold") == []


def test_mean_std_finds_what_is_outside_the_hosts_interval_but_under_the_fixed_limit(found, alarms):
    usual, deed = browsing(12), burst(10, 30e6, 30e6, target=POPULAR)
    alarm = found("mean-std", usual, deed)
    assert alarm.action == f"sent 30 MB to {POPULAR}:443"
    assert alarm.observations[-1].usual == pytest.approx(5400, rel=0.1)
    assert alarms(usual, deed, only="threshold") == []


def test_mean_std_allows_a_wider_interval_to_a_host_that_varies(alarms):
    assert alarms(browsing(12, sent=1e6, swing=2), burst(10, 30e6, 30e6, target=POPULAR), only="mean-std") == []


def test_multivariate_finds_a_broken_correlation_between_figures_that_are_each_usual(found, alarms):
    usual = browsing(24, sent=30e6, received=1e9, swing=4)
    usual = usual.filter((pl.col("src_ip") != SUSPECT) | ~pl.col("start").is_between(at(20), at(20 + 1 / 12)))
    broken, kept = (burst(20, 1.2e9, received, count=3, target=POPULAR) for received in (20e6, 40e9))
    alarm = found("multivariate", usual, broken)
    assert alarm.start >= at(20)
    assert alarm.observations[-1].usual < alarm.observations[-1].seen / 10
    assert alarms(usual, kept, only="multivariate") == []
    assert alarms(usual, broken, only="mean-std") == []


def test_markov_finds_usual_states_in_an_unlikely_order(found, alarms):
    """Every host sends for half a day and then rests. The suspect then starts and stops every five minutes."""

    def sending(source, ticks):
        return pl.concat(burst(tick / 12, 2e6, 2e6, source=source, target=POPULAR) for tick in ticks)

    spells = [sending(f"10.0.0.{host}", range(144)) for host in range(11, 15)]
    usual, fitful = pl.concat([browsing(30, hosts=4), *spells]), sending(SUSPECT, range(312, 336, 2))
    assert "run of unlikely changes" in found("markov", usual, fitful).summary
    assert alarms(usual, sending(SUSPECT, range(312, 324)), only="markov") == []
    assert alarms(usual, fitful, only="mean-std") == []


def test_time_series_finds_daytime_volume_at_night(found, alarms):
    usual = browsing(76, hosts=3, sent=30e6, received=60e6, night=1e-4)
    deed = burst(74, 12 * 30e6, 12 * 60e6, count=36, minutes=59, target=POPULAR)
    alarm = found("time-series", usual, deed)
    assert at(74) <= alarm.start < at(75)
    assert "the forecast for that hour was" in alarm.summary
    assert [each for each in alarms(usual, deed, only="mean-std") if each.end > at(72)] == []


@pytest.mark.parametrize("method", [entry.name for entry in DETECTORS.values() if entry.family == "one-class"])
def test_a_one_class_detector_finds_a_window_unlike_any_other(found, method):
    usual = browsing(16, sent=1e6, received=20e6, swing=1)
    assert found(method, usual, burst(14, 400e6)).action == f"sent 400 MB to {STRANGER}:443"
