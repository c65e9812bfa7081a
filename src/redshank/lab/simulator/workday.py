"""An office on one day of many. Any scene can be played in it, and keeps to its people's hours."""

import copy
import zlib
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .addresses import as_numbers
from .office import HOUR, RHYTHM, Office
from .simulation import EPOCH
from .staff import DAY, Staff
from .table import Array

_LEAST_PACE = 0.4  # of someone who is at work outside the usual hours
_MOOD = 0.4  # the spread of a person's activity from day to day


class Workday(Office):
    """Day `number`, from 08:00 to 08:00. Its scenes count seconds from its own start."""

    def __init__(self, seed: int, hosts: int, number: int) -> None:
        super().__init__(seed, hosts, hours=24)
        self.seed, self.number, self.staff = seed, number, Staff(seed, hosts)
        self._first_address = int(as_numbers(self.workstations[0]))
        self._addresses = self._first_address + self.staff.desks(number)
        self._people = np.full(2 * hosts + 1, -1)  # by desk; the last entry stands for every other address
        self._people[self._addresses - self._first_address] = np.arange(hosts)
        ports = [self.open_ports.pop(host) for host in self.workstations]
        self.workstations = [str(self.network[0] + offset) for offset in (self._addresses & 0xFF_FFFF).tolist()]
        self.open_ports |= dict(zip(self.workstations, ports, strict=True))
        self._mood = np.random.default_rng([seed, 3, number]).lognormal(-(_MOOD**2) / 2, _MOOD, hosts)
        self._occasion: tuple[str, float] | None = None

    def stage(self, scene: str) -> Self:
        """The office with generators for this scene alone, so that `lasting` draws the same for it every day."""
        staged, key = copy.copy(self), zlib.crc32(scene.encode())
        staged.lasting = np.random.default_rng([self.seed, 4, key])
        staged.rng = np.random.default_rng([self.seed, 5, key, self.number])
        return staged

    def occasion(self, host: int, time: float) -> Self:
        """The office for a scene about `someone` at some `moment`, with both given."""
        staged = copy.copy(self)
        staged.lasting = copy.deepcopy(self.lasting)
        staged._occasion = self.workstations[self._people[host - self._first_address]], time
        return staged

    def someone(self) -> str:
        return self._occasion[0] if self._occasion else super().someone()

    def moments(self, count: int) -> Array:
        return np.full(count, self._occasion[1]) if self._occasion else super().moments(count)

    def habit(self, per_hour: float) -> tuple[Array, Array]:
        hosts = len(self._addresses)
        keenness = self.staff.keenness * self.lasting.lognormal(-0.125, 0.5, hosts) * self._mood
        arrival, departure = np.clip(self.staff.shifts(self.number), 0, DAY)
        counts = self.rng.poisson(per_hour * keenness * (departure - arrival) / HOUR).ravel()
        shift = np.repeat(np.arange(len(counts)), counts)
        time = self.rng.uniform(arrival.ravel()[shift], departure.ravel()[shift])
        pace = np.maximum(RHYTHM[(EPOCH.hour + time // HOUR).astype(int) % 24], _LEAST_PACE)
        kept = self.rng.random(len(time)) < pace
        return self._addresses[shift[kept] % hosts], time[kept]

    def timer(self, hosts: ArrayLike, period: float, jitter: float = 0.0) -> tuple[Array, Array]:
        """Each machine's ticks go on from the day before, and are skipped while it is off."""
        clients = np.atleast_1d(as_numbers(hosts))
        first = (self.lasting.uniform(0, period, len(clients)) - self.number * DAY) % period
        due = first[:, None] + np.arange(0, DAY, period)
        client, time = clients[np.nonzero(due < DAY)[0]], due[due < DAY]
        time = time + self.rng.uniform(0, jitter * period, len(time))
        running = self.is_on(client, time)
        return client[running], time[running]

    def is_on(self, host: Array, time: Array) -> Array:
        """Whatever is not a workstation always is."""
        person = self._people[np.clip(host - self._first_address, -1, len(self._people) - 1)]
        running: Array = (person < 0) | self.staff.is_on(self.number, person, time)
        return running
