"""How a running watch is doing. The store, the console and the metrics all show this."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

HEARTBEAT_SECONDS = 5
SILENT_SECONDS = 60  # without a heartbeat, after which a sensor counts as dead


@dataclass(frozen=True, kw_only=True)
class Health:
    """Counts are since the process started."""

    machine: str
    packets: int  # or datagrams
    records: int  # of NetFlow, or lines of logs
    dropped: int  # by the kernel
    flows: int
    start: datetime | None  # by the data's clock
    end: datetime | None
    waiting_rows: int  # read, and not yet taken by the engine
    lag_seconds: float  # since the last moment that is fully judged, by the wall clock
    look_seconds: float  # that the last look took
    checkpoint_at: datetime | None
    incidents: int  # that may still change
    hosts: int  # in the baseline
    learning: float | None  # from 0 to 1, at which the baseline starts to judge; None without one
    spending: dict[str, float] | None  # a `Spending`
    model_version: int | None = None  # of the broker's models, the one in use
    marks: dict[str, str] = field(default_factory=dict)  # of what engines that share the work must have alike
    troubles: list[str]  # what is wrong at present
    outputs: list[dict[str, Any]]  # each with its `name`, any `error`, and how many incidents are `waiting` and `sent`
    blocking: dict[str, Any]  # the `mode`, and how many addresses are `blocked`
    errors: int
    summary: list[str]
