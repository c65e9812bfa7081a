"""What happens on each day at a site, and how often. Every rate is per person, so a larger site has more of it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from . import everyday, lookalikes, unruly
from .conversations import Outcome
from .office import Office
from .simulation import Scene, harmless
from .sites import WORDS
from .table import take
from .workday import Workday

_WORKING_HOURS = 8
_HOSTS_PER_RARE_PROGRAM = 25
_REPORTING_PERIODS = (60, 300, 300, 600, 900, 3600)

_DAILY: tuple[Callable[[Office], Scene], ...] = (
    *everyday.SCENES,
    *unruly.SCENES,
    lookalikes.dhcp,
    lookalikes.mdns,
    lookalikes.ssdp,
    lookalikes.ntp,
    lookalikes.update_checks,
    lookalikes.backup,
    lookalikes.nightly_backup,
    lookalikes.cdn_lookups,
    lookalikes.blocklist_lookups,
    lookalikes.login_monitor,
    lookalikes.uptime_monitor,
    lookalikes.connection_pool,
    lookalikes.long_polling,
)
# Times in one person's working day.
_OCCASIONAL: dict[str, tuple[Callable[[Office], Scene], float]] = {
    "heavy page": (lookalikes.heavy_page, 0.05),
    "dead server": (lookalikes.syn_retries, 0.04),
    "typos": (partial(lookalikes.typos, occasions=1), 0.04),
    "speed test": (lookalikes.speed_test, 0.01),
    "traceroute": (lookalikes.traceroute, 0.01),
    "passive FTP": (lookalikes.passive_ftp, 0.005),
    "BitTorrent": (lookalikes.bittorrent, 0.002),
}
# These pick their times without asking who is at work.
_WHILE_AT_WORK: dict[str, Callable[[Office], Scene]] = {
    "administration": lookalikes.administration,
    "help desk": partial(lookalikes.help_desk, calls_per_day=0.03),
    "cloud drive": lookalikes.cloud_drive,
}


def scenes(day: Workday) -> Iterator[Scene]:
    for scene in _DAILY:
        yield scene(day.stage(scene.__name__))
    for name, scene in _WHILE_AT_WORK.items():
        yield _among_running_hosts(day, scene(day.stage(name)))
    for name, (scene, per_day) in _OCCASIONAL.items():
        yield from _now_and_then(day.stage(name), scene, per_day)
    yield _unanswered_while_off(day, lookalikes.configuration_runs(day.stage("configuration")))
    yield harmless(*(scene.conversations for scene in _rare_programs(day)))


def _now_and_then(day: Workday, scene: Callable[[Office], Scene], per_day: float) -> Iterator[Scene]:
    hosts, times = day.habit(per_day / _WORKING_HOURS)
    if len(hosts):
        yield harmless(*(scene(day.occasion(*each)).conversations for each in zip(hosts, times, strict=True)))


def _rare_programs(day: Workday) -> Iterator[Scene]:
    for number in range(1 + len(day.workstations) // _HOSTS_PER_RARE_PROGRAM):
        stage = day.stage(f"program {number}")
        period, name = stage.lasting.choice(_REPORTING_PERIODS), "".join(stage.lasting.choice(WORDS, 2))
        yield lookalikes.telemetry(stage, float(period), name)


def _among_running_hosts(day: Workday, scene: Scene) -> Scene:
    table = scene.conversations
    return Scene(take(table, day.is_on(table["client"], table["start"]) & day.is_on(table["server"], table["start"])))


def _unanswered_while_off(day: Workday, scene: Scene) -> Scene:
    table = scene.conversations
    running = day.is_on(table["server"], table["start"])
    silence = {"outcome": Outcome.UNANSWERED.value, "exchanges": 0, "tries": 3}
    return Scene(table | {name: np.where(running, table[name], value) for name, value in silence.items()})
