"""Published experiments, run again with our detectors. A new study is one short file and one name in `STUDIES`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from redshank.lab.studies.study import Study

STUDIES = ("laskov", "mukkamala", "nsl-kdd", "kdd-cup")


def load_study(name: str) -> "Study":
    study: Study = import_module(f"{__name__}.{name.replace('-', '_')}").STUDY
    return study
