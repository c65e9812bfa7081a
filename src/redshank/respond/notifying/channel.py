"""What every kind of output has in common."""

from collections.abc import Sequence
from typing import Protocol

from redshank.schema.errors import RedshankError
from redshank.schema.findings import Incident


class DeliveryError(RedshankError):
    """Its text holds no secret."""


class Channel(Protocol):
    def send(self, incidents: Sequence[Incident]) -> None:
        """As one message, or as a line each. Raises `DeliveryError` or `OSError` unless all were taken."""
