"""A stretch of time to which a run is narrowed."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from redshank.schema.errors import UsageError

_LEAST_EPOCH = 1e8  # a smaller number is a year or a date
_DAWN, _DUSK = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Span:
    """From `since`, up to but not including `until`."""

    since: datetime = _DAWN
    until: datetime = _DUSK

    @classmethod
    def parse(cls, since: str | datetime | None, until: str | datetime | None, time_zone: str) -> "Span":
        """A time is ISO 8601 or seconds since 1970. One without an offset is in `time_zone`."""
        span = cls(_time(since, time_zone) or cls.since, _time(until, time_zone) or cls.until)
        if span.since >= span.until:
            raise UsageError(f"the start, {since}, is not before the end, {until}")
        return span

    @property
    def is_narrow(self) -> bool:
        return self != Span()


def _time(given: str | datetime | None, time_zone: str) -> datetime | None:
    if given is None:
        return None
    try:
        if isinstance(given, str) and given.replace(".", "", 1).isdigit() and float(given) >= _LEAST_EPOCH:
            return datetime.fromtimestamp(float(given), UTC)
        time = datetime.fromisoformat(given) if isinstance(given, str) else given
        return time.replace(tzinfo=time.tzinfo or ZoneInfo(time_zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(f"{given!r} is not a time such as 2024-05-01T13:30 or 2024-05-01T13:30+02:00") from None
