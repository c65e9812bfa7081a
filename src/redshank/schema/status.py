"""Where a stored incident stands."""

from typing import Literal, TypeAlias, get_args

Status: TypeAlias = Literal["open", "confirmed", "benign", "allowed", "withdrawn", "merged"]
"""`allowed`: an allow rule hides it. `withdrawn`: its origin reports it no more. `merged`: it is part of another."""

STATUSES: tuple[Status, ...] = get_args(Status)
IN_QUEUE: tuple[Status, ...] = ("open", "confirmed")
GONE: tuple[Status, ...] = ("withdrawn", "merged")
