from datetime import timedelta

import polars as pl

from redshank.pipeline.cluster.broker.wire import Heartbeat, Kind, Message, Stamp
from redshank.pipeline.cluster.engine import merging
from redshank.pipeline.cluster.engine.merging import Merger
from redshank.pipeline.cluster.engine.reporting import report_on_sensors
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.ledger import Ledger
from redshank.schema.protocols import SECOND
from redshank.schema.tables import DNS, conform
from tests.support.random_flows import NOON, flow_table

START, GRACE = round(NOON.timestamp() * SECOND), 10


class Stream:
    """Plays the broker, whose clock goes on by a second with each message. Times are in seconds after noon."""

    def __init__(self, *sensors):
        self.merger, self.now, self.numbers, self.out = Merger(GRACE), 0, {}, []
        for _ in range(GRACE + 1):
            self.tick()
        for sensor in sensors:
            self.send(sensor, 0)

    def tick(self):
        self.now += 1
        self.out.append(self.merger.tick(START + self.now * SECOND))

    def send(self, sensor, watermark, *flows, kind=Kind.ROWS, batch=None, heartbeat=None, again=False):
        self.now += 1
        self.numbers[sensor] = self.numbers.get(sensor, 0) + (kind in (Kind.ROWS, Kind.ENDED) and not again)
        stamp = Stamp(1, self.numbers[sensor], START + watermark * SECOND)
        message = Message(kind, stamp, batch or ({"flows": flow_table(*flows)} if flows else {}), heartbeat)
        self.out.append(self.merger.add(sensor, message, START + self.now * SECOND))

    def column(self, name, table="flows"):
        return [value for batch in self.out if table in batch for value in batch[table][name]]

    def report(self):
        report_on_sensors(self.merger.state(), GRACE, troubles := Troubles(), ledger := Ledger())
        return [*troubles, *ledger.notes]


def at(*seconds):
    return [{"at": each, "src_port": each} for each in seconds]


def test_rows_wait_for_the_slowest_sensor_and_come_in_order_of_time_whoever_spoke_first():
    for first, second in ("ab", "ba"):
        stream, rows = Stream("a", "b"), {"a": at(30, 10, 50), "b": at(20, 40)}
        stream.send(first, 45, *rows[first])
        assert stream.column("src_port") == []
        stream.send(second, 45, *rows[second])
        assert stream.column("src_port") == [10, 20, 30, 40]
        assert stream.merger.interim()["flows"]["src_port"].to_list() == [50]


def test_a_silent_sensor_is_reported_holds_nobody_up_and_has_its_late_rows_used():
    stream = Stream("a", "b")
    for second in range(1, GRACE + 2):
        stream.send("a", 100 + second, *at(second))
    assert len(stream.column("src_port")) == GRACE + 1
    assert stream.report() == ["cannot hear from sensor b: it has fallen silent"]
    stream.send("b", 100, {"at": 1, "src_port": 99}, *at(2))
    assert stream.column("src_port")[GRACE + 1 :] == [99]  # the other was seen by both
    assert stream.report() == ["sensor b: 2 rows came late, and were used all the same"]


def test_the_time_for_which_the_broker_was_away_is_nobodys_silence():
    stream = Stream("a", "b")
    stream.now += 3600
    stream.send("a", 100, *at(1))
    assert stream.column("src_port") == stream.report() == []


def test_a_flow_seen_twice_counts_once_in_its_fuller_view_and_a_real_repeat_counts_twice():
    stream = Stream("a", "b")
    query = conform(flow_table({"at": 5}, {"at": 6}).with_columns(time="start", query=pl.lit("example.com")), DNS)
    stream.send("a", 0, batch={"dns": query})
    stream.send("b", 0, batch={"dns": query.with_columns(pl.col("time") + timedelta(milliseconds=3))})
    stream.send("a", 99, {"at": 1, "src_packets": 3}, {"at": 60, "src_packets": 1})
    stream.send("b", 99, {"at": 1.2, "src_packets": 4}, {"at": 30, "src_packets": 2})
    assert stream.column("src_packets") == [4, 2, 1]
    assert len(stream.column("query", "dns")) == 2


def test_a_message_sent_again_is_passed_over_and_a_gap_is_reported():
    stream = Stream("a")
    stream.send("a", 9, *at(1))
    stream.send("a", 9, *at(1), again=True)
    stream.numbers["a"] += 2
    stream.send("a", 9, *at(2))
    assert stream.column("src_port") == [1, 2]
    assert stream.report() == ["sensor a: 2 messages never came"]


def test_a_wrong_clock_is_corrected_and_mere_delay_is_not():
    stream = Stream("fast", "delayed")
    for sensor, errors in (("fast", (299.5, 300)), ("delayed", (-20, -0.1))):
        for error in errors:
            sent_at = START + round((stream.now + 1 + error) * SECOND)
            stream.send(sensor, 0, kind=Kind.HEARTBEAT, heartbeat=Heartbeat(is_live=True, sent_at=sent_at))
    stream.send("fast", 350, {"at": 305}, {"at": 307, "src_port": 7})
    stream.send("delayed", 50, {"at": 5})
    assert stream.column("start") == [NOON + timedelta(seconds=each) for each in (5, 7)]
    assert stream.report() == ["sensor fast: its clock is 5 min ahead of the broker's, and its times are corrected"]


def test_open_flows_are_seen_until_they_are_sent_for_good():
    stream = Stream("a")
    stream.send("a", 0, *at(1, 2), kind=Kind.INTERIM)
    stream.send("a", 0, {"at": 1, "src_port": 1, "lasts": 9})
    assert stream.merger.interim()["flows"]["src_port"].to_list() == [2, 1]
    stream.send("a", 0, kind=Kind.ENDED)
    assert (stream.column("src_port"), stream.merger.interim()) == ([1], {})


def test_past_the_ceiling_the_oldest_rows_stop_waiting(monkeypatch):
    monkeypatch.setattr(merging, "MOST_HELD", 3)
    stream = Stream("a", "b")
    stream.send("a", 99, *at(5, 4, 3, 2, 1))
    assert (stream.column("src_port"), stream.merger.held_rows) == ([1, 2], 3)


def test_a_merger_restored_at_any_point_goes_on_alike():
    script = [("a", 15, at(10, 20)), ("b", 12, at(10, 13)), ("b", 25, at(20, 21)), ("a", 40, at(13, 30)), ("b", 40, [])]
    for cut in range(len(script)):
        stream = Stream("a", "b")
        for step, (sensor, watermark, flows) in enumerate(script):
            if step == cut:
                state, stream.merger = stream.merger.state(), Merger(GRACE)
                stream.merger.restore(state)
            stream.send(sensor, watermark, *flows)
        assert stream.column("src_port") == [10, 13, 20, 21, 30]
