from contextlib import closing

import pytest

from redshank.pipeline.cluster.broker.wire import Body, Kind
from redshank.pipeline.cluster.sensor.spool import Spool
from redshank.schema.errors import FileError


def bodies(count, size=968):
    return [Body(Kind.ROWS, bytes(size), rows=10)] * count


def drained(spool):
    stamps = []
    while letter := spool.peek()[1]:
        stamps.append(letter.stamp)
        spool.remove(letter.stamp.sequence)
    assert (spool.rows, spool.bytes) == (0, 0)
    return stamps


def test_numbers_and_state_go_on_after_a_restart_and_only_the_last_message_promises_more(tmp_path):
    with closing(Spool(tmp_path, 10**6)) as spool:
        spool.add(bodies(2), 50, place={"line": 3})
        spool.remove(1)
        epoch = spool.last.epoch
        with pytest.raises(FileError, match="another sensor uses this spool"):
            Spool(tmp_path, 10**6)
    with closing(Spool(tmp_path, 10**6)) as spool:
        assert (spool.recall("place"), spool.rows) == ({"line": 3}, 10)
        spool.add(bodies(2), 70)
        assert [tuple(vars(each).values()) for each in drained(spool)] == [
            (epoch, 2, 50),
            (epoch, 3, 50),
            (epoch, 4, 70),
        ]


def test_past_the_limit_the_oldest_go_and_are_counted(tmp_path):
    with closing(Spool(tmp_path, 3500)) as spool:
        for _ in range(10):
            spool.add(bodies(1), 0)
        assert (spool.lost_rows, spool.bytes) == (70, 3000)
        assert [each.sequence for each in drained(spool)] == [8, 9, 10]


def test_a_full_disk_is_a_lower_limit(tmp_path):
    with closing(Spool(tmp_path, 10**9)) as spool:
        spool._database.execute("pragma max_page_count = 30")
        for _ in range(40):
            spool.add(bodies(1, 10_000), 0)
        kept = [each.sequence for each in drained(spool)]
        assert 0 < len(kept) < 12 and kept == list(range(41 - len(kept), 41))
        assert spool.lost_rows == 10 * (40 - len(kept))


def test_a_damaged_spool_is_named(tmp_path):
    (tmp_path / "spool.db").write_bytes(b"x" * 5000)
    with pytest.raises(FileError, match="not a database"):
        Spool(tmp_path, 1)
