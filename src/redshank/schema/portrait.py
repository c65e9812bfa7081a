"""One host: who it is, what it does, and why it was or was not flagged."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from redshank.schema.findings import Evidence, Incident

Role: TypeAlias = Literal["client", "server"]
Reference: TypeAlias = Literal["own past", "hosts like it", "ordinary limit"]


@dataclass(frozen=True)
class Identity:
    """A forger of ARP is blamed by its MAC address, and every other host by its IP address."""

    address: str
    mac: str | None

    def is_source_of(self, found: Incident | Evidence) -> bool:
        return self.address in found.sources or self.mac in found.sources

    def has_part_in(self, found: Incident | Evidence) -> bool:
        return self.is_source_of(found) or self.address in found.targets


@dataclass(frozen=True, kw_only=True)
class Approach:
    """A window in which the baseline found the host nearest to its threshold, or furthest past it."""

    method: str
    metric: str
    unit: str
    window: str
    start: datetime
    seen: float
    usual: float
    ratio: float  # of the score to the threshold; 0 for a figure that is no more than usual
    limit: float | None = None  # the figure that meets the threshold, for a method that has one
    set_by: Reference | None = None


@dataclass(frozen=True)
class Level:
    window: str
    typical: float  # the median of the windows in which the host was active
    busiest: float
    alike: float | None  # the busiest window that a tenth of the hosts in its role reach


@dataclass(frozen=True)
class Measure:
    metric: str
    unit: str
    levels: tuple[Level, ...]
    matters: bool  # it is basic to the host's role, or high


@dataclass(frozen=True)
class Contact:
    """A peer or a service. Bytes are as the host sent and received them."""

    label: str
    is_inbound: bool  # the other side opened the flows
    flows: int
    sent: int
    received: int
    name: str | None = None


@dataclass(frozen=True)
class Shape:
    """How a quantity is spread over the host's flows, to the width of a logarithmic bin."""

    quantity: str
    unit: str
    typical: float  # the geometric mean
    spread: float  # the geometric standard deviation
    skew: float
    kurtosis: float
    median: float
    percentile_90: float


@dataclass(frozen=True, kw_only=True)
class Portrait:
    address: str
    name: str | None
    mac: str | None
    is_home: bool
    role: Role | None  # known for a host with a profile
    first_seen: datetime
    last_seen: datetime
    flows: int
    verdict: Literal["blamed", "targeted", "lead", "not flagged"]
    incidents: tuple[Incident, ...]  # and leads; those that blame it come first
    reasons: tuple[str, ...]  # its deeds, what the baseline made of it, and what kept it from being judged
    nearest: Approach | None
    settled: Approach | None  # the greatest change that has lasted, and so counts no more
    profile: tuple[Measure, ...]
    daily_cycle: tuple[float | None, ...]  # the mean flows in each hour of the day, UTC; None outside the input
    peers: tuple[Contact, ...]
    services: tuple[Contact, ...]
    shapes: tuple[Shape, ...]
