"""A model's columns in network units."""

from redshank.learn.explaining import Driver
from redshank.schema.findings import Observation
from redshank.schema.wording import quantity

_UNITS = {
    ("bytes", "size"): "B",
    ("seconds", "duration", "gap"): "s",
    ("packets",): "packets",
    ("count",): "flows",
    ("rate", "share"): "%",
}


def driver_phrase(driver: Driver) -> str:
    """`dst_packets 0 (usually 12)`."""
    unit = _unit(driver.column)
    seen, usual = (_spelled(value, unit) for value in (driver.seen, driver.usual))
    return f"{driver.column} {seen} (usually {usual})"


def driver_observation(driver: Driver) -> Observation:
    """A category is no number, so its name holds both values, and 1 stands for yes."""
    if not (isinstance(driver.seen, float | int) and isinstance(driver.usual, float | int)):
        return Observation(driver_phrase(driver), 1, "", 0)
    unit = _unit(driver.column)
    return Observation(driver.column, _scaled(driver.seen, unit), unit, _scaled(driver.usual, unit))


def _unit(column: str) -> str:
    return next((unit for endings, unit in _UNITS.items() if column.endswith(endings)), "")


def _scaled(value: float, unit: str) -> float:
    return 100 * value if unit == "%" else value


def _spelled(value: float | str | None, unit: str) -> str:
    if isinstance(value, float | int):
        return quantity(_scaled(value, unit), unit if unit in ("B", "s", "%") else "")
    return value or "none"
