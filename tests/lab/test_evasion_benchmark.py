import pytest

from benchmarks.evasion.ladders import Ladder
from benchmarks.evasion.plain import plain_attacks
from benchmarks.evasion.trial import Seen, Stage
from redshank.lab.simulator import disguises


@pytest.mark.parametrize(
    ("seen", "cell"),
    [("2222", "all"), ("2211", "1 / all"), ("2110", "0 / 2"), ("2000", "0"), ("1000", "none / 0"), ("", "-")],
)
def test_a_cell_has_the_last_level_that_is_an_incident_and_the_last_that_is_a_lead(seen, cell):
    assert Ladder(range(len(seen)), str, lambda level: [Seen(int(seen[level]))]).climb() == cell


def test_evidence_against_copycats_is_not_credited():
    day, scan = Stage(1, hours=4), plain_attacks(1)["port_scan"]
    hidden, cover = disguises.from_anywhere(day.office, scan, 128), disguises.copycats(day.office, scan, 2, 200, 2)
    assert day.play([scan], [cover]) + day.play([hidden], [cover]) == [Seen.INCIDENT, Seen.NOT]
