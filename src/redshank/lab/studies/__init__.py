"""Experiments, most of them published ones run again. A new study is one module and one name in `STUDIES`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from redshank.schema.evaluation import Reproduction, SplicingStudy

STUDIES = (
    "laskov",
    "mukkamala",
    "sailaja",
    "gomez",
    "nsl-kdd",
    "kdd-cup",
    "unknown-attacks",
    "pisa",
    "danger",
    "adfa-ld",
    "forrest",
)


class Reproducible(Protocol):
    def reproduce(self, folder: Path) -> "Reproduction | SplicingStudy": ...


def load_study(name: str) -> Reproducible:
    study: Reproducible = import_module(f"{__name__}.{name.replace('-', '_')}").STUDY
    return study
