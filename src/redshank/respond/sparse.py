"""JSON for schemas in which an unknown value is left out, never null."""

import json
from typing import Any

from redshank.respond.json_lines import timestamp


def sparse_json(record: dict[str, Any]) -> str:
    return json.dumps(_pruned(record), default=timestamp)


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item)) not in (None, "", [], {})}
    if isinstance(value, list | tuple):
        return [kept for item in value if (kept := _pruned(item)) is not None]
    return value
