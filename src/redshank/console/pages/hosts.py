"""One host: usual against now, its incidents and its latest flows."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.responses import Response

from redshank.console.access.guards import OpenStore
from redshank.console.pages.queue import View
from redshank.console.rendering import render
from redshank.schema.addresses import address_number
from redshank.schema.findings import Evidence, Incident
from redshank.schema.stored import WINDOWS
from redshank.schema.verdicts import grounds
from redshank.store import Store
from redshank.store.flows.searching import flows_of_host
from redshank.store.hosts import find_profile
from redshank.store.incidents import incidents_of_host, list_incidents

_MOST_INCIDENTS, _MOST_FLOWS = 10, 50

router = APIRouter()


def host_link(party: str) -> str:
    """In the query, since a name from traffic may hold anything."""
    return f"/hosts?{urlencode({'name': party}, errors='backslashreplace')}"


@router.get("/hosts")
def host(request: Request, store: OpenStore, name: str = "") -> Response:
    if not (name := name.strip()):
        return render(request, "pages/hosts.html", name="", profile=None, suspects=_suspects(store))
    return render(
        request,
        "pages/hosts.html",
        name=name,
        profile=find_profile(store, name),
        windows=WINDOWS,
        incidents=incidents_of_host(store, name, _MOST_INCIDENTS),
        in_queue=View().link(host=name, leads=True),
        flows=None if address_number(name) is None else flows_of_host(store, name, limit=_MOST_FLOWS),
    )


def _suspects(store: Store) -> dict[str, tuple[Incident, Evidence]]:
    """Each with the most urgent incident that blames it, and its plainest deed in that."""
    suspects: dict[str, tuple[Incident, Evidence]] = {}
    for stored in list_incidents(store):
        for evidence in sorted(grounds(stored.incident), key=lambda each: -each.strength):
            if evidence.has_one_source:  # a crowd's addresses may be forged
                suspects.setdefault(evidence.sources[0], (stored.incident, evidence))
    return suspects
