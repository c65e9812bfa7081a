"""Sensors, their outputs, and false alarms against the budget."""

from datetime import UTC, datetime
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response

from redshank.console.access.guards import OpenStore
from redshank.console.rendering import render
from redshank.schema.health import SILENT_SECONDS
from redshank.schema.settings import BaselineSettings
from redshank.schema.stored import Sensor
from redshank.store.sensors import list_sensors
from redshank.store.verdicts import false_alarms

_MOST_ANALYSES = 20

router = APIRouter()


def condition(sensor: Sensor) -> Literal["stopped", "silent", "in trouble", "behind", "running"]:
    if not sensor.is_running:
        return "stopped"
    if (datetime.now(UTC) - sensor.seen_at).total_seconds() > SILENT_SECONDS:
        return "silent"
    if sensor.health.get("troubles") or any(each["error"] for each in sensor.health.get("outputs", ())):
        return "in trouble"
    return "behind" if sensor.health.get("lag_seconds", 0) > SILENT_SECONDS else "running"


def is_ailing(sensor: Sensor) -> bool:
    return condition(sensor) not in ("running", "stopped")


@router.get("/health")
def page(request: Request, store: OpenStore) -> Response:
    sensors = list_sensors(store)
    budgets = (spending["per_week"] for each in sensors if (spending := each.health.get("spending")))
    watches = sorted((each for each in sensors if each.kind == "watch"), key=_by_urgency)
    return render(
        request,
        "pages/health.html",
        watches=[(each, condition(each), is_ailing(each)) for each in watches],
        analyses=[each for each in sensors if each.kind == "analyze"][:_MOST_ANALYSES],
        alarms=false_alarms(store, next(budgets, BaselineSettings.incidents_per_week)),
    )


def _by_urgency(sensor: Sensor) -> tuple[bool, bool, str]:
    return not is_ailing(sensor), not sensor.is_running, sensor.origin
