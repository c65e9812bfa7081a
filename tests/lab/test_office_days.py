"""The same site from day to day, as unruly as a real one."""

import re
import shutil
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks import budget
from redshank.lab.simulator import EPOCH, lookalikes, office_days, routine, site_day
from redshank.lab.simulator.addresses import as_numbers
from redshank.lab.simulator.staff import DAY
from redshank.lab.simulator.workday import Workday

HOSTS = 60
IS_BROWSING = pl.col("server_name").str.starts_with("www.")


@pytest.fixture(scope="module")
def week():
    days = [day.flows().with_columns(day=number) for number, day in enumerate(office_days(2, HOSTS, days=6))]
    return pl.concat(days).with_columns(hour=pl.col("start").dt.hour())


def test_days_follow_each_other(week):
    for (number,), flows in week.group_by("day"):
        assert flows["end"].is_sorted()
        hours = (flows["start"] - (EPOCH + timedelta(days=number))).dt.total_seconds() / 3600
        assert 0 <= hours.min() < 0.1
        assert 23 < hours.quantile(0.999) < 24.1


def test_nights_and_weekends_are_quiet(week):
    pages = week.filter(IS_BROWSING)
    assert len(pages.filter(hour=10)) > 50 * len(pages.filter(hour=3))
    assert len(pages.filter(day=1)) > 5 * len(pages.filter(day=5))
    awake = week.filter(day=1, service="ntp").group_by("hour").agg(pl.col("src_ip").n_unique())
    at = dict(awake.iter_rows())
    assert 5 < at[3] < 0.6 * at[11]


def test_it_is_the_same_site_each_day(week):
    named = week.filter(pl.col("server_name").str.contains(r"^(telemetry|updates|events|files|eu1|vault)\."))
    sites = named.group_by("server_name").agg(pl.col("dst_ip", "day").n_unique())
    assert sites["dst_ip"].max() == 1
    assert sites["day"].min() >= 3
    pages = week.filter(IS_BROWSING, pl.col("hour").is_between(10, 15)).group_by("src_ip", "day").len()
    pairs = pages.filter(day=0).join(pages.filter(day=2), "src_ip")
    assert pairs.select(pl.corr("len", "len_right", method="spearman")).item() > 0.5


def test_timers_go_on_across_days():
    ticks = [day * DAY + Workday(1, 5, day).stage("clock").timer("10.0.0.10", 7000)[1] for day in range(3)]
    assert np.diff(np.concatenate(ticks)) == pytest.approx(7000)


def test_volumes_are_heavy_tailed(week):
    sent = week.filter(pl.col("server_name").is_not_null()).group_by("src_ip", "day").agg(pl.col("src_bytes").sum())
    people = sent.filter(pl.col("src_ip").is_in(Workday(2, HOSTS, 0).workstations), pl.col("day") < 5)["src_bytes"]
    assert people.max() > 20 * people.median()


def test_hosts_join_and_move():
    monday, friday = Workday(1, 500, 0), Workday(1, 500, 4)
    assert 5 < len(set(friday.workstations) - set(monday.workstations)) < 50
    assert len(set(friday.workstations)) == 500
    present = [np.ptp(monday.staff.shifts(day), axis=0)[0] > 0 for day in range(10)]
    assert 5 < np.sum(~np.any(present[:3], axis=0) & np.any(present[3:], axis=0)) < 50
    clients = lookalikes.ntp(friday.stage("ntp")).conversations["client"]
    assert np.isin(clients, as_numbers([*friday.workstations, *friday.servers])).all()


def test_a_larger_site_has_more_look_alikes():
    def tracers(hosts):
        tables = [scene.conversations for scene in routine.scenes(Workday(1, hosts, 0))]
        return sum(np.sum((table["server_port"] == 33434) & (table["ttl"] == 1)) for table in tables)

    assert tracers(5) <= 1 < tracers(600)


def test_an_intrusion_comes_only_when_asked_for_and_changes_nothing_else():
    days = list(office_days(1, 5, days=3, intrusion_day=1))
    assert [bool(day.attacks) for day in days] == [False, True, False]
    first, flows, harmless = days[1].attacks[0], days[1].flows(), site_day(1, 5, 1).flows()
    added = flows.join(harmless, flows.columns, how="anti", nulls_equal=True)
    assert len(flows) - len(harmless) == len(added)
    assert abs(added["start"].min() - first.start) < timedelta(seconds=1)
    assert_frame_equal(days[2].flows(), site_day(1, 5, 2).flows())


@pytest.mark.skipif(not shutil.which("time"), reason="GNU time is not installed")
def test_the_benchmark_keeps_its_days_and_reports_on_them(tmp_path, capsys):
    options = ["--hosts", "5", "--days", "1", "--per-week", "3", "--dir", str(tmp_path), "--only"]
    assert budget.main([*options, "behaviours"]) == 0
    flows = len(pl.read_parquet(tmp_path / "site-5-seed-1" / "day-00.parquet"))
    assert re.match(rf"5 hosts, 1 days?: {flows:,} flows.*\n.*a budget of 3 ", capsys.readouterr().out)
    assert budget.main([*options, "nonsense"]) == 1
    error = capsys.readouterr().err
    assert "nonsense" in error
    assert "Writing" not in error
