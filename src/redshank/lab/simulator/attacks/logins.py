"""Getting into hosts: by guessing a password, or with one that was stolen."""

from collections.abc import Sequence

import numpy as np

from ..addresses import as_numbers
from ..office import Office
from ..services import SERVICES, logins
from ..simulation import Scene, attack


def password_guessing(
    office: Office,
    source: str,
    target: str,
    *,
    service: str = "ssh",
    attempts: int = 150,
    succeeds: bool = True,
    port: int | None = None,
    start: float = 60,
    rate: float = 0.5,
) -> Scene:
    """Short connections of nearly one size. If a guess works, the last becomes a working session."""
    works, times = succeeds & (np.arange(attempts) == attempts - 1), office.paced(start, rate, attempts)
    guesses = logins(
        office.rng, service, source, target, works, start=times, server_port=port or SERVICES[service].port
    )
    return attack("password_guessing", source, [target], guesses)


def password_spraying(
    office: Office,
    source: str,
    targets: Sequence[str],
    *,
    service: str = "ssh",
    passwords: int = 3,
    succeeds: bool = False,
    start: float = 60,
    rate: float = 1,
    rest: float = 1800,
) -> Scene:
    """One password on every target, then a `rest` that keeps the accounts from locking, then the next password."""
    password, target = np.divmod(np.arange(passwords * len(targets)), len(targets))
    works = succeeds & (password == passwords - 1) & (target == len(targets) - 1)
    times = office.paced(start, rate, len(works)) + rest * password
    guesses = logins(office.rng, service, source, as_numbers(targets)[target], works, start=times)
    return attack("password_guessing", source, targets, guesses)


def lateral_movement(
    office: Office,
    source: str,
    targets: Sequence[str],
    *,
    service: str = "smb",
    start: float = 60,
    rate: float = 1 / 120,
) -> Scene:
    """A working session on each target in turn. Over SMB it copies a program, as PsExec does."""
    times = office.paced(start, rate, len(targets), jitter=0.8)
    sessions = logins(office.rng, service, source, targets, np.full(len(targets), True), start=times)
    return attack("lateral_movement", source, targets, sessions)
