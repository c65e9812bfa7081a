import pytest

from redshank.lab.simulator import Office, attacks, everyday, lookalikes
from redshank.lab.simulator.office import HOUR


@pytest.fixture
def office():
    return Office(seed=7, hosts=20, hours=12)


def background(office):
    return everyday.file_sharing(office) + lookalikes.administration(office) + lookalikes.backup(office, megabytes=0.1)


@pytest.mark.parametrize("gap", [2, 120, 1800], ids=["by a script", "by hand", "patiently"])
@pytest.mark.parametrize("service", ["smb", "rdp", "winrm", "ssh"])
def test_a_workstation_that_starts_to_log_in_to_its_peers(office, evidence_in, service, gap):
    host, *peers = office.workstations[:7]
    moves = attacks.lateral_movement(office, host, peers, service=service, start=6 * HOUR, rate=1 / gap)
    found = evidence_in(moves, background(office))
    assert (found.kind, found.sources, set(found.targets)) == ("lateral_movement", (host,), set(peers))


def test_a_server_that_turns_on_its_clients_is_not_accused_of_its_usual_work(office, evidence_in):
    peers = office.workstations[:5]
    found = evidence_in(attacks.lateral_movement(office, office.file_server, peers, start=6 * HOUR), background(office))
    assert (found.kind, found.sources, set(found.targets)) == ("lateral_movement", (office.file_server,), set(peers))


@pytest.mark.parametrize("service", ["ssh", "winrm"])
@pytest.mark.parametrize("hours_apart", [0.5, 2, 24])
def test_scheduled_configuration_runs_are_silent(incidents_in, service, hours_apart):
    office = Office(seed=7, hosts=20, hours=max(12, 4 * hours_apart))
    assert incidents_in(lookalikes.configuration_runs(office, service, hours_apart * HOUR), background(office)) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_help_desk_is_silent(incidents_in, seed):
    office = Office(seed, hosts=40, hours=36)
    assert incidents_in(lookalikes.help_desk(office), background(office)) == []
