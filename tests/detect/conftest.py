import pytest

import redshank
from redshank.lab.simulator import Office, Simulation


@pytest.fixture
def office():
    return Office(seed=7, hosts=8, hours=2)


@pytest.fixture
def incidents_in(tmp_path):
    """Write scenes to a capture, and analyse it."""

    def analyse(*scenes, **options):
        Simulation(list(scenes)).write(tmp_path / "scenes.pcap")
        return redshank.analyze(tmp_path / "scenes.pcap", **options)

    return analyse


@pytest.fixture
def evidence_in(incidents_in):
    """The one piece of evidence in the one incident that some scenes give, apart from any anomaly."""

    def only(*scenes, **options):
        [incident] = incidents_in(*scenes, **options)
        [evidence] = (each for each in incident.evidence if each.kind != "anomaly")
        return evidence

    return only
