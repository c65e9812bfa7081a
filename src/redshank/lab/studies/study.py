"""What the studies share: finding their files, and setting our figures beside the published ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from redshank.lab.studies.finding import nearest
from redshank.pipeline.experiments import subset
from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError
from redshank.schema.evaluation import Evaluation, Figure, Reproduction
from redshank.schema.wording import listed
from redshank.sources.tables import read_dataset

KDD_99 = "KDD Cup 1999 from https://kdd.ics.uci.edu/databases/kddcup99/"
NSL_KDD = "NSL-KDD from https://www.unb.ca/cic/datasets/nsl.html"
KDD_10_PERCENT = "kddcup.data_10_percent"
FORESTS = (
    "The forests are scikit-learn's, at its default size, behind our encoding. The isolation forest trains on benign "
    "rows, with a threshold for 1% false alarms."
)
NAMING_RULE = (
    "An alarm with no known class counts as the family that the detector's own classifier finds likeliest, or for a "
    "one-class detector as the commonest family of the training rows. The test labels play no part in that."
)


class Part(NamedTuple):
    """One table of a study."""

    setting: str
    evaluation: Evaluation
    metrics: Sequence[str]
    published: Mapping[tuple[str, str], float]  # by detector and metric

    def figures(self) -> list[Figure]:
        return [
            Figure(
                self.setting, each.detector, metric, each.metrics[metric], self.published.get((each.detector, metric))
            )
            for each in self.evaluation.results
            for metric in self.metrics
        ]


@dataclass(frozen=True)
class Study:
    name: str
    source: str
    protocol: str
    differences: Sequence[str]
    files: Sequence[str]  # as published; they may also end in .gz
    origin: str
    run: Callable[..., Sequence[Part]]  # takes a data set for each file

    def reproduce(self, folder: Path) -> Reproduction:
        parts = self.run(*(read_dataset([path]) for path in self._find(folder)))
        figures = [figure for part in parts for figure in part.figures()]
        warnings = list(dict.fromkeys(warning for part in parts for warning in part.evaluation.warnings))
        return Reproduction(self.name, self.source, self.protocol, figures, list(self.differences), warnings)

    def _find(self, folder: Path) -> list[Path]:
        found = {name: nearest(folder, name) for name in self.files}
        if missing := [name for name, path in found.items() if path is None]:
            raise FileError(folder, f"found no {listed(missing)} in or below it; fetch {self.origin}")
        return list(filter(None, found.values()))


def distinct(dataset: Dataset) -> Dataset:
    """The first of each set of rows with the same features and label."""
    rows = dataset.features if dataset.labels is None else dataset.features.with_columns(_label=dataset.labels)
    return subset(dataset, rows.hash_rows().arg_unique().to_numpy())
