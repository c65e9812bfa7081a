import gzip

import polars as pl
import pytest

import redshank
from redshank.detect.rules.loading import find_rules, read_rules
from redshank.schema.addresses import address_number
from redshank.schema.protocols import ARP
from redshank.schema.tables import DNS, FLOWS, conform
from tests.support.conversations import Conversation
from tests.support.headers import UDP
from tests.support.messages import dns_query, dns_reply, http_request


@pytest.fixture
def listed(tmp_path):
    def write(content):
        (tmp_path / "feed.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "feed.txt"

    return write


def loaded(path):
    rules = read_rules(find_rules([path]))
    return [each.listing(entry) for each in rules.sets for entry in range(each.count)], rules


@pytest.mark.parametrize(
    ("text", "indicators"),
    [
        ("# feed\n203.0.113.9\n\n198.51.100.0/24 ; SBL1\n2001:DB8::/32\n", "203.0.113.9 198.51.100.0/24 2001:db8::/32"),
        ("127.0.0.1 localhost\n::1 ip6-loopback\n0.0.0.0 a.com\n127.0.0.1\tb.com c.com # ads\n", "a.com b.com c.com"),
        ("hxxps://u:p@Evil[.]COM:8443/a?b\n*.b.org.\n||c.net^\n", "evil.com b.org c.net"),
        ("203.0.113[.]9:443\n[2001:db8::1]:53\nhttp://198.51.100.7/x\n", "203.0.113.9 2001:db8::1 198.51.100.7"),
        ("Bücher.de\nfaß.de\n", "xn--bcher-kva.de xn--fa-hia.de"),
        ("domain\na.com\n", "a.com"),
        ("203.0.113.1, 203.0.113.2, 203.0.113.3\n", "203.0.113.1 203.0.113.2 203.0.113.3"),
        (
            '"seen","why","dst_ip"\n"2024-01-01","a, b","203.0.113.9"\n2024-01-02,c,203.0.113.8\n',
            "203.0.113.9 203.0.113.8",
        ),
        ("1,http://a.com/x,https://feed.org/1\n2,http://b.com/y,https://feed.org/2\n", "a.com b.com"),
        ("reference;value\nhttps://feed.org/1;a.com\n", "a.com"),
        (gzip.compress("\ufeffa.com\r\nb.com\r\n".encode()), "a.com b.com"),
    ],
    ids=range(11),
)
def test_feeds_as_they_come(listed, text, indicators):
    listings, rules = loaded(listed(text))
    assert {each.indicator for each in listings} == set(indicators.split())
    assert not rules.unusable


def test_lines_that_cannot_be_used_are_named_and_all_counted(listed):
    faults = {
        "0.0.0.0/0": "every address", "::/0": "every address", "co.uk": "public suffix", "*.com": "public suffix",
        "192.168.0.0/16": "own traffic", "32.0.0.0/3": "wider", "1.2.3.4/33": "not a network",
        "1.2.3.256": "not a valid address", "1.2.3.4-1.2.3.9": "range", "what?": "not an address",
    }  # fmt: skip
    _, rules = loaded(listed("\n".join(["evil.com", *faults, *["ab" * 16] * 500])))
    for line, (each, reason) in enumerate(zip(rules.unusable, faults.values(), strict=False), 2):
        assert each.line == line
        assert reason in each.reason
    assert len(rules.unusable) == 21
    assert str(rules) == "1 indicator loaded; 510 cannot be used"


def test_asking_for_a_listed_neighbour_is_no_contact(listed):
    [indicators] = loaded(listed("10.0.0.66\n"))[1].sets
    flows = pl.DataFrame({"dst_ip": pl.Series([address_number("10.0.0.66")] * 2, dtype=pl.UInt128), "proto": [ARP, 6]})
    assert indicators.hits("flows", conform(flows, FLOWS))["proto"].to_list() == [6]


def test_what_an_entry_covers(listed):
    [indicators] = loaded(listed("example.com\n198.51.100.128/25\n198.18.0.0/15\n2001:db8:1::/48\n"))[1].sets
    names = ["example.com", "a.b.example.com", "badexample.com", "example.com.au", None]
    assert indicators.hits("dns", conform(pl.DataFrame({"query": names}), DNS))["query"].to_list() == names[:2]
    texts = ["198.51.100.128", "198.19.255.255", "2001:db8:1::5", "198.51.100.127", "198.20.0.0", "2001:db8:2::5"]
    addresses = pl.Series("dst_ip", list(map(address_number, texts)), pl.UInt128)
    assert indicators.hits("flows", conform(addresses.to_frame(), FLOWS))["dst_ip"].equals(addresses[:3])


def test_the_inside_host_is_blamed_and_knocks_are_one_lead(listed, capture):
    knocks = [Conversation(f"198.51.100.{host}", "10.0.0.9").up(host, "S") for host in range(1, 60)]
    path = capture([*knocks, *Conversation("10.0.0.7", "203.0.113.9").exchange(70)])
    rules = listed("network,malware\n203.0.113.9,Emotet\n198.51.100.0/24,scanners\n")
    incident, lead = redshank.analyze(path, rules=rules, only="rules", leads=True)
    assert (incident.sources, incident.kinds, incident.is_lead) == (("10.0.0.7",), ("signature",), False)
    assert "203.0.113.9 is listed in feed.txt, line 2 (Emotet)" in incident.evidence[0].summary
    assert lead.is_lead
    assert lead.evidence[0].source_count == 59


def test_neither_proxy_nor_resolver_is_blamed(listed, capture):
    name, proxy, resolver = "www.evil.com", "10.0.0.8", "10.0.0.53"
    packets = [
        *Conversation("10.0.0.7", proxy, server_port=3128).exchange(1, http_request(name)),
        *Conversation(proxy, resolver, 50001, 53, UDP).exchange(2, dns_query(name), dns_reply(name)),
        *Conversation(resolver, "192.0.2.1", 50002, 53, UDP).exchange(3, dns_query(name), dns_reply(name)),
        *Conversation(proxy, "203.0.113.9").exchange(4, http_request(name)),
    ]
    [incident] = redshank.analyze(capture(packets), rules=listed("evil.com\n"))
    assert incident.sources == ("10.0.0.7",)
    assert name in incident.targets
