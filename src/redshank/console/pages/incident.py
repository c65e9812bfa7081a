"""One incident: its page, its preview beside the queue, and the records behind each piece of evidence."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from redshank.console.access.guards import OpenStore, Viewer
from redshank.console.rendering import render
from redshank.respond.report.scales import TimeScale
from redshank.schema.findings import Evidence
from redshank.schema.protocols import ARP
from redshank.schema.stored import StoredIncident
from redshank.schema.verdicts import ALLOW_DAYS, LONGEST_NOTE
from redshank.store import Store
from redshank.store.allow_rules import active_rules
from redshank.store.blocks import list_blocks
from redshank.store.flows.searching import flows_behind
from redshank.store.incidents import find_incident
from redshank.store.sensors import find_sensor
from redshank.store.verdicts import offer, verdicts_on

router = APIRouter(prefix="/incidents/{incident_id}")


def _find(store: OpenStore, incident_id: str) -> StoredIncident:
    if not (stored := find_incident(store, incident_id)):
        raise HTTPException(404, "there is no such incident; retention may have deleted it")
    return stored


Named = Annotated[StoredIncident, Depends(_find)]


def record_noun(evidence: Evidence) -> str | None:
    """What the store keeps of the traffic behind it."""
    if evidence.process or evidence.traffic.protocols == (ARP,):
        return None
    return "query" if evidence.kind in ("dns_tunnel", "generated_domains") else "flow"


@router.get("")
def page(request: Request, store: OpenStore, user: Viewer, stored: Named, incident_id: str) -> Response:
    if stored.incident.id != incident_id:  # part of an id, or that of an incident which has merged
        return RedirectResponse(f"/incidents/{stored.incident.id}", 303)
    history = verdicts_on(store, incident_id)
    standing = [each for each in history if not each.undone_at]
    rules = [rule for rule in active_rules(store) if any(rule.verdict_id == each.id for each in standing)]
    return render(
        request,
        "pages/incident.html",
        **_told(stored),
        origin=_origin_in_words(store, stored.origin),
        history=history,
        standing=standing,
        rules=rules,
        offer=offer(store, incident_id) if user.is_analyst and stored.status == "benign" and not rules else None,
        allow_days=sorted({1, 7, ALLOW_DAYS, 90, 365}),
        usual_days=ALLOW_DAYS,
        longest_note=LONGEST_NOTE,
        blocks=list_blocks(store, everything=True, incident_id=incident_id),
    )


@router.get("/preview")
def preview(request: Request, stored: Named) -> Response:
    return render(request, "pages/preview.html", **_told(stored))


@router.get("/evidence/{number}")
def behind(request: Request, store: OpenStore, stored: Named, number: int) -> Response:
    if not 1 <= number <= len(stored.incident.evidence):
        raise HTTPException(404, "this incident has no such evidence")
    evidence = stored.incident.evidence[number - 1]
    noun = record_noun(evidence) or "flow"
    found = flows_behind(store, evidence, table="dns" if noun == "query" else "flows")
    return render(
        request, "pages/behind.html", incident=stored.incident, evidence=evidence, number=number, found=found, noun=noun
    )


def _origin_in_words(store: Store, origin: str) -> str:
    """That of an analysed input is only a digest."""
    sensor = find_sensor(store, origin)
    return sensor.source if sensor and sensor.kind == "analyze" else origin


def _told(stored: StoredIncident) -> dict[str, object]:
    incident = stored.incident
    return {"stored": stored, "incident": incident, "period": TimeScale.around((incident.start, incident.end))}
