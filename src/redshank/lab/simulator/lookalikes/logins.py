"""Like password guessing and lateral movement: many logins, or logins to many hosts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..office import HOUR, Office
from ..services import logins
from ..simulation import Scene, harmless
from ..table import unfold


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


def login_monitor(office: Office, period: float = 300) -> Scene:
    """The monitor logs in to each server by SSH all day, runs one check and leaves."""
    server, start = office.timer(office.servers, period, jitter=0.01)
    report = 400 + 4 * office.rng.integers(4, size=len(start))
    checks = office.ssh(
        office.monitor, server, start=start, exchanges=9, request_bytes=330, response_bytes=report, pause=0.03
    )
    return harmless(checks)


def typos(office: Office, service: str = "ssh", occasions: int = 3) -> Scene:
    """Now and then someone gets a password wrong up to four times, and then right."""
    wrong = office.rng.integers(1, 5, occasions)
    occasion, attempt = unfold(wrong + 1)
    start = office.moments(occasions)[occasion] + 12 * attempt + office.rng.uniform(0, 5, len(attempt))
    works = attempt == wrong[occasion]
    return harmless(logins(office.rng, service, office.someone(), office.file_server, works, start=start))


def configuration_runs(office: Office, service: str = "ssh", period: float = 2 * HOUR) -> Scene:
    """On a schedule, the manager logs in to every workstation, five at a time, and runs the same tasks on each."""
    runs, hosts = office.timer(office.manager, period)[1], len(office.workstations)
    start = runs[:, None] + 8 * (np.arange(hosts) // 5) + office.rng.uniform(0, 0.3, hosts)
    works = np.full(start.shape, True)
    tasks: dict[str, ArrayLike] = {"exchanges": 14, "request_bytes": 2700, "response_bytes": 500, "pause": 0.5}
    return harmless(logins(office.rng, service, office.manager, office.workstations, works, start=start, **tasks))


def help_desk(office: Office, calls_per_day: float = 0.5) -> Scene:
    """The administrator opens the desktop of whoever calls for help, and so keeps meeting new hosts."""
    others = office.workstations[:-1]
    calls = math.ceil(calls_per_day * len(others) * math.ceil(office.seconds / (24 * HOUR)))
    caller, works = office.rng.choice(others, calls), np.full(calls, True)
    return harmless(logins(office.rng, "rdp", office.administrator, caller, works, start=office.moments(calls)))
