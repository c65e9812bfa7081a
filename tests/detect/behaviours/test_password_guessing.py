import pytest

from redshank.lab.simulator import Office, attacks, everyday, lookalikes

OUTSIDER = "203.0.113.9"
VARIETIES = {
    "fast": {"rate": 8, "attempts": 400},
    "steady": {},
    "brief": {"attempts": 30, "rate": 1},
    "one in five minutes": {"rate": 1 / 300, "attempts": 80},
    "odd port": {"port": 22022},
    "ftp": {"service": "ftp"},
    "rdp": {"service": "rdp"},
    "rdp on an odd port": {"service": "rdp", "port": 33890},
    "smb": {"service": "smb", "rate": 5},
    "winrm": {"service": "winrm"},
}


@pytest.mark.parametrize("succeeds", [True, False], ids=["gets in", "stays out"])
@pytest.mark.parametrize("variety", VARIETIES)
def test_guessing_is_found_and_its_success_is_told(evidence_in, variety, succeeds):
    office = Office(seed=7, hosts=8, hours=8)
    guesser, server = office.workstations[0], office.file_server
    found = evidence_in(attacks.password_guessing(office, guesser, server, succeeds=succeeds, **VARIETIES[variety]))
    assert (found.kind, found.sources, found.targets) == ("password_guessing", (guesser,), (server,))
    assert found.entered == (server,) * succeeds


def test_a_guesser_from_outside_is_found_amid_real_logins(office, evidence_in):
    guessing = attacks.password_guessing(office, OUTSIDER, office.mail_server, succeeds=False)
    found = evidence_in(guessing, lookalikes.administration(office), lookalikes.login_monitor(office))
    assert (found.kind, found.sources, found.entered) == ("password_guessing", (OUTSIDER,), ())


@pytest.mark.parametrize("succeeds", [True, False], ids=["gets in", "stays out"])
@pytest.mark.parametrize("service", ["ssh", "smb", "rdp"])
def test_spraying_is_one_attack_on_many_hosts(incidents_in, service, succeeds):
    office = Office(seed=7, hosts=30, hours=2)
    sprayer, *targets = office.workstations
    [incident] = incidents_in(attacks.password_spraying(office, sprayer, targets, service=service, succeeds=succeeds))
    [found] = [each for each in incident.evidence if each.kind == "password_guessing"]
    assert (found.sources, set(found.targets)) == ((sprayer,), set(targets))
    assert found.entered == (targets[-1],) * succeeds


@pytest.mark.parametrize("period", [30, 60, 300])
@pytest.mark.parametrize("hours", [1, 8])
def test_a_monitor_that_logs_in_throughout_is_silent(incidents_in, period, hours):
    assert incidents_in(lookalikes.login_monitor(Office(seed=7, hosts=8, hours=hours), period)) == []


@pytest.mark.parametrize("service", ["ssh", "rdp", "ftp"])
def test_a_clumsy_typist_is_silent(incidents_in, service):
    office = Office(seed=7, hosts=8, hours=8)
    assert incidents_in(lookalikes.typos(office, service, occasions=6), everyday.file_sharing(office)) == []
