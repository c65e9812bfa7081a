"""Evidence in words, for the outputs that cannot hold it as fields."""

from datetime import datetime

from redshank.schema.findings import Evidence


def step(evidence: Evidence) -> str:
    return f"{evidence.actor} {evidence.action}: {evidence.summary}"


def epoch_milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1e6) // 1000
