"""What is known of each sensor. Times are in microseconds."""

from dataclasses import dataclass, field

from redshank.pipeline.cluster.broker.wire import Heartbeat, Kind, Message
from redshank.schema.protocols import SECOND

MOST_SENSORS = 1000
_LEAST_OFFSET, _FEWEST_LAGS, _MOST_LAGS = SECOND, 2, 30
_MOST_EPOCHS = 4


@dataclass
class Member:
    """All of it is fit for JSON. `heard` and `moved` are by the merger's clock, which stands still with the broker."""

    heard: int
    moved: int  # when its watermark last did
    watermark: int = 0  # corrected by the offset
    has_ended: bool = False  # its input
    is_running: bool = True  # unless it has said goodbye
    numbers: dict[str, int] = field(default_factory=dict)  # the last that was taken, in each of its latest epochs
    lags: list[int] = field(default_factory=list)  # from its heartbeats' stamps to the broker's
    offset: int = 0  # added to all its times
    late_rows: int = 0  # that came after later rows had been let go
    missing_messages: int = 0

    def is_new(self, message: Message) -> bool:
        """False for a message that was sent again."""
        if message.kind not in (Kind.ROWS, Kind.ENDED):
            return True
        epoch, number = str(message.stamp.epoch), message.stamp.sequence
        last = self.numbers.get(epoch, number - 1)
        if number <= last:
            return False
        self.missing_messages += number - last - 1
        self.numbers = dict([*self.numbers.items(), (epoch, number)][-_MOST_EPOCHS:])
        return True

    def hear(self, message: Message, clock: int, broker_time: int) -> None:
        if message.heartbeat:
            self.is_running = message.heartbeat.is_running
            self._compare_clocks(message.heartbeat, broker_time)
        if message.kind in (Kind.ROWS, Kind.ENDED):
            self.has_ended = message.kind is Kind.ENDED
        if (watermark := message.stamp.watermark + self.offset) != self.watermark:
            self.watermark, self.moved = watermark, clock
        self.heard = clock

    def holds_back(self, clock: int, grace: int) -> bool:
        """One that is silent, paused or stuck is waited for only so long."""
        return not self.has_ended and clock - self.moved < grace

    def _compare_clocks(self, heartbeat: Heartbeat, broker_time: int) -> None:
        """Delay only ever adds to a lag, so the least of them is the clock's own. A file's times are left alone."""
        if not heartbeat.is_live:
            return
        self.lags = [*self.lags, broker_time - heartbeat.sent_at][-_MOST_LAGS:]
        offset = min(self.lags) if abs(min(self.lags)) >= _LEAST_OFFSET else 0
        if len(self.lags) >= _FEWEST_LAGS and abs(min(self.lags) - self.offset) >= _LEAST_OFFSET:
            self.offset = offset
