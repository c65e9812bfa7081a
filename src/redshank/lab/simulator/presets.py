"""Ready-made simulations."""

from collections.abc import Iterator

import numpy as np

from . import everyday, lookalikes, routine, story
from .carrier import carrier_link
from .office import Office
from .simulation import Simulation
from .staff import DAY
from .workday import Workday


def office_day(seed: int = 1, hosts: int = 25, hours: float = 8.0, intrusion: bool = True) -> Simulation:
    """An office at work, with every look-alike. The harmless traffic is the same with or without the intrusion."""
    office = Office(seed, hosts, hours)
    scenes = [scene(office) for scene in (*everyday.SCENES, *lookalikes.SCENES)]
    return Simulation([*scenes, story.intrusion(office)] if intrusion else scenes)


def office_days(
    seed: int = 1, hosts: int = 25, days: int = 7, intrusion_day: int | None = None
) -> Iterator[Simulation]:
    """One unruly site, 24 hours at a time from 08:00 on a Monday, which is day 0.

    A day is the same however many are asked for, and its harmless traffic is the same with or without the intrusion.
    """
    for number in range(days):
        yield site_day(seed, hosts, number, intrusion=number == intrusion_day)


def site_day(seed: int, hosts: int, number: int, intrusion: bool = False) -> Simulation:
    """One of the `office_days`, without making those before it."""
    day = Workday(seed, hosts, number)
    scenes = [*routine.scenes(day), *([story.intrusion(day.stage("intrusion"))] if intrusion else [])]
    return Simulation(scene.delayed(number * DAY) for scene in scenes)


def backbone(seed: int = 1, flows: int = 100_000, packets: int = 800_000, seconds: float = 180) -> Simulation:
    """`flows` flows that start within `seconds`, with about `packets` packets in all (but at least five a flow)."""
    return Simulation([carrier_link(np.random.default_rng(seed), flows, packets, seconds)])
