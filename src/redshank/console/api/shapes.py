"""The forms of the answers. Later versions of Redshank may add fields."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from redshank.schema.settings import AllowRule
from redshank.schema.severity import Severity
from redshank.schema.status import Status
from redshank.schema.stored import HostProfile, Sensor
from redshank.schema.verdicts import Judgement


class Failure(BaseModel):
    error: str


class Incident(BaseModel):
    """As in `--format json`, and where it stands in the store."""

    id: str
    title: str
    severity: Severity
    score: float
    start: datetime
    end: datetime
    kinds: list[str]
    sources: list[str] = Field(description="The parties at fault")
    targets: list[str]
    names: dict[str, str] = Field(description="Of addresses")
    is_lead: bool
    evidence: list[dict[str, Any]]
    status: Status
    origin: str = Field(description="The sensor or the analysed input that reported it")
    change: int = Field(description="The number of its last change")
    stored_at: datetime
    changed_at: datetime
    merged_into: str | None
    allowed_by: int | None = Field(description="The allow rule that hides it, or once did")


class Incidents(BaseModel):
    incidents: list[Incident]
    total: int = Field(description="How many match, whatever the limit")


class Changes(BaseModel):
    incidents: list[Incident]
    change: int = Field(description="The next request's `after`")


class Flows(BaseModel):
    flows: list[dict[str, Any]] = Field(description="With the columns of a flow file, the latest first")
    has_more: bool = Field(description="A limit on rows or on work was reached, so some may be left out")


class Host(BaseModel):
    address: str
    profile: HostProfile | None = Field(description="Each figure has a value for the hour and one for the day")
    incidents: list[Incident] = Field(description="The 50 most urgent, judged ones and leads included")


class Health(BaseModel):
    version: str
    incidents: dict[Status, int]
    sensors: list[Sensor]


class Preview(BaseModel):
    """Each list has the most urgent few."""

    rules: list[AllowRule]
    hidden: list[Incident]
    hidden_count: int
    confirmed: list[Incident] = Field(description="A warning: these stay, but their like would go unseen")
    confirmed_count: int
    kept_count: int = Field(description="Those that match in part, and stay for their other evidence")


class Verdict(BaseModel):
    id: int
    incident_id: str
    verdict: Judgement
    note: str
    given_by: str
    given_at: datetime
    undone_by: str | None
    undone_at: datetime | None


class Verdicts(BaseModel):
    verdicts: list[Verdict]


class Outcome(BaseModel):
    verdict: Verdict
    others: int = Field(description="Incidents that its rules hid, or that came back when it was undone")
