"""The broker's names. A message is a sensor's because of its subject, which the broker checks, and nothing else."""

import re

from redshank.schema.errors import UsageError

STREAM = "REDSHANK"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")


def data_subject(sensor: str) -> str:
    return f"redshank.data.{sensor}"


def control_subject(sensor: str) -> str:
    return f"redshank.control.{sensor}"


def sensor_of(subject: str) -> str:
    return subject.rpartition(".")[2]


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a sensor: use up to 63 letters, digits, - and _")
    return name
