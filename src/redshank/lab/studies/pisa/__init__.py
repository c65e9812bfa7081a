"""Pagano, Callegari and Giordano's three networks on backbone traffic, and what weighting does for rare classes.

`mawi` follows the talk's protocol. Where its traffic is not at hand, `stand_in` mixes other labelled captures.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from redshank.lab.studies.finding import nearest
from redshank.lab.studies.pisa.material import SEED, Material
from redshank.lab.studies.pisa.mawi import find_days, mawi_material
from redshank.lab.studies.pisa.stand_in import stand_in_material
from redshank.lab.studies.unknown_attacks.truth import TRUTH
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import across
from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError
from redshank.schema.evaluation import Evaluation, Figure, Reproduction, Result
from redshank.schema.wording import listed
from redshank.sources.tables.labels import commonest_first

_METRICS = ("detection_rate", "accuracy", "false_alarm_rate")
_BINARY = {"mlp": (0.698, 0.907, 0.076), "rnn": (0.735, 0.804, 0.190), "cnn": (0.926, 0.899, 0.103)}
_MULTICLASS = {"mlp": (0.780, 0.914, 0.075), "rnn": (0.642, 0.918, 0.059), "cnn": (0.859, 0.897, 0.099)}
_MACRO_RECALL = {"cnn": 0.21}  # from the talk's one confusion matrix
_OUR_TRAINING = {"with our class weights": "pisa-multiclass", "with our defaults": "none"}
_ENOUGH_ROWS = 100
_DIFFERENCES = (
    "The features are scaled by our encoding. The talk does not say how it scaled them.",
    "Detection, accuracy and false alarms take any attack class as an alarm, as the talk's figures do.",
    "Each network is fitted once, with one seed. The intervals cover only the draw of test rows.",
)


class Pisa:
    def __init__(self, networks: Sequence[str] = tuple(_BINARY)) -> None:
        self._networks = networks

    def reproduce(self, folder: Path) -> Reproduction:
        material = _material(folder)
        binary = self._evaluate(material, "pisa-binary", "none")
        plain = self._evaluate(material, "pisa-multiclass", "none")
        ours = {how: self._evaluate(material, preset, "balanced") for how, preset in _OUR_TRAINING.items()}
        figures, missed = list[Figure](), list[str]()
        for name in self._networks:
            figures += _rates("Attack or normal, the talk's settings", binary[name], _BINARY[name])
            title = "Every class, the talk's settings"
            figures += [
                *_rates(title, plain[name], _MULTICLASS[name]),
                _macro(title, plain[name], _MACRO_RECALL.get(name)),
            ]
            missed += _unpredicted(plain[name], material.train, "with the talk's settings")
            for how, results in ours.items():
                title, result = f"Every class, {how}", results[name]
                figures += [*_rates(title, result, (None,) * len(_METRICS)), _macro(title, result, None)]
                missed += _unpredicted(result, material.train, how)
        sizes = f"Rows for training: {_sizes(material.train)}.", f"Rows for testing: {_sizes(material.test)}."
        differences = [*material.differences, *sizes, *_DIFFERENCES]
        warnings = [*material.warnings, *plain.warnings, *missed]
        source = "Pagano, Callegari and Giordano (2020)"
        return Reproduction("pisa", source, material.protocol, figures, differences, warnings)

    def _evaluate(self, material: Material, preset: str, class_weight: str) -> Evaluation:
        experiment = across(material.train, material.test, "binary" if preset == "pisa-binary" else "names")
        return evaluate(experiment, Plan(self._networks, None, {"preset": preset, "class_weight": class_weight}, SEED))


def _material(folder: Path) -> Material:
    if days := find_days(folder):
        return mawi_material(days)
    if truth := nearest(folder, TRUTH):
        return stand_in_material(truth)
    pair = "such as 201807021400.pcap.gz and 20180702_anomalous_suspicious.csv"
    raise FileError(folder, f"found no MAWI capture with its MAWILab labels, {pair}, and no {TRUTH} to stand in")


def _rates(title: str, result: Result, published: Sequence[float | None]) -> list[Figure]:
    pairs = zip(_METRICS, published, strict=True)
    return [Figure(title, result.detector, metric, result.metrics[metric], theirs) for metric, theirs in pairs]


def _macro(title: str, result: Result, published: float | None) -> Figure:
    return Figure(title, result.detector, "macro_recall", result.metrics["macro_recall"], published)


def _unpredicted(result: Result, train: Dataset, how: str) -> Iterator[str]:
    predicted = {name for row in result.confusion.values() for name, count in row.items() if count}
    if names := [name for name, rows in _classes(train).items() if rows >= _ENOUGH_ROWS and name not in predicted]:
        yield f"{result.detector} {how} never predicts {listed(names, most=12)}, with {_ENOUGH_ROWS}+ training rows"


def _classes(dataset: Dataset) -> dict[str, int]:
    return {} if dataset.labels is None else commonest_first(dataset.labels)


def _sizes(dataset: Dataset) -> str:
    return listed([f"{name} {rows:,}" for name, rows in _classes(dataset).items()], most=12)


STUDY = Pisa()
