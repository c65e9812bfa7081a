"""From the settings to outputs that are ready to send."""

from collections.abc import Sequence
from datetime import UTC, datetime

from redshank.respond.notifying.channel import Channel, DeliveryError
from redshank.respond.notifying.files import FileChannel
from redshank.respond.notifying.syslog import SyslogChannel
from redshank.schema.errors import RedshankError
from redshank.schema.findings import Evidence, Incident, Traffic
from redshank.schema.settings import OutputSettings
from redshank.schema.severity import is_at_least


class Output:
    """Making one reads its secret and checks its URL, and contacts nobody."""

    def __init__(self, settings: OutputSettings) -> None:
        self.settings, self.name = settings, settings.name
        self.is_rate_limited = not (settings.syslog or settings.file)  # a log takes every line
        try:
            self._channel = _channel(settings)
        except OSError as error:
            raise RedshankError(f"output {self.name!r}: {self._cause(error)}") from None

    def wants(self, incident: Incident) -> bool:
        is_of_kind = not self.settings.kinds or not set(self.settings.kinds).isdisjoint(incident.kinds)
        return is_of_kind and is_at_least(incident.severity, self.settings.min_severity)

    def send(self, incidents: Sequence[Incident]) -> None:
        try:
            self._channel.send(incidents)
        except OSError as error:
            raise DeliveryError(self._cause(error)) from None

    def _cause(self, error: OSError) -> str:
        return f"{self.settings.syslog or self.settings.file or self.settings.url_file}: {error.strerror or error}"


def _channel(settings: OutputSettings) -> Channel:
    if settings.syslog or settings.file:
        return (SyslogChannel if settings.syslog else FileChannel)(settings)
    from redshank.respond.notifying.services import ServiceChannel

    return ServiceChannel(settings)


def trial_incident() -> Incident:
    """For `redshank notify`. Its addresses are those kept for documentation."""
    now, sources, targets = datetime.now(UTC), ("192.0.2.1",), ("192.0.2.2",)
    evidence = Evidence(
        kind="anomaly", detector="test", sources=sources, targets=targets, source_count=1, target_count=1, start=now,
        end=now, techniques=(), summary="nothing has happened", observations=(), traffic=Traffic(()), subject="test",
        actor="redshank notify", action="sent this", direction="external", strength=0.5,
    )  # fmt: skip
    return Incident(
        id="0" * 12, title="This is a test message", severity="low", score=0, start=now, end=now, kinds=("anomaly",),
        sources=sources, targets=targets, evidence=(evidence,),
    )  # fmt: skip
