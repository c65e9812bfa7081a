"""Starts a watch on the broker."""

from dataclasses import replace
from functools import partial

from redshank.pipeline.cluster.engine.feed import BrokerRun
from redshank.pipeline.cluster.engine.service import Follower, Leader
from redshank.pipeline.watching.starting import WatchOptions, watch
from redshank.store import open_store


def run_engine(run: BrokerRun, store_location: str, team: str, options: WatchOptions) -> None:
    """Incidents have the team's name as their origin, on whichever machine its first share runs."""
    kind, name = (Leader, team) if run.share.number == 1 else (Follower, f"{team}, share {run.share.number}")
    options = replace(options, store=store_location, name=name, models_from=run.access)
    with open_store(store_location, run.settings.store) as store:
        watch(run, options, partial(kind, store, team))
