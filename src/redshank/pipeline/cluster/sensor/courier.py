"""Sends the spool's messages one by one, each once the broker has stored the one before, and listens for wishes."""

import asyncio
import logging
import time
from contextlib import suppress
from threading import Event, Thread
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.connection import BROKER_ERRORS, BrokerAwayError, RefusedError, connect
from redshank.pipeline.cluster.broker.subjects import control_subject, data_subject
from redshank.pipeline.cluster.broker.wire import Body, Stamp, pack_heartbeat
from redshank.pipeline.cluster.sensor.collector import Collector
from redshank.pipeline.cluster.sensor.spool import Spool
from redshank.schema.health import HEARTBEAT_SECONDS
from redshank.schema.wishes import Wish
from redshank.schema.wording import printable

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg

_log = logging.getLogger(__name__)
_TURN_SECONDS, _RETRY_SECONDS = 0.05, 1
_ACK_SECONDS, _SLOWEST = 5, 20_000  # the second in bytes a second
_WISH = TypeAdapter(Wish)


class Courier:
    """`thread` ends once `is_last` is set and the spool is empty, or with an `error`, which also sets `stop`."""

    def __init__(self, access: Access, name: str, spool: Spool, collector: Collector, stop: Event) -> None:
        self._access, self._name, self._spool, self._collector, self._stop = access, name, spool, collector, stop
        self.thread = Thread(target=self._run, name="courier", daemon=True)
        self.is_last, self.sent_bytes = False, 0
        self.error: Exception | None = None
        self._sent = Stamp(spool.last.epoch, 0, 0)
        self._told: dict[str, Body] = {}
        self._trouble, self._was_accepted = "", False

    def _run(self) -> None:
        try:
            asyncio.run(self._keep_trying())
        except Exception as error:
            self.error = error
            self._stop.set()

    async def _keep_trying(self) -> None:
        while True:
            try:
                client = await connect(self._access)
                self._was_accepted = True
                try:
                    return await self._serve(client)
                finally:
                    with suppress(*BROKER_ERRORS):
                        await asyncio.wait_for(client.close(), _RETRY_SECONDS)
            except (BrokerAwayError, RefusedError) as error:
                if isinstance(error, RefusedError) and not self._was_accepted:
                    raise
                self._report(str(error))
            except BROKER_ERRORS as error:
                # Through a sensor's account, a missing stream shows only as silence.
                has_no_stream = "no response from stream" in str(error) or not self.sent_bytes
                why = "stores nothing yet; has an engine set it up?" if has_no_stream else "stopped storing messages"
                self._report(f"the broker at {self._access.url} {why}")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _serve(self, client: "Client") -> None:
        await client.subscribe(control_subject(self._name), cb=self._hear)
        due, told = 0.0, None
        while True:
            is_last, (last, letter) = self.is_last, self._spool.peek()
            if not letter:
                self._sent = last
            if time.monotonic() >= due or told != self._collector.obedience.heeded or (is_last and not letter):
                due, told = time.monotonic() + HEARTBEAT_SECONDS, self._collector.obedience.heeded
                heartbeat = self._collector.heartbeat().model_copy(update={"is_running": bool(letter) or not is_last})
                await self._tell(client, pack_heartbeat(heartbeat))
                self._report("")
            if letter:
                await self._publish(client, letter.data, {"Nats-Msg-Id": letter.stamp.message_id})
                self._spool.remove(letter.stamp.sequence)
                self._sent = letter.stamp
            elif is_last:
                return
            elif not await self._tell_open_rows(client, last):
                await asyncio.sleep(_TURN_SECONDS)

    async def _tell_open_rows(self, client: "Client", last: Stamp) -> bool:
        """They must come after the rows that were spooled before them."""
        for table, body in self._collector.open_rows.copy().items():
            if body is not self._told.get(table) and self._spool.last.sequence == last.sequence:
                await self._tell(client, body)
                self._told[table] = body
                return True
        return False

    async def _tell(self, client: "Client", body: Body) -> None:
        await self._publish(client, body.stamped(self._sent), None)

    async def _publish(self, client: "Client", data: bytes, headers: dict[str, str] | None) -> None:
        seconds = _ACK_SECONDS + len(data) / _SLOWEST
        sending = asyncio.ensure_future(
            client.jetstream().publish(data_subject(self._name), data, seconds, None, headers)
        )
        while not (await asyncio.wait([sending], timeout=_RETRY_SECONDS))[0]:
            if not client.is_connected:
                sending.cancel()
                raise ConnectionResetError
        sending.result()
        self.sent_bytes += len(data)

    async def _hear(self, message: "Msg") -> None:
        with suppress(ValueError):
            self._collector.obedience.wanted = _WISH.validate_json(message.data)

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            _log.warning("%s", printable(f"Spooling: {trouble}") if trouble else "The broker is storing messages again")
        self._trouble = trouble
