"""Plays attacks amid an office's work, and says how clearly each was seen."""

import tempfile
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np

import redshank
from redshank.lab.simulator import Office, Scene, Simulation, everyday
from redshank.lab.simulator.addresses import as_texts
from redshank.lab.simulator.disguises import is_attackers
from redshank.lab.simulator.table import take
from redshank.schema.addresses import mac_text

HOSTS = 16
_SCANS = ("port_scan", "host_sweep")  # one that is spread out turns into the other


class Seen(IntEnum):
    NOT = 0
    LEAD = 1
    INCIDENT = 2


class Stage:
    def __init__(self, seed: int, hours: float) -> None:
        self.office = Office(seed, HOSTS, hours)
        self._work = [scene(self.office) for scene in everyday.SCENES]

    def play(
        self, attacks: Sequence[Scene], cover: Sequence[Scene] = (), settings: redshank.Settings | None = None
    ) -> list[Seen]:
        """Only the attacks' own detectors run, and only evidence against the attackers counts, not against `cover`."""
        with tempfile.TemporaryDirectory() as folder:
            Simulation([*self._work, *attacks, *cover]).write(capture := Path(folder, "trial.pcap"))
            only = [kind for attack in attacks for kind in _kinds(attack)]
            incidents = redshank.analyze(capture, only=only, leads=True, settings=settings)
        evidence = [each for incident in incidents for each in incident.evidence]
        return [_seen(attack, evidence) for attack in attacks]


def _kinds(attack: Scene) -> tuple[str, ...]:
    kind = attack.attacks[0].kind
    return _SCANS if kind in _SCANS else (kind,)


def _seen(attack: Scene, evidence: Sequence[redshank.Evidence]) -> Seen:
    """A flood goes by its victim, as senders that may be forged are not named."""
    table, kinds = take(attack.conversations, is_attackers(attack.conversations)), _kinds(attack)
    culprits = {*as_texts(table["client"]), *map(mac_text, np.unique(table["client_mac"]).tolist())}
    victims = set(as_texts(table["server"]) if "flood" in kinds else ())
    found = [
        each for each in evidence if each.kind in kinds and (culprits & {*each.sources} or victims & {*each.targets})
    ]
    return max((Seen.LEAD if each.is_weak else Seen.INCIDENT for each in found), default=Seen.NOT)
