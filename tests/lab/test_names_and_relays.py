"""DNS abuse and relayed traffic put on the wire what they claim to."""

from collections import Counter

import pytest

from redshank.lab.simulator import attacks, messages, relays
from redshank.lab.simulator.sites import Sites

CLIENT, OUTSIDER = "10.0.0.30", "203.0.113.9"
RARE = Sites(["rare.example"], OUTSIDER)


@pytest.mark.parametrize(
    ("encoding", "record_type"),
    [
        ("hex", messages.DNS_MX),
        ("base32", messages.DNS_A),
        ("base64", messages.DNS_TXT),
        ("base128", messages.DNS_NULL),
    ],
)
def test_the_resolver_passes_on_every_query_of_a_tunnel(office, dissect, encoding, record_type):
    scene = attacks.dns_tunnel(office, CLIENT, encoding=encoding, record_type=record_type, queries=20)
    answers = dissect(scene, "ip.dst", "dns.resp.type", where="dns.response_to && !_ws.malformed")
    assert Counter(answers) == {(CLIENT, str(record_type)): 20, (office.resolver, str(record_type)): 20}


def test_only_the_registered_domains_resolve(office, dissect):
    scene = attacks.generated_domains(office, CLIENT, domains=30, registered=2)
    assert Counter(dissect(scene, "dns.flags.rcode", where=f"dns && ip.dst == {CLIENT}")) == {"3": 28, "0": 2}


def test_a_proxy_is_told_the_name_and_makes_the_connection(office, dissect):
    scene = relays.through_proxy(office, attacks.exfiltration(office, CLIENT, RARE, megabytes=0.01))
    fields = "ip.src", "ip.dst", "http.request.uri", "tls.handshake.extensions_server_name"
    assert dissect(scene, *fields, where="http.request || tls.handshake.type == 1") == [
        (CLIENT, office.proxy, "rare.example:443", ""),
        (office.proxy, OUTSIDER, "", "rare.example"),
    ]


@pytest.mark.parametrize(("inside", "senders"), [(True, [CLIENT, "198.51.100.2"]), (False, ["198.51.100.2"])])
def test_a_nat_gateway_repeats_what_leaves(office, dissect, inside, senders):
    scene = relays.through_nat(office, attacks.exfiltration(office, CLIENT, RARE, megabytes=0.01), inside=inside)
    assert dissect(scene, "ip.src", where="tcp.flags == 0x002") == senders
