"""What the baseline says of a deed, and of what it could not check."""

import polars as pl
import pytest

from tests.support.sites import browsing, burst


@pytest.fixture
def summary(cli, flow_file):
    def analyse(*parts, only="baseline"):
        result = cli("analyze", flow_file(*parts), "--only", only, "--format", "json")
        assert result.returncode == 0
        return " ".join(result.stderr.split())

    return analyse


def test_an_address_is_rare_as_of_the_deed_whoever_uses_it_later(alarms):
    [alarm] = alarms(browsing(8), burst(4, 412e6), burst(6, 1000, source="10.0.0.12"))
    assert "no other host has contacted that address" in alarm.summary


def test_the_record_of_uploads_to_rare_addresses_is_not_passed_off_as_the_hosts_total(alarms):
    [alarm] = alarms(browsing(8), burst(2, 9e6, target="151.101.1.1"), burst(3, 2e5), burst(6, 412e6))
    assert "before had 199 kB to a rarely used address" in alarm.summary


def test_a_wrong_clock_does_not_thin_out_the_rate_reached(summary):
    assert "1 in 48 h, or 3.5 a week" in summary(burst(-24 * 3650 - 24, 1000), browsing(24), burst(4, 412e6))


def test_an_input_just_too_short_is_not_said_to_be_long_enough(summary):
    parts = burst(0, 1000), browsing(1).filter(pl.col("start").dt.minute() < 59), burst(59.7 / 60, 1000)
    assert "has seen 59 min of traffic and needs 60 min" in summary(*parts)


def test_it_says_that_volumes_were_not_checked_without_byte_counts(summary):
    assert "did not check volumes" in summary(browsing(2).drop("src_bytes", "dst_bytes"))
    assert "did not check volumes" not in summary(browsing(2))


def test_a_one_class_method_says_when_it_had_too_few_windows(summary):
    assert "kmeans judged nothing" in summary(browsing(3, hosts=1), only="kmeans")
    assert "judged nothing" not in summary(browsing(3), only="kmeans")
