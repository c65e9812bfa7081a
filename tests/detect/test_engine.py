from dataclasses import replace

import pytest

from redshank import Settings
from redshank.lab.simulator import attacks, everyday
from redshank.schema.errors import UsageError
from redshank.schema.settings import AllowRule, WindowSettings


@pytest.fixture
def scenes(office):
    return [
        everyday.browsing(office),
        attacks.port_scan(office, office.workstations[0], [office.file_server], rate=0.5),
        attacks.host_sweep(office, office.workstations[1], rate=0.1),
        attacks.syn_flood(office, "203.0.113.7", office.printer, rate=200),
    ]


def test_short_panes_give_the_same_incidents(incidents_in, scenes):
    short = Settings(windows=WindowSettings(pane_rows=700))
    told = [[(each.id, each.title) for each in incidents_in(*scenes, settings=settings)] for settings in (None, short)]
    assert len(told[0]) == 3
    assert told[0] == told[1]


def test_counts_are_marked_as_estimates_once_state_has_been_evicted(incidents_in, scenes):
    tight = replace(Settings(), windows=WindowSettings(max_state_rows=300))
    [incident] = incidents_in(*scenes, only="port_scan", settings=tight)
    ports = incident.evidence[0].observations[0]
    assert ports.estimate
    assert ports.seen <= 300


def test_only_picks_detectors_and_suggests_a_name(incidents_in, scenes):
    assert [each.kinds for each in incidents_in(*scenes, only="flood,host_sweep")] == [("flood",), ("host_sweep",)]
    with pytest.raises(UsageError, match="did you mean 'port_scan'"):
        incidents_in(*scenes, only="portscan")


def test_an_allow_rule_hides_only_what_it_names(incidents_in, scenes, office):
    rules = AllowRule(source=(office.workstations[0],)), AllowRule(source=("203.0.113.7",), kind=("port_scan",))
    assert [each.kinds for each in incidents_in(*scenes, settings=Settings(allow=rules))] == [
        ("flood",),
        ("host_sweep",),
    ]
