"""The ranked queue, and the part of it that a live page fetches again."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request
from fastapi.responses import Response

from redshank.console.access.guards import OpenStore
from redshank.console.pages.health import is_ailing
from redshank.console.rendering import render
from redshank.schema.severity import SEVERITIES
from redshank.schema.span import Span
from redshank.schema.status import IN_QUEUE
from redshank.store import Store
from redshank.store.filters import Filter
from redshank.store.incidents import count_incidents, last_change, list_incidents
from redshank.store.sensors import list_sensors

PAGE_SIZE = 50
_TABS = ("", "open", "confirmed", "benign", "allowed", "withdrawn")

router = APIRouter()


@dataclass(frozen=True)
class View:
    """What the address of a queue page asks for."""

    status: str = ""
    severity: str = ""
    kind: str = ""
    host: str = ""
    text: str = ""
    since: str = ""
    until: str = ""
    leads: bool = False
    page: int = 1

    @property
    def is_filtered(self) -> bool:
        return replace(self, status="", page=1) != View()

    def link(self, **changes: object) -> str:
        fields = asdict(self) | {"page": 1} | changes
        given = {name: value for name, value in fields.items() if value != getattr(View, name)}
        return f"/?{urlencode(given)}".rstrip("?")

    def filter(self) -> Filter:
        span = Span.parse(self.since or None, self.until or None, "UTC")
        return Filter(
            statuses=_statuses(self.status),
            severities=self.severity.split(),
            kinds=self.kind.split(),
            host=self.host,
            text=self.text,
            since=span.since if self.since else None,
            until=span.until if self.until else None,
            leads=self.leads,
        )


Asked = Annotated[View, Depends()]


@router.get("/")
def queue(request: Request, store: OpenStore, view: Asked) -> Response:
    return render(request, "pages/queue.html", **_contents(store, view))


@router.get("/queue")
def update(request: Request, store: OpenStore, view: Asked, seen: int) -> Response:
    """An empty queue is no comfort while a sensor is dead, so a header counts those that need attention."""
    is_fresh = seen == last_change(store)
    response = (
        Response(status_code=204) if is_fresh else render(request, "pages/queue_update.html", **_contents(store, view))
    )
    response.headers["Ailing-Sensors"] = str(sum(map(is_ailing, list_sensors(store))))
    return response


def _contents(store: Store, view: View) -> dict[str, object]:
    change = last_change(store)  # first, so that what changes meanwhile is fetched again
    wanted = view.filter()
    cells = count_incidents(store, replace(wanted, statuses=(), severities=())).cells
    by_status, by_severity = Counter[str](), Counter[str]()
    for (status, severity), count in cells.items():
        by_status[status] += count * (severity in (wanted.severities or SEVERITIES))
        by_severity[severity] += count * (status in wanted.statuses)
    total = sum(by_status[each] for each in wanted.statuses)
    page = max(1, min(view.page, -(-total // PAGE_SIZE)))
    offset = (page - 1) * PAGE_SIZE
    return {
        "view": view,
        "change": change,
        "incidents": list_incidents(store, wanted, min(PAGE_SIZE, total - offset), offset),
        "page": page,
        "offset": offset,
        "total": total,
        "severities": SEVERITIES[::-1],
        "by_severity": by_severity,
        "by_tab": {tab: sum(by_status[each] for each in _statuses(tab)) for tab in _TABS},
    }


def _statuses(tab: str) -> tuple[str, ...]:
    return (tab,) if tab else IN_QUEUE
