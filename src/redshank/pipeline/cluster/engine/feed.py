"""The broker's stream as a feed."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

from redshank.detect.sharing import Share
from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.configuration import ENGINE
from redshank.pipeline.cluster.broker.subjects import sensor_of
from redshank.pipeline.cluster.broker.wire import BadMessageError, Heartbeat, Kind, Message, decode
from redshank.pipeline.cluster.engine.merging import Merger
from redshank.pipeline.cluster.engine.tailing import TICK, Delivery, Tail
from redshank.pipeline.run import Bins
from redshank.pipeline.watching.live_run import LiveRun, Source
from redshank.schema.errors import UsageError
from redshank.schema.ledger import Account
from redshank.schema.settings import Settings
from redshank.schema.tables import FLOW_DETAILS, FLOWS, Batch, conform
from redshank.schema.wording import printable
from redshank.sources.live import Counts, Position
from redshank.sources.reading import Reading

_log = logging.getLogger(__name__)
_MOST_REASONS = 20
_NEEDED, _INCOMPLETE = ("start", "src_ip", "dst_ip", "proto"), "flows had no start, address or protocol"


class BrokerFeed:
    def __init__(self, access: Access, reading: Reading, stop: Event, position: Position | None = None) -> None:
        self.name, self._reading, self._stop = access.url, reading, stop
        self.merger = Merger(reading.settings.watch.grace_seconds)
        self.heartbeats: dict[str, tuple[Heartbeat, int]] = {}  # each sensor's last, with the broker's stamp
        self._sequence = self._rows = 0
        if position:
            self.merger.restore(position)
            self._sequence = position["sequence"]
        self._account = Account(self.name, "broker", "messages")
        reading.ledger.accounts.append(self._account)
        self._tail = Tail(access, self._sequence, self.merger.time, stop)

    def batches(self) -> Iterator[Batch]:
        while not self._stop.is_set():
            for delivery in self._tail.fetch(self.merger.is_waiting):
                if batch := self._take(delivery):
                    yield batch
            yield {}
        self._tail.close()

    def interim(self) -> Batch:
        return self.merger.interim()

    def position(self) -> Position:
        return self.merger.state() | {"sequence": self._sequence}

    def counts(self) -> Counts:
        return Counts(records=self._rows, trouble=self._tail.trouble)

    def _take(self, delivery: Delivery) -> Batch:
        if self._sequence and (expired := delivery.sequence - self._sequence - 1) > 0:
            self._reading.ledger.losses["messages had left the broker before they were read"] += expired
        self._sequence = delivery.sequence
        if delivery.subject == TICK:
            return self.merger.tick(delivery.time)
        sensor = sensor_of(delivery.subject)
        self._account.read += 1
        try:
            message = self._conformed(sensor, decode(delivery.data))
            batch = self.merger.add(sensor, message, delivery.time)
        except BadMessageError as error:
            self._set_aside(sensor, delivery.sequence, error)
            return self.merger.tick(delivery.time)
        if message.heartbeat:
            self.heartbeats[sensor] = message.heartbeat, delivery.time
        self._rows += sum(map(len, message.batch.values())) * (message.kind is Kind.ROWS)
        self._account.remarks["sent again, and passed over"] = self.merger.counts["resent"]
        self._account.remarks = +self._account.remarks
        return batch

    def _conformed(self, sensor: str, message: Message) -> Message:
        if (flows := message.batch.get("flows")) is None:
            return message
        columns = {**FLOWS, **FLOW_DETAILS} if self._reading.details else FLOWS
        if flows.width < len(columns):
            self._account.warn(f"sensor {sensor} sends no details of flows, which the model or the rules need")
        whole = flows.drop_nulls(_NEEDED) if any(flows[name].has_nulls() for name in _NEEDED) else flows
        if len(whole) < len(flows):
            self._reading.ledger.losses[_INCOMPLETE] += len(flows) - len(whole)
        return replace(message, batch={"flows": conform(whole, columns)})

    def _set_aside(self, sensor: str, sequence: int, error: BadMessageError) -> None:
        """It stays in the stream, where it can be looked at by its number."""
        skipped, reason = self._account.skipped, printable(f"from {sensor}, set aside: {error}")[:200]
        if reason not in skipped and len(skipped) >= _MOST_REASONS:
            reason = "set aside for other reasons"
        if reason not in skipped:
            _log.warning("Warning: message %s %s", f"{sequence:,}", reason)
        skipped[reason] += 1


class BrokerRun(LiveRun):
    feed: BrokerFeed

    def __init__(self, access: Access, share: Share, settings: Settings) -> None:
        if access.name not in (None, ENGINE):
            raise UsageError(f"this credential is for the sensor {access.name!r}: an engine needs {ENGINE}.pem")
        if share.number > 1:  # so all engines can have the same file of settings
            settings = replace(settings, output=(), blocking=Settings().blocking)
        super().__init__(Source("broker", "the broker's sensors"), settings)
        self.access, self.share = access, share

    def batches(self, details: bool = False, packets: bool = False, bins: Bins = None) -> Iterator[Batch]:
        if packets or bins:
            raise UsageError("sensors send no packets, which this detector or model needs: use `redshank watch`")
        return super().batches(details)

    def count_waiting(self, interim: Batch) -> None:
        """At the end, the summary covers all that was judged."""
        if "flows" in interim:
            self._count(interim["flows"])

    def open(self, position: Position | None = None) -> None:
        self.feed = BrokerFeed(self.access, self.wanted, self.stop, position)
