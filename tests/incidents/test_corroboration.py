import pytest

from redshank.incidents.corroboration import corroborate
from redshank.incidents.telling import build_incidents
from redshank.schema.settings import IncidentSettings
from tests.support.evidence import evidence

NEARLY, FAR_SHORT = 0.47, 0.4
ANOMALY, BEACON = evidence("anomaly", strength=NEARLY), evidence("beacon", strength=NEARLY)


def test_a_near_miss_of_the_same_deed_raises_the_anomaly_and_says_why():
    anomaly, beacon = corroborate([ANOMALY, BEACON])
    assert not anomaly.is_weak
    assert anomaly.summary == f"{ANOMALY.summary}. Raised because another detector agrees"
    assert beacon == BEACON


def test_two_leads_become_one_incident():
    def are_leads(*items):
        return [each.is_lead for each in build_incidents(list(items), IncidentSettings(), lambda _: False)]

    assert are_leads(ANOMALY) == are_leads(BEACON) == [True]
    assert are_leads(ANOMALY, BEACON) == [False]


@pytest.mark.parametrize(
    "other",
    [
        pytest.param({"source": "10.0.0.8"}, id="another host"),
        pytest.param({"target": "10.0.0.8"}, id="another target"),
        pytest.param({"hour": 3}, id="later"),
        pytest.param({"hour": 0}, id="earlier"),
        pytest.param({"strength": FAR_SHORT}, id="far short"),
        pytest.param({"source_count": 40}, id="one of a crowd"),
        pytest.param({"kind": "anomaly", "detector": "markov"}, id="another anomaly"),
        pytest.param({"kind": "exfiltration"}, id="the same bytes"),
    ],
)
def test_what_is_no_second_opinion(other):
    items = [ANOMALY, evidence(**{"kind": "beacon", "strength": NEARLY} | other)]
    assert corroborate(items) == items


@pytest.mark.parametrize(("kind", "strength"), [("anomaly", FAR_SHORT), ("anomaly", 0.9), ("port_scan", NEARLY)])
def test_only_an_anomaly_that_falls_just_short_is_changed(kind, strength):
    items = [evidence(kind, strength=strength), BEACON]
    assert corroborate(items) == items
