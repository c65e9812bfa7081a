"""How urgent an incident is."""

from typing import Literal, TypeAlias, get_args

Severity: TypeAlias = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
