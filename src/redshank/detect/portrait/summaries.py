"""Every host's profile in brief: what it is doing now, beside what is usual."""

import numpy as np

from redshank.detect.baseline.coaching import BENIGN
from redshank.detect.baseline.detector import Baseline
from redshank.detect.baseline.methods.peak import Peak
from redshank.detect.baseline.metrics import METRICS
from redshank.detect.engine import Engine
from redshank.schema.addresses import address_text
from redshank.schema.stored import Figure, HostProfile


def host_profiles(engine: Engine) -> list[HostProfile]:
    """Of an engine that is running or has finished. There are none without a baseline."""
    baseline = next((each for each in engine.detectors if isinstance(each, Baseline)), None)
    if not (baseline and engine.site.end and len(slots := baseline.profiles.hosts.slots)):
        return []
    profiles, hosts = baseline.profiles, baseline.profiles.hosts
    addresses = [address_text(hosts.address(slot)) for slot in slots]
    names = engine.directory.names_at(addresses, engine.site.end)
    now, busiest = profiles.counts[slots], profiles.records[slots]
    peak = next((watch.method for watch in baseline.watches if isinstance(watch.method, Peak)), None)
    usual = peak.references(slots) if peak else np.repeat(profiles.ordinary[None], len(slots), axis=0)
    for row, levels in baseline.coach.levels(slots):
        usual[row] = np.maximum(usual[row], levels[BENIGN])
    figures = np.stack([now, busiest, usual])[:, :, 1:].astype(np.float64).round(1)  # finishing clears five minutes
    return [
        HostProfile(
            address=address,
            name=names.get(address),
            role="server" if hosts.is_server[slot] else "client",
            hours=int(hosts.hours[slot]),
            is_learning=not profiles.learnt_at,
            as_of=engine.site.end,
            figures=_figures(own),
        )
        for slot, address, own in zip(slots, addresses, figures.transpose(1, 3, 0, 2), strict=True)
    ]


def _figures(levels: np.ndarray) -> tuple[Figure, ...]:
    shown = np.flatnonzero(levels[:, :2].any(axis=(1, 2))).tolist()
    return tuple(
        Figure(METRICS[column].label, METRICS[column].unit, *map(tuple, values))
        for column, values in zip(shown, levels[shown].tolist(), strict=True)
    )
