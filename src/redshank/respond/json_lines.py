"""Incidents in Redshank's own JSON, one object a line."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from redshank.schema.findings import Evidence, Incident

_INCIDENT_FIELDS = (
    "id", "title", "severity", "score", "start", "end", "kinds", "sources", "targets", "names", "is_lead",
)  # fmt: skip
_EVIDENCE_FIELDS = (
    "kind", "detector", "sources", "targets", "source_count", "target_count", "start", "end", "techniques", "summary",
    "filter", "direction",
)  # fmt: skip


def json_line(incident: Incident) -> str:
    return json.dumps(incident_record(incident), default=timestamp)


def incident_record(incident: Incident) -> dict[str, Any]:
    record = {name: getattr(incident, name) for name in _INCIDENT_FIELDS}
    return record | {"evidence": [evidence_record(each) for each in incident.evidence]}


def timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%S.%f}Z"


def evidence_record(evidence: Evidence) -> dict[str, Any]:
    record = {name: getattr(evidence, name) for name in _EVIDENCE_FIELDS}
    record |= {"process": asdict(evidence.process)} if evidence.process else {}
    return record | {"strength": round(evidence.strength, 3), "observations": list(map(asdict, evidence.observations))}
