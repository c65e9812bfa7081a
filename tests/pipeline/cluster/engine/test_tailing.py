from contextlib import closing
from threading import Event

from redshank.pipeline.cluster.broker.access import find_access
from tests.pipeline.cluster.engine.test_shares import publish
from tests.support.clusters import until


def test_a_stream_is_read_on_and_a_new_one_from_its_start_however_long_it_has_grown(broker):
    from redshank.pipeline.cluster.engine.tailing import Tail

    def read(after, stamped):
        found = []
        with closing(Tail(find_access(broker.url, None), after, stamped, Event())) as tail:
            until(lambda: found.extend(tail.fetch(False)) or (found and found[-1].data == b"c"), 10)
        return found

    publish(broker, [b"a", b"b", b"c"])
    whole = read(0, 0)
    assert [each.data for each in whole] == [b"a", b"b", b"c"]
    assert read(2, whole[1].time) == whole[2:]
    assert read(2, whole[0].time - 1) == read(9, whole[0].time - 1) == whole
