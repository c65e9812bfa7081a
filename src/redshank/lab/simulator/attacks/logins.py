"""Getting into hosts: by guessing a password, or with one that was stolen."""

import numpy as np

from ..office import Office
from ..simulation import Scene, attack


def password_guessing(
    office: Office,
    source: str,
    target: str,
    *,
    attempts: int = 150,
    succeeds: bool = True,
    port: int = 22,
    start: float = 60,
    rate: float = 0.5,
) -> Scene:
    """Short SSH connections of nearly one size. If a guess works, the last becomes a working session."""
    logged_in = succeeds & (np.arange(attempts) == attempts - 1)
    guesses = office.ssh(
        source,
        target,
        start=office.paced(start, rate, attempts),
        server_port=port,
        exchanges=np.where(logged_in, 60, 5),
        request_bytes=300 + 4 * office.rng.integers(4, size=attempts),
        response_bytes=np.where(logged_in, 1300, 380),
        pause=np.where(logged_in, 1.5, 0.6),
    )
    return attack("password_guessing", source, [target], guesses)
