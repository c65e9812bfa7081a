import pytest

from redshank.incidents.ranking import score, weight
from redshank.incidents.telling import build_incidents
from redshank.schema.findings import Process
from redshank.schema.settings import IncidentSettings
from tests.support.evidence import evidence


def process(source="10.0.0.9", **changes):
    about = Process("web1", "nginx", None, 7, None)
    return evidence("unusual_process", source, targets=(), target_count=0, process=about, **changes)


def test_each_further_kind_of_detector_raises_the_rank():
    pieces = [evidence(kind, strength=0.5) for kind in ("port_scan", "anomaly", "signature")] + [process(strength=0.5)]
    for count in range(2, 5):
        stages_alone = 1 - (1 - score(pieces[: count - 1])) * (1 - weight(pieces[count - 1]))
        assert score(pieces[:count]) > stages_alone + 0.005


def test_agreement_outranks_as_much_from_one_kind():
    scan, guessing, signature = map(evidence, ("port_scan", "password_guessing", "signature"))
    assert weight(guessing) == weight(signature)
    assert score([scan, signature]) > score([scan, guessing])


@pytest.mark.parametrize(
    ("changes", "count"),
    [({"hour": 1.15}, 1), ({"hour": 3}, 2), ({"source": "10.0.0.8"}, 2), ({"hour": 1.15, "strength": 0.4}, 2)],
)
def test_an_exploit_joins_the_process_that_strays_right_after(changes, count):
    exploit = evidence("signature", "203.0.113.5", direction="inbound")
    assert len(build_incidents([exploit, process(**changes)], IncidentSettings())) == count


@pytest.mark.parametrize(("hour", "count"), [(1.5, 1), (5, 2)])
def test_a_weak_process_joins_only_what_its_host_did_at_about_that_time(hour, count):
    pieces = [evidence("beacon", "10.0.0.9", "203.0.113.5"), process(hour=hour, strength=0.4)]
    assert len(build_incidents(pieces, IncidentSettings())) == count
