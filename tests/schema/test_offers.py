from itertools import product

import polars as pl
import pytest

from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.allowing import Allowance
from redshank.schema.findings import Process, Traffic
from redshank.schema.offers import offered_rules, require_narrow
from redshank.schema.settings import AllowRule
from redshank.schema.verdicts import rule_text
from tests.support.evidence import evidence
from tests.support.incidents import FORGER, HOSTILE, incident

WEB, MANY = Traffic((1,), ports=(443,)), tuple(f"10.0.1.{each}" for each in range(1, 101))
CROWD = {"sources": MANY, "source_count": 500}
NAMELESS = "beacon from 10.0.0.7 to 203.0.113.5 on port 443"


def call(name, kind="beacon"):
    return evidence(kind, targets=("203.0.113.5", name), traffic=WEB)


@pytest.mark.parametrize(
    ("piece", "expected"),
    [
        (call("cdn.example.com"), "beacon from 10.0.0.7 to cdn.example.com on port 443"),
        (call("example.com", "dns_tunnel"), "dns_tunnel from 10.0.0.7 to *.example.com on port 443"),
        (call("*.example.com"), NAMELESS),
        (call(HOSTILE), NAMELESS),
        (evidence("host_sweep", targets=MANY, target_count=100), "host_sweep from 10.0.0.7 to 10.0.1.0/25"),
        (evidence("host_sweep", targets=MANY, target_count=254, traffic=WEB), "host_sweep from 10.0.0.7 on port 443"),
        (evidence("flood", traffic=WEB, **CROWD), "flood to 10.0.0.9 on port 443"),
        (
            evidence("unusual_process", targets=(), process=Process("a", "tar", "/bin/tar", 1, None)),
            "unusual_process by /bin/tar from 10.0.0.7",
        ),
        (evidence("flood", **CROWD), None),
        (evidence("password_guessing", traffic=WEB, **CROWD), None),
        (evidence("arp_spoofing", sources=(FORGER,)), None),
        (evidence("generated_domains", is_relayed=True), None),
    ],
)
def test_the_offer_is_narrow_and_covers_its_own_evidence(piece, expected):
    rules = offered_rules(incident(piece))
    assert list(map(rule_text, rules)) == [expected] * bool(expected)
    for rule in rules:
        require_narrow(rule)
        assert Allowance(rule).covers_evidence(piece)


def test_evidence_is_covered_just_when_all_of_its_flows_are():
    hosts = [("10.0.0.1",), ("10.0.0.1", "10.0.1.1"), ("2001:db8::1",)]
    near = ("10.0.0.0/24",)
    scopes = {"source": near}, {"target": near}, {"network": near}, {"port": (443,)}, {"domain": ("*.example.com",)}
    allowances = [Allowance(AllowRule(**one | other)) for one, other in product(scopes, scopes)]
    types = {"src_ip": ADDRESS, "dst_ip": ADDRESS, "dst_port": pl.UInt16, "server_name": pl.String}
    outcomes = []
    for sources, targets, ports, name in product(
        hosts, hosts, [(443,), (80, 443)], ["a.example.com", "badexample.com"]
    ):
        rows = product(map(address_number, sources), map(address_number, targets), ports, [name])
        flows = pl.DataFrame(list(rows), types, orient="row")
        piece = evidence("beacon", sources=sources, targets=(*targets, name), traffic=Traffic((1,), ports=ports))
        wanted = flows.select(each.covers(types).all().alias(str(place)) for place, each in enumerate(allowances)).row(
            0
        )
        assert tuple(each.covers_evidence(piece) for each in allowances) == wanted
        outcomes += wanted
    assert 0 < sum(outcomes) < len(outcomes)
