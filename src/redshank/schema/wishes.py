"""What an analyst wants of a sensor. The console stores it, an engine relays it, and the sensor obeys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redshank.schema.errors import UsageError

MOST_FILTER_LENGTH = 1000


@dataclass(frozen=True)
class Wish:
    is_paused: bool = False
    capture_filter: str = ""  # if empty, the one that the sensor was started with

    def __post_init__(self) -> None:
        text = self.capture_filter
        if len(text) > MOST_FILTER_LENGTH or not (text.isascii() and text.isprintable()):
            raise UsageError(f"a capture filter is one line of at most {MOST_FILTER_LENGTH:,} ASCII characters")

    def is_shown_in(self, health: Mapping[str, Any]) -> bool:
        """Whether the sensor has heard it. It may still have refused the filter."""
        return (self.is_paused, self.capture_filter) == (health["is_paused"], health["wished_filter"])
