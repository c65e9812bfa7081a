"""Evidence made to order."""

from datetime import UTC, datetime, timedelta

from redshank.schema.addresses import address_number
from redshank.schema.findings import Evidence, Observation, Traffic

MIDNIGHT = datetime(2024, 5, 1, tzinfo=UTC)


def evidence(kind="port_scan", source="10.0.0.7", target="10.0.0.9", hour=1, hours=0.1, **changes):
    fields = {
        "kind": kind,
        "detector": kind,
        "sources": (source,),
        "targets": (target,),
        "source_count": 1,
        "target_count": 1,
        "start": MIDNIGHT + timedelta(hours=hour),
        "end": MIDNIGHT + timedelta(hours=hour + hours),
        "techniques": ("T1046",),
        "summary": f"{kind} of {target}",
        "observations": (Observation("distinct ports", 1000, "ports", 4),),
        "traffic": Traffic((address_number(source),)),
        "subject": f"{source} {target}",
        "actor": source,
        "action": f"did {kind} to {target}",
        "direction": "internal",
        "strength": 0.9,
    }
    return Evidence(**fields | changes)
