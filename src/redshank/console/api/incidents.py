"""Incidents and the flows behind them."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import BaseModel, Field

from redshank.console.access.guards import OpenStore
from redshank.console.api import shapes
from redshank.console.api.answers import Answer, flows_record, stored_record
from redshank.schema.severity import SEVERITIES, Severity
from redshank.schema.span import Span
from redshank.schema.status import IN_QUEUE, Status
from redshank.schema.stored import StoredIncident
from redshank.store import incidents
from redshank.store.filters import Filter
from redshank.store.flows.searching import Found, flows_behind

router = APIRouter(tags=["incidents"])
Limit = Annotated[int, Field(ge=1, le=1000)]
_MOST_SEARCHES = 16


class Period(BaseModel, extra="forbid"):  # a misspelt filter must not pass for none
    since: str | None = Field(None, description="ISO 8601, in UTC unless it has an offset, or seconds since 1970")
    until: str | None = None
    limit: Limit = 100

    def span(self) -> Span:
        return Span.parse(self.since, self.until, "UTC")


class Listing(Period):
    status: list[Status] = list(IN_QUEUE)
    severity: Severity = Field("low", description="At least this severe")
    kind: list[str] = []
    host: str = Field("", description="An address, a network or a name, on either side")
    search: str = Field("", description="Each word occurs in the title, names or summaries")
    leads: bool = Field(False, description="Also list evidence that is too weak to raise")
    offset: int = Field(0, ge=0)

    def wanted(self) -> Filter:
        return Filter(
            statuses=self.status,
            severities=SEVERITIES[SEVERITIES.index(self.severity) :],
            kinds=self.kind,
            host=self.host,
            text=self.search,
            since=self.span().since if self.since else None,
            until=self.span().until if self.until else None,
            leads=self.leads,
        )


def _named(store: OpenStore, incident_id: str) -> StoredIncident:
    if not (stored := incidents.find_incident(store, incident_id)):
        raise HTTPException(404, "there is no incident with that id")
    return stored


Named = Annotated[StoredIncident, Depends(_named)]


@router.get("/incidents", response_model=shapes.Incidents)
def list_incidents(store: OpenStore, asked: Annotated[Listing, Query()]) -> Answer:
    """The most urgent first."""
    found = incidents.list_incidents(store, asked.wanted(), asked.limit, asked.offset)
    total = incidents.count_incidents(store, asked.wanted()).total
    return Answer({"incidents": list(map(stored_record, found)), "total": total})


@router.get("/changes", response_model=shapes.Changes)
def list_changes(store: OpenStore, after: int = 0, limit: Limit = 100) -> Answer:
    """Incidents and leads of any status that were added or altered. Asking again with `change` misses none."""
    changes = incidents.changes_since(store, after, limit)
    return Answer({"incidents": list(map(stored_record, changes.incidents)), "change": changes.change})


@router.get("/incidents/{incident_id}", response_model=shapes.Incident)
def get_incident(stored: Named) -> Answer:
    """The start of an id will do. An incident that has merged leads to the one that it is now part of."""
    return Answer(stored_record(stored))


@router.get("/incidents/{incident_id}/flows", response_model=shapes.Flows)
def list_incident_flows(
    store: OpenStore,
    stored: Named,
    evidence: Annotated[int | None, Query(ge=0, description="Only those behind this piece, counted from 0")] = None,
    limit: Limit = 100,
) -> Answer:
    pieces = stored.incident.evidence if evidence is None else stored.incident.evidence[evidence : evidence + 1]
    if not pieces:
        raise HTTPException(404, "the incident has no such piece of evidence")
    found = [flows_behind(store, piece, limit) for piece in pieces[:_MOST_SEARCHES]]
    rows = pl.concat([each.rows for each in found], how="diagonal_relaxed").unique(maintain_order=True)
    has_more = len(rows) > limit or len(pieces) > _MOST_SEARCHES or any(each.has_more for each in found)
    return Answer(flows_record(Found(rows.sort("end", descending=True, maintain_order=True).head(limit), has_more)))
