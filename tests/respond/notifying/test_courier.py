from dataclasses import replace
from datetime import timedelta

import pytest

from redshank.respond.notifying import courier as module
from redshank.respond.notifying.channel import DeliveryError
from redshank.respond.notifying.courier import Courier, pause_after
from redshank.schema.settings import OutputSettings
from redshank.store import StoreError, outbox, tables
from redshank.store.publishing import publish
from redshank.store.verdicts import give_verdict, undo_verdict
from tests.support.evidence import evidence
from tests.support.incidents import incident


def scan(number, severity="low", **changes):
    return incident(evidence(source=f"10.0.1.{number}"), id=f"{number:012x}", severity=severity, **changes)


class Post:
    """An outbox, and an output that keeps a list of each message's incidents."""

    name, is_rate_limited, settings = "it", True, OutputSettings(burst=3, per_hour=6)

    def __init__(self, store):
        self.store, self.messages, self.refused, self.tries = store, [], set(), 0
        self.restart()

    def restart(self):
        outbox.open_outbox(self.store, "here")
        self.courier = Courier(self.store, "here", self)

    def send(self, incidents):
        self.tries += 1
        if self.refused & {int(each.id, 16) for each in incidents}:
            raise DeliveryError("no")
        self.messages.append([(int(each.id, 16), each.severity) for each in incidents])

    def queue(self, *incidents):
        if incidents:
            publish(self.store, "here", incidents)
        while outbox.queue_news(self.store, "here", lambda _: ["it"]):
            pass

    def after(self, *incidents, **options):
        self.queue(*incidents)
        self.courier.deliver(**options)
        messages, self.messages = self.messages, []
        return messages


@pytest.fixture
def post(store):
    return Post(store)


def test_news_goes_once_and_again_only_when_it_is_worse(post):
    assert post.after(scan(1, "medium"), scan(2, is_lead=True)) == [[(1, "medium")]]
    assert post.after(scan(1, "medium", title="longer")) == []
    assert post.after(scan(1, "low")) == []
    assert post.after(replace(scan(1, "medium"), id="00000000000a")) == []  # it merged into this one
    assert post.after(replace(scan(1, "high"), id="00000000000a")) == [[(10, "high")]]


def test_a_crash_before_queuing_or_sending_loses_nothing(post):
    publish(post.store, "elsewhere", [scan(9)])
    post.queue(scan(1))
    publish(post.store, "here", [scan(1, "high"), scan(2)])
    post.restart()
    assert post.after() == [[(1, "high")], [(2, "low")]]
    post.restart()
    assert post.after() == []


def test_what_came_before_any_output_is_no_news(post):
    outbox.close_outbox(post.store, "here")
    publish(post.store, "here", [scan(1)])
    post.restart()
    assert post.after(scan(1), scan(2)) == [[(2, "low")]]


def test_a_benign_verdict_holds_back_even_what_is_queued(post):
    post.queue(scan(1))
    give_verdict(post.store, scan(1).id, "benign", "ana")
    assert post.after(scan(1, "high")) == []
    undo_verdict(post.store, scan(1).id, "ana")
    assert post.after() == [[(1, "high")]]


def test_an_excess_waits_and_goes_as_one_digest(post):
    scans = [scan(number) for number in range(12)]
    assert [len(each) for each in post.after(*scans[:4])] == [1, 1, 2]
    post.restart()
    assert post.after(*scans[:10]) == []
    assert post.courier.health()["waiting"] == 6
    with post.store.writing() as connection:
        for row in connection.execute(tables.outbox.select().where(tables.outbox.c.sent_at.is_not(None))).all():
            earlier = tables.outbox.update().values(sent_at=row.sent_at - timedelta(minutes=11))
            connection.execute(earlier.where(tables.outbox.c.id == row.id))
    assert [len(each) for each in post.after()] == [6]
    assert post.after(*scans) == []
    assert [len(each) for each in post.after(is_last_chance=True)] == [2]


def test_a_failure_is_retried_after_a_pause_and_holds_up_no_other(post, monkeypatch):
    assert [pause_after(each) for each in (1, 2, 3, 10**6)] == [2, 4, 8, 120]
    monkeypatch.setattr(module, "pause_after", lambda _: 1e6)
    post.refused = {1}
    for _ in range(3):
        with pytest.raises(DeliveryError):
            post.after(scan(1), scan(2))
    assert post.tries == 1
    post.restart()
    with pytest.raises(DeliveryError):
        post.after()
    assert post.messages == [[(2, "low")]]


def test_a_message_does_not_go_again_while_the_disk_is_full(post, monkeypatch):
    def full(*_):
        raise StoreError("store", "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(outbox, "mark_sent", full)
        for _ in range(3):
            with pytest.raises(StoreError):
                post.after(scan(1))
    assert post.after() == [[(1, "low")]]
