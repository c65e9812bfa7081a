import os
import socket
import subprocess
import sys

import pytest

from redshank import RedshankError
from redshank.schema.tables import join_batches
from redshank.sources.live.interface import ring
from redshank.sources.live.interface.feed import InterfaceFeed
from tests.support.feeds import new_reading, take_until
from tests.support.headers import arp, ethernet, udp
from tests.support.headers import ip as ip_packet

PAIR = ("link add near type veth peer name far", "link set near up", "link set far up")


def datagram(port, vlans=(), size=1):
    return ethernet(ip_packet("10.0.0.1", "10.0.0.2", 17, udp(40000, port, bytes(size)), ident=port), vlans=vlans)


def send(*frames):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        sender.bind(("far", 0))
        for frame in frames:
            sender.send(frame)


def rest_of(batches, stop):
    stop.set()
    return join_batches(list(batches))


@pytest.mark.parametrize(("capture_filter", "ports"), [(None, [1, 2, 3]), ("port 1 or 2", [1, 2]), ("vlan 7", [2])])
def test_filters_and_tags(ip, stop, capture_filter, ports):
    ip(*PAIR)
    feed = InterfaceFeed("near", capture_filter, new_reading(), stop)
    assert b"promiscuity 1" in subprocess.check_output(["ip", "-d", "link", "show", "near"])
    send(datagram(1), datagram(2, [7], size=1000), datagram(3, [8, 9]))
    flows = rest_of(feed.batches(), stop)["flows"]
    assert flows.select("dst_port", "src_bytes").rows() == [(port, 1028 if port == 2 else 29) for port in ports]
    assert feed.counts() == (len(ports), 0, 0, "")


def test_a_tag_is_put_back(ip, stop):
    ip(*PAIR)
    feed = InterfaceFeed("near", None, new_reading(), stop)
    send(tagged := ethernet(arp("10.0.0.1", "10.0.0.2")[14:], 0x0806, vlans=[7]))
    assert next(feed._frames()).data.tobytes() == tagged


@pytest.mark.parametrize("name", ["lo", "any"])
def test_loopback_counts_once(ip, stop, name):
    ip("link set lo up")
    feed = InterfaceFeed(name, "udp dst port 9", new_reading(duplicate_seconds=0), stop)
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for port in (9, 10):
            sender.sendto(b"hello", ("127.0.0.1", port))
    assert rest_of(feed.batches(), stop)["flows"].select("dst_port", "src_packets", "src_bytes").rows() == [(9, 1, 33)]


def test_a_link_may_go_down_or_be_made_anew(ip, stop):
    ip(*PAIR)
    feed = InterfaceFeed("near", None, new_reading(), stop)
    batches = feed.batches()
    for port, harm, trouble, cure in [(1, "link set near down", "down", PAIR[1:]), (2, "link del near", "gone", PAIR)]:
        ip(harm)
        take_until(batches, lambda _, word=trouble: word in feed.counts().trouble)
        ip(*cure)
        take_until(batches, lambda _: not feed.counts().trouble)
        send(datagram(port))
    assert rest_of(batches, stop)["flows"]["dst_port"].to_list() == [1, 2]


def test_every_packet_is_read_or_counted_as_dropped(ip, stop, monkeypatch):
    ip(*PAIR)
    monkeypatch.setattr(ring, "_BLOCKS", 2)
    monkeypatch.setattr(ring, "_BLOCKS_AT_ONCE", 2)
    feed = InterfaceFeed("near", None, reading := new_reading(), stop)
    send(*[datagram(1, size=1400)] * 3000)
    flows, counts = rest_of(feed.batches(), stop)["flows"], feed.counts()
    assert 0 < counts.dropped == reading.ledger.losses.total() == 3000 - flows["src_packets"].sum()


@pytest.mark.parametrize(
    ("name", "capture_filter", "cause"),
    [("eth9", None, "no such interface; choose from .*lo"), ("lo", "port nine or", "filter 'port nine or' cannot")],
)
def test_mistakes_are_named(ip, stop, name, capture_filter, cause):
    with pytest.raises(RedshankError, match=cause):
        InterfaceFeed(name, capture_filter, new_reading(), stop)


SENSOR = """
import os, socket, sys, threading
from pathlib import Path
import polars as pl
from redshank import RedshankError
from redshank.schema.tables import join_batches
from redshank.sources.live.interface.feed import InterfaceFeed
from redshank.sources.live.privileges.dropping import give_up_root
from tests.support.feeds import new_reading

store, stop = Path(sys.argv[1]), threading.Event()
feed = InterfaceFeed("lo", "udp", new_reading(), stop)
print(give_up_root("nobody", [store]))
import mailbox, subprocess  # not loaded until now
socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", 9))
stop.set()
join_batches(list(feed.batches()))["flows"].write_parquet(store / "old" / "flows.parquet")
tasks = [path.read_text() for path in Path("/proc/self/task").glob("*/status")]
print(all("Uid:" + "\\t65534" * 4 in task and "Gid:" + "\\t65534" * 4 in task for task in tasks), os.getgroups())
print(subprocess.check_output(["grep", "-E", "CapEff|NoNewPrivs", "/proc/self/status"], text=True).split())
print(os.listdir(store.parent))
for attempt in (lambda: os.setuid(0), lambda: InterfaceFeed("lo", None, new_reading(), stop)):
    try:
        attempt()
    except (OSError, RedshankError) as error:
        print(error)
"""


def test_root_is_given_up_for_good_and_the_store_stays_within_reach(ip, tmp_path):
    ip("link set lo up")
    (tmp_path / "store/old").mkdir(0o700, parents=True)
    (tmp_path / "secret").touch()
    (tmp_path / "store/link").symlink_to(tmp_path / "secret")
    tmp_path.chmod(0o700)
    assert subprocess.check_output([sys.executable, "-c", SENSOR, tmp_path / "store"], text=True).splitlines() == [
        "nobody",
        "True [65534]",
        "['CapEff:', '0000000000000000', 'NoNewPrivs:', '1']",
        "['store']",
        "[Errno 1] Operation not permitted",
        "lo: capturing takes root, or the capability CAP_NET_RAW; try sudo",
    ]
    assert [(tmp_path / name).stat().st_uid for name in ("store/old/flows.parquet", "secret")] == [65534, 0]


def test_the_store_of_another_user_is_refused(ip, tmp_path):
    (tmp_path / "store").mkdir()
    os.chown(tmp_path / "store", 4242, 4242)
    ip("link set lo up")
    done = subprocess.run([sys.executable, "-c", SENSOR, tmp_path / "store"], capture_output=True, text=True)
    assert "belongs to 4242; name that user, or chown it to nobody" in done.stderr
