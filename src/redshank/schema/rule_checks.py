"""What a back-test finds of one rule."""

from datetime import datetime
from typing import NamedTuple

from redshank.schema.findings import Endpoints


class Tried(NamedTuple):
    rule: str
    matches: int = 0
    hosts: int = 0  # that set it off
    first: datetime | None = None
    example: Endpoints | None = None  # the first match
