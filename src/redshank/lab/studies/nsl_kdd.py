"""NSL-KDD's standard split, whose test file holds attack types that training lacks."""

from redshank.lab.studies.study import FORESTS, NAMING_RULE, NSL_KDD, Part, Study
from redshank.learn.registry import DETECTORS
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import across
from redshank.schema.dataset import Dataset

_FAMILIES = ("neural", "rules", "immune")
_NETWORKS = [entry for entry in DETECTORS.values() if entry.family == "neural"]
_LEFT_OUT = [entry.name for entry in _NETWORKS if not entry.is_installed]
_WITHOUT_TORCH = f"These networks were left out, as they need PyTorch (pip install '.[deep]'): {', '.join(_LEFT_OUT)}."
_BY_FAMILY = [each.name for each in DETECTORS.values() if each.family in _FAMILIES and each.is_installed]
_PLAN = Plan(("auto", "random-forest", "isolation-forest", "mlp", *_BY_FAMILY))
_COMPARED = ("auto", "rnn")
_BINARY_METRICS = ("accuracy", "detection_rate", "false_alarm_rate", "roc_auc")


def _run(train: Dataset, test: Dataset) -> list[Part]:
    evaluation = evaluate(across(train, test, "families"), _PLAN)
    return [
        Part("Attack or normal", evaluation, _BINARY_METRICS, {(name, "accuracy"): 0.8328 for name in _COMPARED}),
        Part("Five classes", evaluation, ("class_accuracy",), {(name, "class_accuracy"): 0.8129 for name in _COMPARED}),
    ]


STUDY = Study(
    name="nsl-kdd",
    source="RNN-IDS, quoted second-hand",
    protocol="Train on KDDTrain+ and test on KDDTest+, with every detector at its defaults.",
    differences=(
        "The published figures are those of a recurrent network. They stand beside rnn, and auto, our default.",
        *([_WITHOUT_TORCH] if _LEFT_OUT else []),
        "Each detector is fitted once, on the five classes, and any alarm counts as an attack in the first table.",
        "These rows have no hosts or times, so episodes and dendritic-cells judge each row alone.",
        FORESTS,
        NAMING_RULE,
        "Papers put a few test-only attack names in different families. Ours follow the scoring of KDD Cup 99.",
    ),
    files=("KDDTrain+.txt", "KDDTest+.txt"),
    origin=NSL_KDD,
    run=_run,
)
