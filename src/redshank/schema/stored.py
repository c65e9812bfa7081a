"""What a store says about incidents, hosts and sensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from redshank.schema.findings import Incident
from redshank.schema.health import SILENT_SECONDS
from redshank.schema.portrait import Role
from redshank.schema.status import Status


@dataclass(frozen=True, kw_only=True)
class StoredIncident:
    incident: Incident
    status: Status
    origin: str
    change: int
    stored_at: datetime
    changed_at: datetime
    merged_into: str | None = None
    allowed_by: int | None = None


WINDOWS = ("hour", "day")


@dataclass(frozen=True)
class Figure:
    """One metric of a host. Each tuple has a value for each of `WINDOWS`."""

    metric: str
    unit: str
    now: tuple[float, ...]  # so far, in the windows that are open
    busiest: tuple[float, ...]  # of those that have ended
    usual: tuple[float, ...]  # the most that the baseline takes for ordinary in this host


@dataclass(frozen=True, kw_only=True)
class HostProfile:
    address: str
    name: str | None = None
    role: Role
    hours: int  # for which it has been known
    is_learning: bool
    as_of: datetime  # by the data's clock
    figures: tuple[Figure, ...]  # the metrics in which it has anything to show


SensorKind: TypeAlias = Literal["watch", "sensor", "analyze"]


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A running or stopped `watch` or `sensor`, or one run of `analyze`."""

    origin: str
    kind: SensorKind
    source: str  # what it reads, in words
    started_at: datetime
    seen_at: datetime
    is_running: bool
    health: Mapping[str, Any] = field(default_factory=dict)  # plain JSON

    @property
    def is_alive(self) -> bool:
        """It has neither said goodbye nor fallen silent."""
        return self.is_running and (datetime.now(UTC) - self.seen_at).total_seconds() < SILENT_SECONDS
