import pytest

from redshank.lab.simulator import attacks, everyday, lookalikes
from redshank.schema.settings import AllowRule, WindowSettings
from tests.support.lookups import (
    AAAA,
    BASE32,
    CLIENT,
    CNAME,
    HEX,
    LETTERS,
    MX,
    NULL,
    NXDOMAIN,
    PTR,
    RESOLVER,
    TXT,
    A,
    addresses,
    evidence_from,
    lookups,
    texts,
)


def under(domain, labels):
    return [f"{label}.{domain}" for label in labels]


def reversed_addresses(count):
    return [".".join(reversed(address.split("."))) for address in addresses(count)]


BULK = under("t.evil.co.uk", texts(100, BASE32, 60))
TUNNELS = {
    "short polls": lookups(under("t.evil.co.uk", [f"p{count:05x}" for count in range(200)]), TXT),
    "one name in ten minutes": lookups(under("evil.co.uk", texts(100, HEX, 24)), MX, gap=600),
    "never answered": lookups(BULK, rcode=None),
    "denied to exist": lookups(BULK, rcode=NXDOMAIN),
    "answered like a blocklist": lookups(BULK, answers=["127.0.0.1"]),
    "short and acknowledged": lookups(under("evil.co.uk", texts(1000, HEX, 28)), answers=["198.51.100.1"]),
    "data in addresses": lookups(under("evil.co.uk", texts(1000, HEX, 10)), answers=addresses(1000, range(256))),
}
HONEST = {
    "content network": lookups(under("cdn.net", texts(3000, BASE32, 20, 38)), answers=addresses(40)),
    "tracker": lookups(under("frame.ads.com", texts(3000, HEX, 32)), answers=["198.51.100.1"]),
    "blocklist": lookups(under("bl.list.org", reversed_addresses(3000)), TXT),
    "blocklist of domains": lookups(under("com.dbl.list.org", texts(3000, LETTERS, 6, 30)), TXT, NXDOMAIN),
    "file reputation": lookups(under("hash.av.com", texts(3000, HEX, 40)), TXT, NXDOMAIN),
    "long digests": lookups([f"{each[:32]}.{each[32:]}.av.com" for each in texts(3000, HEX, 64)], rcode=NXDOMAIN),
    "reputation verdicts": lookups(under("rep.av.com", texts(3000, BASE32, 26)), answers=["127.0.4.8"]),
    "mail keys": lookups(under("_domainkey.mailer.com", texts(300, BASE32, 32)), TXT),
    "reverse": lookups(under("in-addr.arpa", reversed_addresses(3000)), PTR),
    "search suffix": lookups(under("cdn.net.corp.acme.com", texts(3000, BASE32, 50)), AAAA, NXDOMAIN),
    "multicast": lookups(under("local", texts(300, HEX, 50)), TXT, None, server="224.0.0.251", port=5353),
    "replies to nobody": lookups(BULK, TXT, asked=False),
}


@pytest.mark.parametrize("name", TUNNELS)
def test_finds(name):
    [evidence] = evidence_from(TUNNELS[name])
    assert (evidence.kind, evidence.sources, evidence.targets) == ("dns_tunnel", (CLIENT,), (RESOLVER, "evil.co.uk"))
    assert not evidence.is_weak


@pytest.mark.parametrize("name", HONEST)
def test_is_silent_on(name):
    assert evidence_from(HONEST[name]) == []


@pytest.mark.parametrize(
    ("pattern", "domains"),
    [("{0}.up.tun.lan", ["tun.lan"]), ("{0}.tunnel", ["tunnel"]), ("tool.{0}", []), ("{0}.{0}", [])],
)
def test_needs_no_real_domain(pattern, domains):
    [evidence] = evidence_from(lookups(map(pattern.format, texts(200, HEX, 36)), TXT, server="203.0.113.9"))
    assert evidence.targets == ("203.0.113.9", *domains)


def test_an_escaped_byte_is_one_character():
    [evidence] = evidence_from(
        lookups(under("evil.com", texts(100, [rf"\x{byte:x}" for byte in range(188, 254)], 30)), NULL)
    )
    assert evidence.observations[2].seen == 30


def test_what_many_hosts_send_is_only_a_lead():
    hosts = [
        lookups(under("stats.com", texts(200, HEX, 48, seed=host)), TXT, client=f"10.0.1.{host}") for host in range(6)
    ]
    assert [each.is_weak for each in evidence_from(*hosts)] == [True] * 6
    assert [each.is_weak for each in evidence_from(*hosts[:2])] == [False] * 2


def test_a_slow_tunnel_adds_up_over_panes():
    tunnel = TUNNELS["one name in ten minutes"]
    assert evidence_from(tunnel, windows=WindowSettings(pane_rows=7)) == evidence_from(tunnel)


def test_allowing_the_client_does_not_shift_the_blame_to_its_resolver():
    legs = lookups(BULK, TXT), lookups(BULK, TXT, client=RESOLVER, server="203.0.113.9")
    assert evidence_from(*legs, allow=(AllowRule(source=(CLIENT,)),)) == []


@pytest.mark.parametrize(("encoding", "kind"), [("hex", CNAME), ("base32", A), ("base64", TXT), ("base128", NULL)])
def test_a_tunnel_through_the_resolver_blames_the_client(evidence_in, office, encoding, kind):
    client = office.workstations[0]
    tunnel = attacks.dns_tunnel(office, client, encoding=encoding, record_type=kind, idle=0.7, queries=200)
    evidence = evidence_in(
        everyday.browsing(office), lookalikes.cdn_lookups(office), lookalikes.blocklist_lookups(office), tunnel
    )
    assert (evidence.sources, evidence.targets) == ((client,), tunnel.attacks[0].targets)
    assert (evidence.direction, evidence.is_relayed) == ("outbound", False)
    assert evidence.chart.values[-1] == evidence.observations[1].seen
