"""Hosts and sensors."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from redshank.console.access.guards import OpenStore
from redshank.console.api import shapes
from redshank.console.api.answers import Answer, flows_record, stored_record
from redshank.console.api.incidents import Period
from redshank.respond import product
from redshank.schema.status import STATUSES
from redshank.store.filters import Filter
from redshank.store.flows.searching import flows_of_host
from redshank.store.hosts import find_profile
from redshank.store.incidents import count_incidents, incidents_of_host
from redshank.store.sensors import list_sensors

router = APIRouter(tags=["site"])


@router.get("/hosts/{address}", response_model=shapes.Host)
def get_host(store: OpenStore, address: Annotated[str, Path(pattern=r"^\S+$")]) -> Answer:
    """A name or a MAC address will do too. Only a host that the baseline has seen has a profile."""
    incidents = list(map(stored_record, incidents_of_host(store, address)))
    return Answer({"address": address, "profile": find_profile(store, address), "incidents": incidents})


@router.get("/hosts/{address}/flows", response_model=shapes.Flows)
def list_host_flows(store: OpenStore, address: str, asked: Annotated[Period, Query()]) -> Answer:
    return Answer(flows_record(flows_of_host(store, address, asked.span(), asked.limit)))


@router.get("/health", response_model=shapes.Health)
def get_health(store: OpenStore) -> Answer:
    """How many incidents have each status, and each sensor's last word."""
    counts = count_incidents(store, Filter(statuses=())).by_status
    incidents = {status: counts[status] for status in STATUSES}
    return Answer({"version": product.VERSION, "incidents": incidents, "sensors": list_sensors(store)})
