from dataclasses import replace
from datetime import timedelta

from redshank.lab.studies.unknown_attacks.alarms import PlainAlarm
from redshank.lab.studies.unknown_attacks.detectors import run_detectors
from redshank.lab.studies.unknown_attacks.plain import FOREST, PACKET_RATE, PlainAlarms, PlainMethods
from redshank.lab.studies.unknown_attacks.scoring import flagged, model_curve
from redshank.lab.studies.unknown_attacks.splicing import splice
from redshank.lab.studies.unknown_attacks.trials import DayTrials


def alarm(host, time):
    return PlainAlarm((host,), (), time, time + timedelta(minutes=1))


def trials(day, episode, usual, scores):
    """One splice for each score, which is that of its only alarm."""
    spliced = splice(day, episode)
    own = alarm(spliced.host, spliced.start)
    runs = [(spliced, {PACKET_RATE: PlainAlarms([(score, own)])}) for score in scores]
    return DayTrials(day, {PACKET_RATE: PlainAlarms(usual)}, runs)


def test_the_curve_takes_its_thresholds_from_the_unspliced_day(day, episodes):
    day = replace(day, end=day.start + timedelta(days=2))
    usual = [(score, alarm(f"10.9.9.{score}", day.start)) for score in (50, 40, 30, 20, 10)]
    curve = model_curve(PACKET_RATE, [trials(day, episodes["port_scan"], usual, (60, 50, 35, 15, 5))]).curve
    assert [(each.false_per_day, each.attacks_found.hits) for each in curve] == [(0, 1), (0.5, 2), (1, 3), (2, 4)]


def test_on_a_day_with_benign_hosts_only_blaming_them_is_false(day, episodes):
    usual = [(50, alarm("198.51.100.7", day.start)), (20, alarm("10.9.9.9", day.start))]
    tried = trials(replace(day, benign_hosts=("10.9.9.9",)), episodes["port_scan"], usual, (30, 10))
    assert model_curve(PACKET_RATE, [tried]).curve[0].attacks_found.hits == 1


def test_an_alarm_that_the_unspliced_day_gives_too_finds_nothing(day, episodes):
    spliced = splice(day, episodes["port_scan"])
    tried = trials(day, episodes["port_scan"], [(20, alarm(spliced.host, spliced.start))], [30])
    assert [flagged(PACKET_RATE, tried, threshold) for threshold in (40, 25, 10)] == [[False], [True], [False]]


def test_plain_alarms_of_a_host_within_the_link_gap_are_one_incident(day):
    hours = [("a", 0), ("a", 11), ("a", 24), ("b", 24)]
    alarms = PlainAlarms([(1, alarm(host, day.start + timedelta(hours=hour))) for host, hour in hours])
    assert [len(each) for each in alarms.incidents(1)] == [2, 1, 1]


def test_the_plain_methods_see_what_they_should(day, episodes):
    plain, flood = PlainMethods(day, seed=0), splice(day, episodes["flood"])
    packets = episodes["flood"].batch["flows"].select("src_packets", "dst_packets").sum_horizontal().sum()
    alarms = plain.run(flood)
    assert round(sum(score for score, each in alarms[PACKET_RATE].scored if each.targets == (flood.host,))) == packets
    usual = sorted(score for score, _ in plain.run(None)[FOREST].scored)
    assert max(score for score, each in alarms[FOREST].scored if each.targets) > usual[len(usual) // 2]


def test_detectors_that_share_a_run_keep_their_own_evidence_and_any_threshold(day, episodes):
    batch = splice(day, episodes["port_scan"]).batch
    shared, alone = run_detectors(batch, ["port_scan", "flood"]), run_detectors(batch, ["port_scan"])["port_scan"]
    assert shared["port_scan"].scored == alone.scored and not shared["flood"].incidents(1)
    ratio = max(score for score, _ in alone.scored)
    assert [len(alone.incidents(threshold)) for threshold in (1, ratio, ratio * 1.01)] == [1, 1, 0]
