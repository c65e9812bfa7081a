"""Incidents as alerts in the Elastic Common Schema."""

from collections.abc import Iterable
from datetime import timedelta

from redshank.respond import product
from redshank.respond.json_lines import evidence_record
from redshank.respond.parties import Party, contact_of, form_of, main_evidence
from redshank.respond.phrases import step
from redshank.respond.sparse import sparse_json
from redshank.respond.techniques import Entry, tactics_of, techniques_of
from redshank.schema.findings import Incident

_VERSION = "8.11.0"
_SEVERITIES = {"low": 21, "medium": 47, "high": 73, "critical": 99}  # the scale of Elastic's own rules


def ecs_line(incident: Incident) -> str:
    main = main_evidence(incident)
    contact = contact_of(main, incident.names)
    parties = list(dict.fromkeys(incident.sources + incident.targets))
    record = {
        "@timestamp": incident.start,
        "ecs": {"version": _VERSION},
        "message": incident.title,
        "tags": incident.kinds,
        "event": _event(incident),
        "observer": {"vendor": product.NAME, "product": product.NAME, "type": "ids", "version": product.VERSION},
        "rule": {"name": main.detector, "category": main.kind},
        "source": _endpoint(contact.source),
        "destination": _endpoint(contact.target),
        "network": {
            "community_id": contact.community_id,
            "direction": main.direction,
            "iana_number": None if contact.protocol is None else str(contact.protocol),
            "transport": (contact.protocol_name or "").lower(),
        },
        "related": {
            "ip": [party for party in parties if form_of(party) == "ip"],
            "hosts": [*(party for party in parties if form_of(party) == "name"), *incident.names.values()],
        },
        "threat": _threat(incident),
        "redshank": {
            **{name: getattr(incident, name) for name in ("severity", "is_lead", "sources", "targets")},
            "evidence": [evidence_record(each) for each in incident.evidence],
        },
    }
    return sparse_json(record)


def _event(incident: Incident) -> dict[str, object]:
    return {
        "kind": "alert",
        "category": ["intrusion_detection", "network"],
        "type": ["info"],
        "module": "redshank",
        "dataset": "redshank.incident",
        "id": incident.id,
        "start": incident.start,
        "end": incident.end,
        "duration": (incident.end - incident.start) // timedelta(microseconds=1) * 1000,
        "severity": _SEVERITIES[incident.severity],
        "risk_score": round(100 * incident.score, 1),
        "reason": "; ".join(map(step, incident.evidence)),
    }


def _endpoint(party: Party) -> dict[str, object]:
    mac = party.mac and party.mac.upper().replace(":", "-")
    return {"ip": party.ip, "port": party.port, "mac": mac, "domain": party.name}


def _threat(incident: Incident) -> dict[str, object]:
    techniques = techniques_of(incident.evidence)
    return {
        "framework": "MITRE ATT&CK" if techniques else None,
        "tactic": _entries(tactics_of(techniques)),
        "technique": _entries(each.parent for each in techniques)
        | {"subtechnique": _entries(each.sub for each in techniques if each.sub)},
    }


def _entries(entries: Iterable[Entry]) -> dict[str, object]:
    names = dict(entries)
    return {"id": list(names), "name": list(names.values())}
