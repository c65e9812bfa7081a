"""Slows the guessing of passwords."""

import math
import threading
import time
from collections import deque
from ipaddress import IPv6Address, ip_address, ip_network
from typing import NamedTuple

from redshank.schema.places import is_address
from redshank.store.accounts import folded

WINDOW_SECONDS = 300
FOR_A_NAME, FROM_A_CLIENT, IN_ALL = 5, 20, 2000


class _Attempt(NamedTuple):
    at: float
    name: int  # hashed, since it may be long, or a password typed in the wrong field
    client: str


class Throttle:
    """An attempt counts as failed until it is forgiven, so that many at once gain nothing.

    It never asks whether a name exists, and so cannot tell.
    """

    def __init__(self) -> None:
        self._attempts: deque[_Attempt] = deque()
        self._lock = threading.Lock()

    def admit(self, name: str, client: str) -> int:
        """The seconds to wait, or 0 to go ahead."""
        with self._lock:
            new = _Attempt(time.monotonic(), hash(folded(name)), _neighbourhood(client))
            while self._attempts and self._attempts[0].at <= new.at - WINDOW_SECONDS:
                self._attempts.popleft()
            limits = (
                ([each for each in self._attempts if each.name == new.name], FOR_A_NAME),
                ([each for each in self._attempts if each.client == new.client], FROM_A_CLIENT),
                (self._attempts, IN_ALL),
            )
            if full_since := [attempts[0].at for attempts, most in limits if len(attempts) >= most]:
                return math.ceil(max(full_since) + WINDOW_SECONDS - new.at)
            self._attempts.append(new)
            return 0

    def forgive(self, name: str, client: str) -> None:
        """Only this client's attempts on this name: a good login buys no guesses for another."""
        forgiven = (hash(folded(name)), _neighbourhood(client))
        with self._lock:
            self._attempts = deque(each for each in self._attempts if (each.name, each.client) != forgiven)


def _neighbourhood(client: str) -> str:
    """One IPv6 host can pick any address of its /64. A proxy may give IPv4 clients as `::ffff:192.0.2.1`."""
    if not (is_address(client) and isinstance(address := ip_address(client), IPv6Address)):
        return client
    return str(address.ipv4_mapped or ip_network((client, 64), strict=False))
