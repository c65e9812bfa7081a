"""Incidents as Detection Findings in the Open Cybersecurity Schema Framework."""

from collections.abc import Mapping

from redshank.respond import product
from redshank.respond.json_lines import evidence_record
from redshank.respond.parties import Party, contact_of
from redshank.respond.phrases import epoch_milliseconds, step
from redshank.respond.sparse import sparse_json
from redshank.respond.techniques import Entry, techniques_of
from redshank.schema.findings import Evidence, Incident

_VERSION = "1.5.0"
_CLASS = {
    "category_uid": 2, "category_name": "Findings",
    "class_uid": 2004, "class_name": "Detection Finding",
    "activity_id": 1, "activity_name": "Create",
    "type_uid": 200401, "type_name": "Detection Finding: Create",
    "status_id": 1, "status": "New",
}  # fmt: skip
_SEVERITIES = {"low": 2, "medium": 3, "high": 4, "critical": 5}
_DIRECTIONS = {"external": 0, "inbound": 1, "outbound": 2, "internal": 3}


def ocsf_line(incident: Incident) -> str:
    start, end = epoch_milliseconds(incident.start), epoch_milliseconds(incident.end)
    record = {
        **_CLASS,
        "time": start,
        "start_time": start,
        "end_time": end,
        "message": incident.title,
        "severity_id": _SEVERITIES[incident.severity],
        "severity": incident.severity.title(),
        "risk_score": round(100 * incident.score),
        "is_alert": not incident.is_lead,
        "metadata": {
            "version": _VERSION,
            "product": {"name": product.NAME, "vendor_name": product.NAME, "version": product.VERSION},
        },
        "finding_info": {
            "uid": incident.id,
            "title": incident.title,
            "desc": "; ".join(map(step, incident.evidence)),
            "types": incident.kinds,
            "first_seen_time": start,
            "last_seen_time": end,
            "attacks": _attacks(incident),
        },
        "evidences": [_evidence(each, incident.names) for each in incident.evidence],
    }
    return sparse_json(record)


def _attacks(incident: Incident) -> list[dict[str, object]]:
    return [
        {"technique": _entry(each.parent), "sub_technique": _entry(each.sub), "tactic": _entry(tactic)}
        for each in techniques_of(incident.evidence)
        for tactic in each.tactics or [None]
    ]


def _entry(entry: Entry | None) -> dict[str, object] | None:
    return {"uid": entry.id, "name": entry.name} if entry else None


def _evidence(evidence: Evidence, names: Mapping[str, str]) -> dict[str, object]:
    contact = contact_of(evidence, names)
    return {
        "name": evidence.kind,
        "src_endpoint": _endpoint(contact.source),
        "dst_endpoint": _endpoint(contact.target),
        "connection_info": {
            "direction_id": _DIRECTIONS[evidence.direction],
            "protocol_num": contact.protocol,
            "protocol_name": (contact.protocol_name or "").lower(),
            "community_uid": contact.community_id,
        },
        "data": evidence_record(evidence),
    }


def _endpoint(party: Party) -> dict[str, object]:
    # An endpoint needs an address or a name, and a MAC address does not count. `hostname` allows too few characters.
    return {"ip": party.ip, "port": party.port, "mac": party.mac, "name": party.name or party.mac}
