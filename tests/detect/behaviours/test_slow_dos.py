import pytest

from redshank.lab.simulator import attacks, lookalikes

OUTSIDER = "203.0.113.9"


@pytest.mark.parametrize("tls", [False, True], ids=["http", "tls"])
@pytest.mark.parametrize("style", ["headers", "body", "read"])
def test_every_style_is_found(office, evidence_in, style, tls):
    found = evidence_in(attacks.slow_dos(office, OUTSIDER, office.mail_server, style=style, tls=tls))
    assert (found.kind, found.sources, found.targets) == ("slow_dos", (OUTSIDER,), (office.mail_server,))


@pytest.mark.parametrize(
    "shape",
    [{"connections": 1000, "rate": 200, "seconds": 240}, {"connections": 50}, {"rate": 0.5, "seconds": 1800}],
    ids=["large and brief", "small", "creeping"],
)
def test_size_and_pace_do_not_matter(office, evidence_in, shape):
    host = office.workstations[0]
    found = evidence_in(attacks.slow_dos(office, host, office.printer, **shape))
    assert (found.kind, found.sources, found.targets) == ("slow_dos", (host,), (office.printer,))


@pytest.mark.parametrize("port", [5432, 8080])
def test_a_large_connection_pool_is_silent(office, incidents_in, port):
    assert incidents_in(lookalikes.connection_pool(office, connections=200, port=port)) == []


def test_a_branch_that_long_polls_from_one_address_is_silent(office, incidents_in):
    assert incidents_in(lookalikes.branch_long_polling(office)) == []
