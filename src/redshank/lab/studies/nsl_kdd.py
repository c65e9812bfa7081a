"""NSL-KDD's standard split, whose test file holds attack types that training lacks."""

from redshank.lab.studies.study import FORESTS, NAMING_RULE, Part, Study
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import across
from redshank.schema.dataset import Dataset

_PLAN = Plan(("auto", "random-forest", "isolation-forest"))
_BINARY_METRICS = ("accuracy", "detection_rate", "false_alarm_rate", "roc_auc")


def _run(train: Dataset, test: Dataset) -> list[Part]:
    evaluation = evaluate(across(train, test, "families"), _PLAN)
    return [
        Part("Attack or normal", evaluation, _BINARY_METRICS, {("auto", "accuracy"): 0.8328}),
        Part("Five classes", evaluation, ("class_accuracy",), {("auto", "class_accuracy"): 0.8129}),
    ]


STUDY = Study(
    name="nsl-kdd",
    source="RNN-IDS, quoted second-hand",
    protocol="Train on KDDTrain+ and test on KDDTest+, with every detector at its defaults.",
    differences=(
        "The published figures are those of a recurrent network. They stand beside auto, our default.",
        "Each detector is fitted once, on the five classes, and any alarm counts as an attack in the first table.",
        FORESTS,
        NAMING_RULE,
        "Papers put a few test-only attack names in different families. Ours follow the scoring of KDD Cup 99.",
    ),
    files=("KDDTrain+.txt", "KDDTest+.txt"),
    origin="NSL-KDD from https://www.unb.ca/cic/datasets/nsl.html",
    run=_run,
)
