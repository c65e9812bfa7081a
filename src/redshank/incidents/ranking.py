"""How urgent a group of evidence is."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from redshank.schema.findings import Evidence, Kind
from redshank.schema.severity import Severity


class _Weight(NamedTuple):
    stage: str
    from_outside: float
    from_inside: float  # higher, because then one of our own hosts is at fault


_WEIGHTS: dict[Kind, _Weight] = {
    "port_scan": _Weight("reconnaissance", 0.35, 0.55),
    "host_sweep": _Weight("reconnaissance", 0.3, 0.45),
    "flood": _Weight("disruption", 0.75, 0.8),
    "slow_dos": _Weight("disruption", 0.7, 0.75),
    "password_guessing": _Weight("access", 0.5, 0.65),
    "arp_spoofing": _Weight("interception", 0.8, 0.8),
    "malformed": _Weight("evasion", 0.3, 0.4),
    "beacon": _Weight("control", 0.6, 0.75),
    "dns_tunnel": _Weight("control", 0.6, 0.8),
    "generated_domains": _Weight("control", 0.5, 0.75),
    "lateral_movement": _Weight("spread", 0.7, 0.75),
    "exfiltration": _Weight("theft", 0.7, 0.8),
    "anomaly": _Weight("model", 0.3, 0.4),
    "known_attack": _Weight("model", 0.45, 0.55),
    "signature": _Weight("signature", 0.5, 0.65),
    "unusual_process": _Weight("process", 0.65, 0.65),
    "unusual_user": _Weight("user", 0.6, 0.6),
}
_WITNESSES = {"model": "baseline", "signature": "signature", "process": "host", "user": "host"}
"""The kind of detector behind a stage, where it is not a behaviour."""
_DOUBT_LEFT = 0.9  # by each further kind that agrees
_BREAK_IN = 0.8
_SEVERITY_FLOORS: dict[Severity, float] = {"critical": 0.88, "high": 0.6, "medium": 0.3, "low": 0}


def weight(evidence: Evidence) -> float:
    """What is at stake if the evidence is right, lowered by the doubt that remains."""
    _, from_outside, from_inside = _WEIGHTS[evidence.kind]
    stakes = from_inside if evidence.direction in ("internal", "outbound") else from_outside
    if evidence.entered:
        stakes = max(stakes, _BREAK_IN)
    return stakes * min(0.5 + evidence.strength / 2, 1.5 * evidence.strength)


def score(group: Iterable[Evidence]) -> float:
    """Each stage of an attack adds to the others, while more of the same stage adds nothing.

    Kinds of detector err for different reasons, so each further one that is sure removes more of the doubt.
    """
    stages: dict[str, float] = {}
    witnesses = set()
    for evidence in group:
        stage = _WEIGHTS[evidence.kind].stage
        stages[stage] = max(stages.get(stage, 0), weight(evidence))
        if not evidence.is_weak:
            witnesses.add(_WITNESSES.get(stage, "behaviour"))
    agreement = _DOUBT_LEFT ** max(0, len(witnesses) - 1)
    return round(1 - agreement * math.prod(1 - each for each in stages.values()), 3)


def severity(score: float) -> Severity:
    return next(name for name, floor in _SEVERITY_FLOORS.items() if score >= floor)
