"""Ready-made simulations."""

import numpy as np

from . import everyday, lookalikes, story
from .carrier import carrier_link
from .office import Office
from .simulation import Simulation


def office_day(seed: int = 1, hosts: int = 25, hours: float = 8.0, intrusion: bool = True) -> Simulation:
    """An office at work, with every look-alike. The harmless traffic is the same with or without the intrusion."""
    office = Office(seed, hosts, hours)
    scenes = [scene(office) for scene in (*everyday.SCENES, *lookalikes.SCENES)]
    return Simulation([*scenes, story.intrusion(office)] if intrusion else scenes)


def backbone(seed: int = 1, flows: int = 100_000, packets: int = 800_000, seconds: float = 180) -> Simulation:
    """`flows` flows that start within `seconds`, with about `packets` packets in all (but at least five a flow)."""
    return Simulation([carrier_link(np.random.default_rng(seed), flows, packets, seconds)])
