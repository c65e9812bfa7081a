import random
import string

import polars as pl

from redshank.pipeline.run import Run
from redshank.schema.addresses import address_text
from redshank.schema.settings import Settings
from redshank.schema.tables import PACKETS
from tests.support.conversations import Conversation
from tests.support.headers import ICMP, UDP, arp, ethernet, icmp, ip


def packets_of(path):
    batches = Run([path], Settings()).batches(packets=True)
    return pl.concat(batch["packets"] for batch in batches if "packets" in batch)


def plain_mix(payload):
    texts = "\0", "", " \t\r\n", string.digits, string.ascii_lowercase, string.ascii_uppercase, string.punctuation
    kinds = [next((n for n, text in enumerate(texts) if chr(byte) in text), 1 if byte < 128 else 7) for byte in payload]
    return [kinds.count(kind) for kind in range(8)]


def test_the_view_of_a_payload_agrees_with_plain_counting(capture):
    rng = random.Random(1)
    payloads = [bytes(1400), b"x", *(rng.randbytes(rng.randrange(1, 600)) for _ in range(50))]
    talk = Conversation(proto=UDP)
    rows = packets_of(capture([talk.up(time, payload=each) for time, each in enumerate(payloads)]))
    assert rows.schema == PACKETS
    assert rows.select("payload_bytes", "head", "mix", "variety").rows() == [
        (len(each), list(each[:16].ljust(16, b"\0")), plain_mix(each[:255]), len(set(each[:255]))) for each in payloads
    ]


def test_the_handshake_says_who_the_client_is_whatever_the_ports(capture):
    talk = Conversation(client="2001:db8::1", server="2001:db8::2", client_port=53, server_port=40000)
    turns = [("up", b"one"), ("up", b"two"), ("down", b"three"), ("up", b"four")]
    rows = packets_of(capture([*talk.dialogue(turns), talk.up(0.5, "PA", b"one", 1), (1, arp("10.0.0.1", "10.0.0.2"))]))
    assert {(address_text(ip), port) for ip, port in rows["src_ip", "dst_port"].rows()} == {("2001:db8::1", 40000)}
    assert rows["is_reply", "ordinal", "part", "is_repeat"].rows() == [
        (False, 0, 0, False),
        (False, 1, 1, False),
        (True, 0, 0, False),
        (False, 2, 0, False),
        (False, 3, 0, True),
    ]


def test_answers_to_nothing_are_still_replies(capture):
    unreachable = ethernet(ip("10.0.0.2", "10.0.0.1", ICMP, icmp(3, 3, bytes(28))))
    reflected = Conversation(proto=UDP, server_port=53).down(1, payload=b"answer")
    rows = packets_of(capture([(0, unreachable), reflected, Conversation().down(2, "PA", b"mid-stream", 77)]))
    assert rows["is_reply"].all()
    assert set(map(address_text, rows["src_ip"])) == {"10.0.0.1"}
    assert rows["ordinal"][-1] == 1


def test_a_snap_length_shortens_the_view_and_not_the_size(capture):
    packets = Conversation().dialogue([("up", b"a" * 100), ("down", b"B" * 100)])
    cut, bare = (packets_of(capture(packets, snaplen=snaplen)) for snaplen in (60, 54))
    assert cut["payload_bytes"].to_list() == bare["payload_bytes"].to_list() == [100, 100]
    assert cut["head"][0].to_list() == list(b"aaaaaa".ljust(16, b"\0"))
    assert cut["mix"].arr.sum().to_list() == [6, 6]
    assert bare["variety"].is_null().all()


def test_the_table_comes_only_when_asked_for_and_changes_no_flow(capture):
    path = capture(Conversation().exchange())
    plain, asked = (list(Run([path], Settings()).batches(packets=each)) for each in (False, True))
    assert [list(batch) for batch in plain] == [["flows"]]
    assert [list(batch) for batch in asked] == [["packets"], ["flows"]]
    assert plain[0]["flows"].equals(asked[1]["flows"])
