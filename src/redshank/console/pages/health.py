"""Sensors, their outputs, and false alarms against the budget."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from redshank.console.access.guards import Analyst, OpenStore
from redshank.console.rendering import render
from redshank.schema.health import SILENT_SECONDS
from redshank.schema.settings import BaselineSettings
from redshank.schema.stored import Sensor
from redshank.store.sensors import list_sensors
from redshank.store.verdicts import false_alarms
from redshank.store.wishes import change_wish, list_wishes

_MOST_ANALYSES = 20

router = APIRouter()


def condition(sensor: Sensor) -> Literal["stopped", "silent", "paused", "in trouble", "behind", "running"]:
    if not sensor.is_running:
        return "stopped"
    if not sensor.is_alive:
        return "silent"
    if sensor.health.get("is_paused"):
        return "paused"
    if sensor.health.get("troubles") or any(each["error"] for each in sensor.health.get("outputs", ())):
        return "in trouble"
    return "behind" if sensor.health.get("lag_seconds", 0) > SILENT_SECONDS else "running"


def is_ailing(sensor: Sensor) -> bool:
    return condition(sensor) not in ("running", "stopped")


@router.get("/health")
def page(request: Request, store: OpenStore) -> Response:
    sensors = list_sensors(store)
    budgets = (spending["per_week"] for each in sensors if (spending := each.health.get("spending")))
    watches = sorted((each for each in sensors if each.kind != "analyze"), key=_by_urgency)
    return render(
        request,
        "pages/health.html",
        watches=[(each, condition(each), is_ailing(each)) for each in watches],
        wishes=list_wishes(store),
        analyses=[each for each in sensors if each.kind == "analyze"][:_MOST_ANALYSES],
        alarms=false_alarms(store, next(budgets, BaselineSettings.incidents_per_week)),
    )


@router.post("/sensors/{name}/pause")
def pause(store: OpenStore, user: Analyst, name: str, is_paused: Annotated[bool, Form()]) -> Response:
    change_wish(store, name, user.name, is_paused=is_paused)
    return RedirectResponse("/health", 303)


@router.post("/sensors/{name}/filter")
def set_filter(store: OpenStore, user: Analyst, name: str, capture_filter: Annotated[str, Form()] = "") -> Response:
    change_wish(store, name, user.name, capture_filter=capture_filter.strip())
    return RedirectResponse("/health", 303)


def _by_urgency(sensor: Sensor) -> tuple[bool, bool, str]:
    return not is_ailing(sensor), not sensor.is_running, sensor.origin
