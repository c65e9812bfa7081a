"""Like password guessing and lateral movement: many logins, or logins to many hosts."""

import numpy as np

from ..office import HOUR, Office
from ..simulation import Scene, harmless


def administration(office: Office) -> Scene:
    """The administrator logs in to the same servers several times a day."""
    count = len(office.servers) * (1 + int(office.seconds / HOUR / 4))
    return harmless(
        office.ssh(
            office.administrator,
            np.resize(office.servers, count),
            start=office.moments(count),
            exchanges=office.rng.integers(20, 200, count),
            request_bytes=52,
            response_bytes=office.sizes(300, count, spread=0.7),
            pause=2,
        )
    )
