"""Gives, previews and undoes verdicts."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from redshank.console.access.guards import OpenStore, TokenHolder
from redshank.console.api import shapes
from redshank.console.api.answers import Answer, stored_record
from redshank.console.api.incidents import Named
from redshank.schema.settings import AllowRule
from redshank.schema.verdicts import ALLOW_DAYS, Judgement, Preview, Verdict
from redshank.store import verdicts
from redshank.store.allow_rules import preview_rules

router = APIRouter(prefix="/incidents/{incident_id}", tags=["verdicts"])
_CONFLICT: dict[int | str, dict[str, Any]] = {409: {"model": shapes.Failure, "description": "Someone else acted first"}}


class Rules(BaseModel, extra="forbid"):  # a rule that lost a misspelt condition would hide too much
    rules: list[AllowRule] = Field([], max_length=100)


class NewVerdict(Rules):
    verdict: Judgement
    note: str = ""
    days: float = Field(ALLOW_DAYS, description="For how long the rules hold")
    overrule: bool = Field(False, description="Even if someone else has said the opposite")
    seen_kinds: list[str] | None = Field(None, description="A benign verdict fails if the incident has gained others")


@router.get("/preview", response_model=shapes.Preview)
def preview_offered_rules(store: OpenStore, stored: Named) -> Answer:
    """The narrow allow rules that fit this incident, and which others they would hide."""
    return _preview(verdicts.offer(store, stored.incident.id))


@router.post("/preview", response_model=shapes.Preview)
def preview_own_rules(store: OpenStore, stored: Named, asked: Rules) -> Answer:
    """The same for rules of your own. Nothing is changed."""
    return _preview(preview_rules(store, asked.rules, besides=stored.incident.id))


@router.get("/verdicts", response_model=shapes.Verdicts)
def list_verdicts(store: OpenStore, stored: Named) -> Answer:
    """The latest first, undone ones included."""
    return Answer({"verdicts": list(map(_record, verdicts.verdicts_on(store, stored.incident.id)))})


@router.post("/verdicts", response_model=shapes.Outcome, responses=_CONFLICT)
def give_verdict(store: OpenStore, user: TokenHolder, stored: Named, given: NewVerdict) -> Answer:
    """A benign one brings only the allow rules that are given. Sending the same one twice changes nothing."""
    return _outcome(verdicts.give_verdict(store, stored.incident.id, by=user.name, **dict(given)))


@router.delete("/verdicts", response_model=shapes.Outcome, responses=_CONFLICT)
def undo_verdict(store: OpenStore, user: TokenHolder, stored: Named, verdict_id: int | None = None) -> Answer:
    """All that stand, and their rules. With a `verdict_id`, only if that is still the latest."""
    return _outcome(verdicts.undo_verdict(store, stored.incident.id, user.name, verdict_id))


def _preview(preview: Preview) -> Answer:
    lists = {"hidden": preview.hidden, "confirmed": preview.confirmed}
    return Answer(vars(preview) | {name: list(map(stored_record, some)) for name, some in lists.items()})


def _outcome(outcome: verdicts.Outcome) -> Answer:
    return Answer({"verdict": _record(outcome.verdict), "others": outcome.others})


def _record(verdict: Verdict) -> dict[str, Any]:
    return {name: getattr(verdict, name) for name in shapes.Verdict.model_fields}
