"""Attacks in sequence, with the parties, times, rates and ports drawn from the office's seed."""

from typing import get_args

import numpy as np

from . import attacks
from .attacks.scans import SweepStyle
from .office import Office
from .simulation import Scene
from .sites import made_up_sites


def intrusion(office: Office) -> Scene:
    """A workstation finds a server and guesses its SSH password; the server then calls out and leaks data."""
    intruder, victim = office.someone(), str(office.rng.choice(office.servers))
    entry = _break_in(office, intruder, victim)
    return entry + _abuse(office, victim, _soon_after(office, entry))


def _break_in(office: Office, intruder: str, victim: str) -> Scene:
    rng = office.rng
    sweep = attacks.host_sweep(
        office,
        intruder,
        style=rng.choice(get_args(SweepStyle)).item(),
        port=int(rng.choice([22, 445, 3389])),
        start=rng.uniform(0.15, 0.35) * office.seconds,
        rate=_log_uniform(office, 3, 100),
    )
    bystanders = [host for host in (*office.servers, office.resolver, office.printer) if host != victim]
    scan = attacks.port_scan(
        office,
        intruder,
        sorted([victim, *rng.choice(bystanders, rng.integers(1, 4), replace=False).tolist()]),
        style="syn" if rng.random() < 0.7 else "connect",
        ports=range(1, rng.integers(200, 1025)),
        replies=rng.random() < 0.7,
        start=_soon_after(office, sweep),
        rate=_log_uniform(office, 10, 300),
    )
    guessing = attacks.password_guessing(
        office,
        intruder,
        victim,
        attempts=int(rng.integers(60, 300)),
        start=_soon_after(office, scan),
        rate=_log_uniform(office, 0.3, 3),
    )
    return sweep + scan + guessing


def _abuse(office: Office, victim: str, start: float) -> Scene:
    rng = office.rng
    controller, port = made_up_sites(rng, 1), int(rng.choice([443, 443, 8443, int(rng.integers(1025, 32768))]))
    period, jitter = _log_uniform(office, 30, 180), rng.uniform(0.05, 0.3)
    calls = attacks.beacon(office, victim, controller, period=period, jitter=jitter, port=port, start=start)
    upload = attacks.exfiltration(
        office,
        victim,
        controller,
        megabytes=rng.uniform(60, 120),
        pieces=int(rng.choice([1, 1, 4, 12])),
        port=port,
        start=start + rng.uniform(0.4, 0.7) * max(office.seconds - start, period),
        seconds=rng.uniform(0.01, 0.04) * office.seconds,
    )
    return calls + upload


def _soon_after(office: Office, scene: Scene) -> float:
    return scene.attacks[-1].end_seconds + office.rng.uniform(0.003, 0.015) * min(office.seconds, 28_800)


def _log_uniform(office: Office, low: float, high: float) -> float:
    return float(np.exp(office.rng.uniform(np.log(low), np.log(high))))
