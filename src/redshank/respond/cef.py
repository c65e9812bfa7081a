"""Incidents in ArcSight's Common Event Format."""

from redshank.respond import product
from redshank.respond.parties import Party, contact_of, main_evidence
from redshank.respond.phrases import epoch_milliseconds, step
from redshank.respond.techniques import tactics_of, techniques_of
from redshank.schema.findings import Incident
from redshank.schema.wording import printable, shortened

_SEVERITIES = {"low": 3, "medium": 5, "high": 8, "critical": 10}
_HEADER_ESCAPES = str.maketrans({"\\": "\\\\", "|": "\\|"})
_EXTENSION_ESCAPES = str.maketrans({"\\": "\\\\", "=": "\\="})
_LONGEST_NAME, _LONGEST_VALUE = 512, 1023
_DIRECTIONS = {"inbound": 0, "outbound": 1}


def cef_line(incident: Incident) -> str:
    kind, severity = main_evidence(incident).kind, _SEVERITIES[incident.severity]
    header = ("CEF:0", product.NAME, product.NAME, product.VERSION, kind, incident.title, severity)
    fields = [_text(field, _LONGEST_NAME).translate(_HEADER_ESCAPES) for field in header]
    pairs = [
        f"{key}={_text(value, _LONGEST_VALUE).translate(_EXTENSION_ESCAPES)}"
        for key, value in _extension(incident).items()
        if value is not None
    ]
    return "|".join([*fields, " ".join(pairs)])


def _text(value: object, longest: int) -> str:
    return shortened(printable(str(value)), longest)


def _extension(incident: Incident) -> dict[str, object]:
    main = main_evidence(incident)
    contact, techniques = contact_of(main, incident.names), techniques_of(incident.evidence)
    return {
        "externalId": incident.id,
        "rt": epoch_milliseconds(incident.start),
        "start": epoch_milliseconds(incident.start),
        "end": epoch_milliseconds(incident.end),
        "cat": ",".join(incident.kinds),
        **_endpoint(contact.source, "s", "src", "c6a2", "Source IPv6 Address"),
        **_endpoint(contact.target, "d", "dst", "c6a3", "Destination IPv6 Address"),
        "proto": contact.protocol_name,
        "deviceDirection": _DIRECTIONS.get(main.direction),
        **_custom("cfp1", "Score", incident.score),
        **_custom("cs1", "ATT&CK techniques", ",".join(each.cited.id for each in techniques)),
        **_custom("cs2", "ATT&CK tactics", ",".join(each.id for each in tactics_of(techniques))),
        **_custom("cs3", "Community ID", contact.community_id),
        **_custom("cs4", "Sources", ",".join(incident.sources)),
        **_custom("cs5", "Targets", ",".join(incident.targets)),
        **_custom("cs6", "Packet filter", main.filter),
        "msg": "; ".join(map(step, incident.evidence)),
    }


def _endpoint(party: Party, side: str, ipv4_key: str, ipv6_key: str, ipv6_label: str) -> dict[str, object]:
    address = _custom(ipv6_key, ipv6_label, party.ip) if ":" in (party.ip or "") else {ipv4_key: party.ip}
    return {**address, f"{side}pt": party.port, f"{side}mac": party.mac, f"{side}host": party.name}


def _custom(key: str, label: str, value: object) -> dict[str, object]:
    return {} if value in (None, "") else {f"{key}Label": label, key: value}
