"""Attacks in sequence, with the plot, parties, times, rates and ports drawn from the office's seed."""

from typing import NamedTuple, get_args

import numpy as np

from . import attacks, messages
from .addresses import as_texts, public_ipv4
from .attacks.scans import SweepStyle
from .office import Office
from .services import SERVICES
from .simulation import Scene
from .sites import Sites, bare_site, made_up_sites


class _Plot(NamedTuple):
    sweeps: bool
    service: str
    odd_login_port: bool
    channel: str
    moves_on: bool


def intrusion(office: Office) -> Scene:
    """A workstation finds a server and guesses its password; the server calls home, leaks data and may move on."""
    plot = _plot(office)
    intruder, victim = office.someone(), str(office.rng.choice(office.servers))
    entry = _look_around(office, plot, intruder, victim)
    entry += _guess(office, plot, intruder, victim, _soon_after(office, entry))
    return entry + _abuse(office, plot, intruder, victim, _soon_after(office, entry))


def _plot(office: Office) -> _Plot:
    rng = office.rng.spawn(1)[0]  # so that a seed keeps its plot, whatever other scenes have drawn
    return _Plot(
        channel=str(rng.choice(["dns", "http", "odd port", "tls"], p=[0.2, 0.2, 0.2, 0.4])),
        sweeps=rng.random() < 0.7,
        service=str(rng.choice(["ssh", "ftp", "rdp"], p=[0.6, 0.15, 0.25])),
        odd_login_port=rng.random() < 0.2,
        moves_on=rng.random() < 0.5,
    )


def _look_around(office: Office, plot: _Plot, intruder: str, victim: str) -> Scene:
    rng, start = office.rng, office.rng.uniform(0.15, 0.35) * office.seconds
    if not plot.sweeps:
        return _scan(office, intruder, victim, start)
    style, port = rng.choice(get_args(SweepStyle)).item(), int(rng.choice([22, 445, 3389]))
    sweep = attacks.host_sweep(office, intruder, style=style, port=port, start=start, rate=_log_uniform(office, 3, 100))
    return sweep + _scan(office, intruder, victim, _soon_after(office, sweep))


def _scan(office: Office, intruder: str, victim: str, start: float) -> Scene:
    rng = office.rng
    bystanders = [host for host in (*office.servers, office.resolver, office.printer) if host != victim]
    return attacks.port_scan(
        office,
        intruder,
        sorted([victim, *rng.choice(bystanders, rng.integers(4), replace=False).tolist()]),
        style=rng.choice(["syn", "connect", "fin", "xmas"], p=[0.55, 0.25, 0.1, 0.1]).item(),
        ports=range(1, rng.integers(200, 1025)),
        replies=rng.random() < 0.7,
        start=start,
        rate=_log_uniform(office, 3, 300),
    )


def _guess(office: Office, plot: _Plot, intruder: str, victim: str, start: float) -> Scene:
    return attacks.password_guessing(
        office,
        intruder,
        victim,
        service=plot.service,
        port=_odd_port(office) if plot.odd_login_port else SERVICES[plot.service].port,
        attempts=int(office.rng.integers(40, 300)),
        start=start,
        rate=_log_uniform(office, 0.1, 5),
    )


def _abuse(office: Office, plot: _Plot, intruder: str, victim: str, start: float) -> Scene:
    rng, left = office.rng, max(office.seconds - start, 60)
    controller = made_up_sites(rng, 1)
    if plot.channel != "tls" and rng.random() < 0.5:
        controller = bare_site(as_texts(public_ipv4(rng, 1))[0])
    port = _odd_port(office) if plot.channel == "odd port" else 443
    scene = (
        _tunnel_home(office, victim, start, left)
        if plot.channel == "dns"
        else _call_home(office, plot, victim, controller, port, start)
    )
    if plot.moves_on:
        scene += _move_on(office, intruder, victim, start + rng.uniform(0.1, 0.3) * left)
    return scene + attacks.exfiltration(
        office,
        victim,
        controller,
        megabytes=rng.uniform(60, 120),
        pieces=int(rng.choice([1, 1, 4, 12, 100])),
        port=port,
        start=start + rng.uniform(0.4, 0.7) * left,
        seconds=rng.uniform(0.01, 0.04) * office.seconds,
    )


def _call_home(office: Office, plot: _Plot, victim: str, controller: Sites, port: int, start: float) -> Scene:
    tls = plot.channel != "http"
    return attacks.beacon(
        office,
        victim,
        controller,
        period=_log_uniform(office, 15, 600),
        jitter=office.rng.uniform(0, 0.5),
        missed=office.rng.choice([0, 0, 0.1]),
        tls=tls,
        port=port if tls else 80,
        start=start,
    )


def _tunnel_home(office: Office, victim: str, start: float, seconds: float) -> Scene:
    rng, period = office.rng, _log_uniform(office, 5, 60)
    return attacks.dns_tunnel(
        office,
        victim,
        made_up_sites(rng, 1).names[0],
        encoding=str(rng.choice(["hex", "base32", "base64"])),
        record_type=int(rng.choice([messages.DNS_TXT, messages.DNS_CNAME, messages.DNS_NULL, messages.DNS_A])),
        characters=int(rng.integers(40, 200)),
        idle=rng.uniform(0, 0.8),
        queries=1 + int(seconds / period),
        start=start,
        rate=1 / period,
    )


def _move_on(office: Office, intruder: str, victim: str, start: float) -> Scene:
    rng = office.rng
    peers = rng.permutation([host for host in office.workstations if host != intruder])[: rng.integers(3, 9)]
    service, rate = str(rng.choice(["smb", "rdp", "winrm", "ssh"])), 1 / _log_uniform(office, 10, 300)
    return attacks.lateral_movement(office, victim, peers.tolist(), service=service, start=start, rate=rate)


def _odd_port(office: Office) -> int:
    return int(office.rng.integers(1025, 32768))


def _soon_after(office: Office, scene: Scene) -> float:
    return scene.attacks[-1].end_seconds + office.rng.uniform(0.003, 0.015) * min(office.seconds, 28_800)


def _log_uniform(office: Office, low: float, high: float) -> float:
    return float(np.exp(office.rng.uniform(np.log(low), np.log(high))))
