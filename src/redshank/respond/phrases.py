"""Evidence in words, for the outputs that cannot hold it as fields."""

from datetime import datetime

from redshank.schema.findings import Evidence
from redshank.schema.wording import duration, volume


def step(evidence: Evidence) -> str:
    return f"{evidence.actor} {evidence.action}: {evidence.summary}"


def quantity(value: float, unit: str = "") -> str:
    if unit == "s":
        return duration(value) if value else "0 s"
    if unit in ("B", "B/s", "bit/s"):
        return volume(value, unit)
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number}%" if unit == "%" else f"{number} {unit}".strip()


def epoch_milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1e6) // 1000
