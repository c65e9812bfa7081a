import pytest

import redshank
from tests.support.conversations import Conversation
from tests.support.flows import rows
from tests.support.headers import TCP, UDP
from tests.support.messages import client_hello, dns_query, dns_reply, http_request, sized


def queries(path):
    return redshank.read_dns(path).select("query", "type", "rcode", "answer", "asked").rows()


@pytest.mark.parametrize(
    ("proto", "port", "payload", "service", "name"),
    [
        (TCP, 902, b"SSH-2.0-OpenSSH_9.2\r\n", "ssh", None),
        (TCP, 22, http_request("Example.org:22"), "http", "example.org"),
        (TCP, 80, http_request("[2001:db8::1]:80"), "http", "[2001:db8::1]"),
        (TCP, 80, b"POST / HTTP/1.0\r\n\r\nHost: in.the.body\r\n", "http", None),
        (TCP, 80, http_request("a\x1b[2J\\\xff"), "http", r"a\x1b[2j\x5c\xff"),
        (TCP, 3128, b"CONNECT example.org:443 HTTP/1.0\r\n\r\n", "http", "example.org"),
        (TCP, 3128, http_request("proxy", "http://user:secret@example.org:81/a@b"), "http", "example.org"),
        (TCP, 80, http_request("example.org", "/a://b/"), "http", "example.org"),
        (TCP, 53, client_hello("example.org"), "tls", "example.org"),
        (TCP, 443, b"no protocol that we know", None, None),
        (UDP, 9953, dns_query("example.org"), "dns", None),
        (UDP, 53, b"no protocol that we know", None, None),
    ],
)
def test_the_service_is_told_by_content(capture, proto, port, payload, service, name):
    path = capture(Conversation(server_port=port, proto=proto).exchange(request=payload))
    assert rows(path, "service", "server_name") == [(service, name)]


@pytest.mark.parametrize(
    ("name", "service", "server_name"),
    [
        ("app/chrome-1250-tls-x25519-kyber.pcap", "tls", "lh3.google.com"),
        ("suricata_verify/tls-client-hello-frag-01/input.pcap", "tls", "www.google.com"),
        ("app/tls1.2.pcap", "tls", None),
        ("app/http-get.pcap", "http", "bro.org"),
        ("app/ssh-single-conn.pcap", "ssh", None),
        ("app/quic-chromium.pcap", "quic", "api.cirrus-ci.com"),
        ("app/quicv2-http3-443.pcap", "quic", None),
        ("app/dns-tcp-tkey.pcap", "dns", None),
        ("container/big-endian-usec.pcap", "smb", None),
    ],
)
def test_services_of_real_captures(data, name, service, server_name):
    assert rows(data / "formats" / name, "service", "server_name") == [(service, server_name)]


@pytest.mark.parametrize("segment", [536, 1200, 1460])
@pytest.mark.parametrize("sequence", [1, 2**32 - 1000])
def test_a_server_name_in_a_later_segment_is_found(capture, segment, sequence):
    talk, hello = Conversation(server_port=443), client_hello("example.org", padding=1700)
    starts = range(0, len(hello), segment)
    path = capture([talk.up(at / 10**4, "A", hello[at : at + segment], (sequence + at) % 2**32) for at in starts])
    assert rows(path, "server_name") == [("example.org",)]


def test_pipelined_queries_get_their_own_replies(capture):
    talk = Conversation(server_port=53, proto=UDP)
    path = capture(
        [
            talk.up(0.0, payload=dns_query("A.example", 1)),
            talk.up(0.1, payload=dns_query("a.example", 2, kind=28)),
            talk.up(0.2, payload=dns_query("lost.example", 3)),
            talk.up(0.3, payload=dns_query("none.example", 4, kind=16)),
            talk.down(0.4, payload=dns_reply("none.example", 4, kind=16, rcode=3)),
            talk.down(0.5, payload=dns_reply("a.example", 2, kind=28, answer="2001:db8::9")),
            talk.down(0.6, payload=dns_reply("A.example", 1, answer="192.0.2.9")),
            talk.down(0.7, payload=dns_reply("unasked.example", 5)),
        ]
    )
    assert queries(path) == [
        ("a.example", 1, 0, "192.0.2.9", True),
        ("a.example", 28, 0, "2001:db8::9", True),
        ("lost.example", 1, None, None, True),
        ("none.example", 16, 3, None, True),
        ("unasked.example", 1, 0, None, False),
    ]
    assert set(redshank.read_dns(path)["src_ip"]) == {talk.client}
    assert rows(path, "dns_query", "dns_type", "dns_rcode") == [("a.example", 1, 0)]


def test_several_queries_in_one_tcp_segment(capture):
    request = sized(dns_query("a.example", 1)) + sized(dns_query("b.example", 2))
    reply = sized(dns_reply("b.example", 2, rcode=3)) + sized(dns_reply("a.example", 1, answer="192.0.2.9"))
    path = capture(Conversation(server_port=53).exchange(0, request, reply))
    assert queries(path) == [("a.example", 1, 0, "192.0.2.9", True), ("b.example", 1, 3, None, True)]


def test_a_length_in_a_tcp_segment_of_its_own(capture):
    talk, query = Conversation(server_port=53), sized(dns_query("a.example"))
    path = capture([*talk.handshake(), talk.up(1, "PA", query[:2]), talk.up(2, "PA", query[2:])])
    assert queries(path) == [("a.example", 1, None, None, True)]


def test_replies_are_still_paired_after_a_wild_time_stamp(capture):
    packets = [Conversation().up(10**8, "S")]
    for second in range(200):
        talk = Conversation(client_port=40000 + second, server_port=53, proto=UDP)
        packets += talk.exchange(second, dns_query("a.example"), dns_reply("a.example"))
    assert queries(capture(packets))[-150:] == [("a.example", 1, 0, None, True)] * 150
