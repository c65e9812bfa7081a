"""The allow rules that analysts have accepted."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from redshank.console.access.guards import Analyst, OpenStore
from redshank.console.rendering import render
from redshank.store.allow_rules import list_rules, undo_rule
from redshank.store.verdicts import incidents_judged

_MOST_ENDED = 50

router = APIRouter(prefix="/rules")


@router.get("")
def page(request: Request, store: OpenStore) -> Response:
    rules, now = list_rules(store)[::-1], datetime.now(UTC)
    active = [each for each in rules if (each.undone_at or each.expires_at) > now]
    ended = [each for each in rules if (each.undone_at or each.expires_at) <= now][:_MOST_ENDED]
    origins = incidents_judged(store, [each.verdict_id for each in active + ended if each.verdict_id])
    return render(request, "pages/rules.html", active=active, ended=ended, origins=origins)


@router.post("/{rule_id}/remove")
def remove(store: OpenStore, user: Analyst, rule_id: int) -> Response:
    undo_rule(store, rule_id, user.name)
    return RedirectResponse("/rules", 303)
