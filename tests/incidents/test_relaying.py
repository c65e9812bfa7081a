import pytest

from redshank.detect.relays import Relays
from redshank.incidents.relaying import blame_clients
from redshank.schema.findings import Traffic
from redshank.schema.settings import RelaySettings
from tests.support.evidence import evidence

GATEWAY = "10.0.0.1"
RELAYS = Relays(RelaySettings(gateways=(GATEWAY,)))


def actors(*pieces):
    return [each.actor for each in blame_clients(pieces, RELAYS)]


def outbound(kind, source, target="203.0.113.9", **changes):
    return evidence(kind, source, target, direction="outbound", **changes)


@pytest.mark.parametrize(("ports", "left"), [((53,), 0), ((80, 443), 0), ((23,), 1), ((), 1)])
def test_fan_out_is_no_sweep_but_other_ports_are(ports, left):
    assert (
        actors(outbound("host_sweep", GATEWAY, traffic=Traffic((), ports=ports)))
        == [f"A client of gateway {GATEWAY}"] * left
    )


def test_a_relay_answers_for_what_it_does_at_home():
    assert actors(evidence("port_scan", GATEWAY)) == [GATEWAY]


@pytest.mark.parametrize("difference", [{"target": "203.0.113.10"}, {"hour": 5}])
def test_another_deed_of_a_client_does_not_explain_it(difference):
    pieces = outbound("beacon", GATEWAY), outbound("beacon", "10.0.0.7", **difference)
    assert actors(*pieces) == [f"A client of gateway {GATEWAY}", "10.0.0.7"]
