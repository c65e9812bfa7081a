"""Starts a watch on the broker."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from redshank.detect.sharing import Share
from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.engine.feed import BrokerFeed
from redshank.pipeline.cluster.engine.service import Follower, Leader
from redshank.pipeline.run import Bins
from redshank.pipeline.watching.live_run import LiveRun, Source
from redshank.pipeline.watching.starting import WatchOptions, watch
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings
from redshank.schema.tables import Batch
from redshank.sources.live import Position
from redshank.store import open_store


class BrokerRun(LiveRun):
    def __init__(self, access: Access, share: Share, settings: Settings) -> None:
        if share.number > 1:  # so all engines can have the same file of settings
            settings = replace(settings, output=(), blocking=Settings().blocking)
        super().__init__(Source("broker", "the broker's sensors"), settings)
        self._access, self.share = access, share

    def batches(self, details: bool = False, packets: bool = False, bins: Bins = None) -> Iterator[Batch]:
        if packets or bins:
            raise UsageError(
                "sensors send no packets, which this detector or model needs: use `redshank watch`"
            )
        return super().batches(details)

    def open(self, position: Position | None = None) -> None:
        self.feed = BrokerFeed(self._access, self.wanted, self.stop, position)


def run_engine(run: BrokerRun, store_location: str, team: str, options: WatchOptions) -> None:
    """Incidents have the team's name as their origin, on whichever machine its first share runs."""
    kind, name = (Leader, team) if run.share.number == 1 else (Follower, f"{team}, share {run.share.number}")
    with open_store(store_location, run.settings.store) as store:
        watch(run, replace(options, store=store_location, name=name), partial(kind, store, team))
