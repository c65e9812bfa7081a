"""What the store holds, as JSON."""

import json
from datetime import datetime
from typing import Any

from fastapi.responses import JSONResponse

from redshank.respond.json_lines import incident_record, timestamp
from redshank.schema.stored import StoredIncident
from redshank.store.flows.searching import Found


class Answer(JSONResponse):
    """In ASCII, as `--format json` is, so that any text from traffic survives and none can steer a terminal."""

    def render(self, content: object) -> bytes:
        return f"{json.dumps(content, default=_plain)}\n".encode()


def stored_record(stored: StoredIncident) -> dict[str, Any]:
    return incident_record(stored.incident) | {name: each for name, each in vars(stored).items() if name != "incident"}


def flows_record(found: Found) -> dict[str, Any]:
    return {"flows": found.rows.to_dicts(), "has_more": found.has_more}


def _plain(value: object) -> object:
    return timestamp(value) if isinstance(value, datetime) else vars(value)
