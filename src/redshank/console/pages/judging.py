"""What an analyst does to an incident: verdicts, the allow rules that a benign one offers, and undoing a block."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from redshank.console.access.guards import Analyst, OpenStore
from redshank.console.pages.incident import Named
from redshank.console.rendering import render
from redshank.schema.verdicts import ConflictError, Judgement, rule_text
from redshank.schema.wording import printable
from redshank.store.allow_rules import add_rules, has_rules
from redshank.store.blocks import undo_blocks
from redshank.store.verdicts import give_verdict, offer, undo_verdict, verdicts_on

Text = Annotated[str, Form()]
Flag = Annotated[bool, Form()]

router = APIRouter(prefix="/incidents/{incident_id}")


@router.post("/verdict")
def judge(
    request: Request,
    store: OpenStore,
    user: Analyst,
    stored: Named,
    verdict: Annotated[Judgement, Form()],
    kinds: Text,
    note: Text = "",
    stay: Flag = False,
) -> Response:
    """`kinds` are those that the page showed. A script that asks to `stay` gets a receipt, and no new page."""
    outcome = give_verdict(store, stored.incident.id, verdict, user.name, note, seen_kinds=kinds.split())
    return render(request, "pages/receipt.html", outcome=outcome) if stay else _back_to(stored.incident.id)


@router.post("/undo")
def undo(
    request: Request,
    store: OpenStore,
    user: Analyst,
    stored: Named,
    verdict_id: Annotated[int | None, Form()] = None,
    stay: Flag = False,
) -> Response:
    outcome = undo_verdict(store, stored.incident.id, user.name, verdict_id)
    return render(request, "pages/receipt.html", outcome=outcome) if stay else _back_to(stored.incident.id)


@router.post("/allow")
def allow(
    store: OpenStore,
    user: Analyst,
    stored: Named,
    shown: Text,
    days: Annotated[float, Form()],
    despite_confirmed: Flag = False,
) -> Response:
    """Adds the offered rules, if they are still those `shown`. They end with the verdict, if that is undone."""
    incident_id = stored.incident.id
    with store.writing():
        standing, offered = verdicts_on(store, incident_id, history=False), offer(store, incident_id)
        if not standing or standing[0].verdict != "benign":
            raise ConflictError("this incident is not marked benign; look at it again")
        if shown != printable("; ".join(map(rule_text, offered.rules))):
            raise ConflictError("this incident has grown, and with it the rules; look at it again")
        if offered.confirmed and not despite_confirmed:
            raise ConflictError("these rules match a confirmed incident; look at the offer again")
        if not has_rules(store, standing[0].id, offered.rules):
            rules = [replace(rule, reason=standing[0].note) for rule in offered.rules]
            add_rules(store, rules, user.name, days, standing[0].id)
    return _back_to(incident_id)


@router.post("/unblock")
def unblock(store: OpenStore, user: Analyst, stored: Named, block: Text) -> Response:
    undo_blocks(store, block, user.name)
    return _back_to(stored.incident.id)


def _back_to(incident_id: str) -> Response:
    return RedirectResponse(f"/incidents/{incident_id}", 303)
