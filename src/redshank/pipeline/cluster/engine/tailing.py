"""Reads the stream from a given message on. The broker keeps no position for us: that is in our checkpoint."""

import asyncio
import logging
from contextlib import suppress
from threading import Event
from typing import NamedTuple

from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.connection import BROKER_ERRORS, BrokerAwayError, connect, ensure_stream
from redshank.pipeline.cluster.broker.subjects import STREAM, data_subject
from redshank.schema.errors import RedshankError
from redshank.schema.protocols import SECOND
from redshank.sources.live import BEAT_SECONDS

TICK = data_subject("_tick")  # an empty message, for the broker's stamp on it. No sensor can have this name.
_log = logging.getLogger(__name__)
_BATCH, _RETRY_SECONDS, _FORGOTTEN_SECONDS = 32, 1, 60


class Delivery(NamedTuple):
    sequence: int
    time: int  # by the broker's clock, in microseconds
    subject: str
    data: bytes


class Tail:
    def __init__(self, access: Access, after: int, stamped: int, stop: Event) -> None:
        """After the message with this number and time. A broker that is away is waited for, and one that refuses us
        is an error.
        """
        self._access, self._last, self._last_time, self._stop = access, after, stamped, stop
        self._runner, self._is_open, self.trouble = asyncio.Runner(), False, ""
        self._runner.get_loop()
        asyncio.set_event_loop(None)  # it is run on the reader's thread
        try:
            self._runner.run(self._open())
        except BrokerAwayError as error:
            self.trouble = str(error)

    def fetch(self, wants_tick: bool) -> list[Delivery]:
        """Waits half a second at most, or a little longer while the broker is away."""
        try:
            if not self._is_open:
                self._runner.run(self._open())
            deliveries, self.trouble = self._runner.run(self._fetch(wants_tick)), ""
        except (RedshankError, *BROKER_ERRORS) as error:
            is_ours = isinstance(error, RedshankError)
            self.trouble = str(error) if is_ours else f"the broker at {self._access.url} does not answer"
            self._hang_up()
            self._stop.wait(_RETRY_SECONDS)
            return []
        return self._unread(deliveries) if deliveries else []

    def _unread(self, deliveries: list[Delivery]) -> list[Delivery]:
        """Each connection begins with our last message again, whose time shows whether the stream is still the same."""
        if deliveries[0].sequence == self._last and deliveries[0].time != self._last_time:
            self._start_over()
            self._hang_up()
            return []
        unread = [each for each in deliveries if each.sequence > self._last]
        self._last, self._last_time = deliveries[-1].sequence, deliveries[-1].time
        return unread

    def _start_over(self) -> None:
        _log.warning("Warning: the broker's stream is a new one, so it is read from its start")
        self._last = 0

    def close(self) -> None:
        self._hang_up()
        self._runner.close()

    def _hang_up(self) -> None:
        if self._is_open:
            self._is_open = False
            with suppress(*BROKER_ERRORS):
                self._runner.run(asyncio.wait_for(self._client.close(), _RETRY_SECONDS))

    async def _open(self) -> None:
        from nats.js import api  # `connection` has said what to install

        self._client = await connect(self._access)
        self._is_open = True
        try:
            self._jetstream = await ensure_stream(self._client)
            if (await self._jetstream.stream_info(STREAM)).state.last_seq < self._last:
                self._start_over()
            consumer = await self._jetstream.add_consumer(
                STREAM,
                deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
                opt_start_seq=max(self._last, 1),
                ack_policy=api.AckPolicy.NONE,
                inactive_threshold=_FORGOTTEN_SECONDS,
                mem_storage=True,
            )
            self._consumer = await self._jetstream.pull_subscribe_bind(consumer.name, STREAM)
        except BROKER_ERRORS as error:
            self._is_open = False
            await self._client.close()
            raise BrokerAwayError(f"the broker at {self._access.url} does not give us its stream ({error!r})") from None
        self._delivered = 0

    async def _fetch(self, wants_tick: bool) -> list[Delivery]:
        try:
            messages = await self._consumer.fetch(_BATCH, BEAT_SECONDS)
        except TimeoutError:
            await self._consumer.consumer_info()  # raises if the broker has gone, or has forgotten us
            if wants_tick:
                await self._jetstream.publish(TICK)
            return []
        stamps = [each.metadata for each in messages]
        first, self._delivered = self._delivered + 1, self._delivered + len(messages)
        if [each.sequence.consumer for each in stamps] != list(range(first, self._delivered + 1)):
            raise BrokerAwayError("a message went astray, and is asked for again")
        return [
            Delivery(stamp.sequence.stream, round(stamp.timestamp.timestamp() * SECOND), each.subject, each.data)
            for stamp, each in zip(stamps, messages, strict=True)
        ]
