"""Each method on a steady link of 200 clients, with and without an anomaly of its own kind."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import redshank
from redshank.lab.simulator import EPOCH, Office, attacks, everyday
from redshank.schema.settings import Settings

NAMES = ("sketch-pca", "sketch-gamma", "hough", "kl-divergence", "backbone-vote")
SECONDS, ONSET = 4800, 3000
CULPRIT, VICTIM = "10.0.0.7", "198.51.100.9"


def flows(times, src, dst, port=443, packets=5, replies=5, seconds=0.2):
    columns = {"at": np.asarray(times, float), "src_ip": src, "dst_ip": dst, "dst_port": port}
    start = pl.lit(EPOCH) + pl.duration(microseconds=(pl.col("at") * 1e6).cast(pl.Int64))
    return pl.DataFrame(columns).select(
        "src_ip",
        "dst_ip",
        pl.col("dst_port").cast(pl.Int64),
        start=start,
        end=start + timedelta(seconds=seconds),
        src_port=32768 + pl.int_range(pl.len()) * 7919 % 28000,
        proto=6,
        src_packets=packets,
        dst_packets=replies,
        src_bytes=100 * packets,
        dst_bytes=100 * replies,
        state=pl.lit("S0" if not replies else "SF" if packets else "SHR"),
    )


def strangers(count, seed):
    numbers = np.random.default_rng(seed).integers(11, 100, (count, 4))
    return [".".join(map(str, each)) for each in numbers]


@cache
def link(seconds=SECONDS):
    rng, count = np.random.default_rng(1), 5 * seconds
    clients = rng.choice([f"10.0.0.{number}" for number in range(1, 201)], count)
    ports = rng.choice([443, 80, 993], count, p=[0.7, 0.2, 0.1])
    return flows(rng.uniform(0, seconds, count), clients, rng.choice(strangers(300, 2), count), ports)


def evenly(count, seconds, start=ONSET):
    return start + np.arange(count) * seconds / count


def burst():
    return flows(evenly(20, 20), CULPRIT, VICTIM, packets=30_000)


def chatter(is_pulsed=False):
    """Two flows a second throughout. Pulsed, they come to the same number every minute."""
    times = evenly(2 * SECONDS, SECONDS, start=0)
    return flows(np.where(is_pulsed & (times >= ONSET), times // 60 * 60 + 1, times), CULPRIT, VICTIM)


def slow_sweep():
    """One probe every 4 s, on the usual port: 5% more flows."""
    targets = [f"10.9.0.{number}" for number in range(1, 255)]
    return flows(evenly(254, 1016), CULPRIT, targets, packets=1, replies=0)


def new_port():
    return flows(evenly(3000, 60), CULPRIT, strangers(3000, 3), port=445, packets=1, replies=0)


PLANTED = {
    "sketch-pca": burst,
    "sketch-gamma": lambda: chatter(is_pulsed=True),
    "hough": slow_sweep,
    "kl-divergence": new_port,
    "backbone-vote": new_port,
}


@pytest.fixture
def found(tmp_path):
    """All the evidence, leads included, that a detector gives on some flows."""

    def analyse(name, *tables, pane_rows=400_000, **backbone):
        pl.concat(tables, how="vertical_relaxed").sort("end").write_parquet(tmp_path / "flows.parquet")
        usual = Settings()
        settings = replace(
            usual, windows=replace(usual.windows, pane_rows=pane_rows), backbone=replace(usual.backbone, **backbone)
        )
        incidents = redshank.analyze(tmp_path / "flows.parquet", only=name, leads=True, settings=settings)
        return [evidence for incident in incidents for evidence in incident.evidence]

    return analyse


@pytest.mark.parametrize("name", NAMES)
def test_finds_an_anomaly_of_its_own_kind_and_names_the_host(found, name):
    [evidence] = found(name, link(), PLANTED[name]())
    assert (evidence.kind, evidence.detector, evidence.sources) == ("anomaly", name, (CULPRIT,))
    assert not evidence.is_weak
    assert abs((evidence.start - EPOCH).total_seconds() - ONSET) < 60
    assert f"host {CULPRIT}" in evidence.filter
    assert evidence.observations[0].seen > evidence.observations[0].usual
    assert sum(evidence.chart.values) == evidence.observations[-1].seen


@pytest.mark.parametrize("name", NAMES)
def test_is_quiet_without_it(found, name):
    assert found(name, link(), chatter()) == []


@pytest.mark.parametrize("name", NAMES)
def test_small_panes_give_the_same_evidence(found, name):
    tables = link(), PLANTED[name]()
    assert found(name, *tables, pane_rows=700) == found(name, *tables) != []


def test_each_says_when_the_input_is_too_short(cli, tmp_path):
    link(300).write_parquet(tmp_path / "short.parquet")
    result = cli("analyze", tmp_path / "short.parquet", "--only", ",".join(NAMES))
    assert result.returncode == 0
    for name in NAMES:
        assert f"{name} judged nothing: this input is too short" in result.stderr


def test_a_long_flow_is_no_burst(found):
    assert found("sketch-pca", link(), flows([600], CULPRIT, VICTIM, packets=600_000, seconds=3600)) == []
    assert found("sketch-pca", link(), flows([4200], CULPRIT, VICTIM, packets=600_000, seconds=5)) != []


def test_hough_wants_a_line_and_not_just_many_addresses(found):
    shuffled = slow_sweep().with_columns(pl.col("dst_ip").shuffle(1))
    assert found("hough", link(), shuffled) == []


def test_hough_finds_a_slow_walk_through_ports(found):
    [evidence] = found("hough", link(), flows(evenly(200, 600), CULPRIT, VICTIM, np.arange(1, 201), 1, 0))
    assert (evidence.sources, evidence.targets) == ((CULPRIT,), (VICTIM,))
    assert evidence.observations[0].seen == pytest.approx(200, abs=1)  # it is also a client of port 80


def test_the_vote_needs_enough_methods_and_says_which(found):
    assert found("backbone-vote", link(), slow_sweep()) == []
    [alone] = found("backbone-vote", link(), slow_sweep(), votes=1)
    assert "named by hough;" in alone.summary
    [agreed] = found("backbone-vote", link(), new_port())
    assert "sketch-pca: " in agreed.summary
    assert "kl-divergence: " in agreed.summary


def test_more_votes_than_methods_are_refused(found):
    with pytest.raises(redshank.RedshankError, match="votes must be from 1 to 4"):
        found("backbone-vote", link(60), votes=5)


@pytest.mark.parametrize("name", ["sketch-pca", "sketch-gamma", "kl-divergence", "backbone-vote"])
@pytest.mark.parametrize(("packets", "replies"), [(1, 0), (0, 1)], ids=["flood", "backscatter"])
def test_a_flood_from_forged_addresses_blames_nobody(found, name, packets, replies):
    flood = flows(evenly(20_000, 60), strangers(20_000, 4), "10.0.1.1", 80, packets, replies)
    [evidence] = found(name, link(), chatter(), flood)
    assert (evidence.sources, evidence.targets, evidence.filter) == ((), ("10.0.1.1",), "host 10.0.1.1")


def test_the_victim_of_amplification_is_a_target(incidents_in):
    office = Office(seed=7, hosts=8, hours=1)
    victim = office.workstations[0]
    flood = attacks.amplification(office, victim, start=2400, rate=6000)
    [incident] = incidents_in(everyday.browsing(office), flood, only=NAMES, leads=True)
    assert (incident.sources, incident.targets) == ((), (victim,))


@pytest.mark.parametrize("name", ["sketch-pca", "sketch-gamma", "kl-divergence"])
def test_an_attack_stays_out_of_the_history_until_it_has_outlasted_it(found, name):
    lasting = flows(evenly(60_000, 6000, start=1200), CULPRIT, VICTIM, port=445)
    [evidence] = found(name, link(7200), lasting, history_bins=60)
    assert 1700 < (evidence.end - evidence.start).total_seconds() < 3700


def test_a_gap_of_years_is_stepped_over(found):
    later = pl.col("start", "end") + timedelta(days=3650)
    [evidence] = found("sketch-pca", link(), link().with_columns(later), burst().with_columns(later))
    assert evidence.sources == (CULPRIT,)
