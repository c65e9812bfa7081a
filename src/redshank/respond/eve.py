"""Incidents as alerts in Suricata's EVE format, which allows extra keys only as lists of text in `alert.metadata`."""

from datetime import datetime

from redshank.respond.parties import contact_of, main_evidence
from redshank.respond.phrases import step
from redshank.respond.sparse import sparse_json
from redshank.respond.techniques import tactics_of, techniques_of
from redshank.schema.findings import KINDS, Incident

_SEVERITIES = {"critical": 1, "high": 1, "medium": 2, "low": 3}
_FIRST_SIGNATURE = 1_900_001  # within the range that is left to local rules


def eve_line(incident: Incident) -> str:
    main = main_evidence(incident)
    contact = contact_of(main, incident.names)
    alert = {
        "action": "allowed",
        "gid": 1,
        "signature_id": _FIRST_SIGNATURE + KINDS.index(main.kind),
        "rev": 1,
        "signature": incident.title,
        "category": main.kind,
        "severity": 4 if incident.is_lead else _SEVERITIES[incident.severity],
        "metadata": _metadata(incident),
    }
    record = {
        "timestamp": _timestamp(incident.start),
        "event_type": "alert",
        "src_ip": contact.source.ip,
        "src_port": contact.source.port,
        "dest_ip": contact.target.ip,
        "dest_port": contact.target.port,
        "proto": contact.protocol_name,
        "community_id": contact.community_id,
        "alert": alert,
    }
    return sparse_json(record)


def _metadata(incident: Incident) -> dict[str, object]:
    techniques = techniques_of(incident.evidence)
    tactics = tactics_of(techniques)
    return {
        "redshank_id": [incident.id],
        "redshank_severity": [incident.severity],
        "redshank_score": [str(incident.score)],
        "redshank_end": [_timestamp(incident.end)],
        "redshank_kinds": incident.kinds,
        "redshank_sources": incident.sources,
        "redshank_targets": incident.targets,
        "redshank_evidence": [step(each) for each in incident.evidence],
        "redshank_filters": [each.filter for each in incident.evidence],
        "mitre_technique_id": [each.cited.id for each in techniques],
        "mitre_technique_name": [each.name or each.cited.id for each in techniques],
        "mitre_tactic_id": [each.id for each in tactics],
        "mitre_tactic_name": [each.name for each in tactics],
    }


def _timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%S.%f%z}"
