"""Inputs that go on: a pipe, an interface, NetFlow on UDP, and logs that grow. Each is a `Feed`.

    pipe.PipeFeed(reading, stop)
    interface.feed.InterfaceFeed(name, capture_filter, reading, stop)
    listening.feed.NetflowFeed("HOST:PORT", reading, stop)
    following.feed.FollowFeed(path, reading, stop, position=None)

Making a feed opens its socket, or fails with a one-line error; root may be given up after that (`privileges`).
Feeds use the decoder, meter and readers that files use, and keep their accounts in the same ledger.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

from redshank.schema.tables import Batch

BEAT_SECONDS = 0.5
Position: TypeAlias = dict[str, Any]  # fit for JSON, but for values that are frames


class Counts(NamedTuple):
    """Since the feed was made."""

    packets: int = 0  # or datagrams
    records: int = 0  # of NetFlow, or lines of logs
    dropped: int = 0  # packets or datagrams for which the kernel had no room
    trouble: str = ""  # what is wrong at present, such as a link that is down


class Feed(Protocol):
    """Call `interim` and `position` between batches, on the thread that takes them, and `counts` from anywhere."""

    name: str

    def batches(self) -> Iterator[Batch]:
        """Until the input ends or `stop` is set. An empty batch comes about twice a second if nothing else does."""

    def interim(self) -> Batch:
        """What has been read but is in no batch yet, such as open flows, as ordinary tables. It changes nothing.

        Once `batches` has ended this is empty, except for a feed with a position: that holds its rows for next time.
        """

    def position(self) -> Position | None:
        """From where a new feed gives exactly the rows after the last batch. None if the input cannot be read again."""

    def counts(self) -> Counts: ...
