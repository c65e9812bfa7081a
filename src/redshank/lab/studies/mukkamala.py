"""A support vector machine against a neural network, on a small sample."""

import numpy as np

from redshank.lab.studies.study import KDD_10_PERCENT, KDD_99, Part, Study, distinct
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import across, subset
from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError
from redshank.schema.evaluation import Evaluation

_PLAN = Plan(("svm", "mlp"))
_TRAIN_ROWS, _TEST_ROWS = 7312, 6980
_METRICS = ("accuracy", "detection_rate", "false_alarm_rate")
_PUBLISHED = {("svm", "accuracy"): 0.995, ("mlp", "accuracy"): 0.9925}


def _run(kdd: Dataset) -> list[Part]:
    return [
        Part("Rows as published", _on_a_sample(kdd), _METRICS, _PUBLISHED),
        Part("Without duplicate rows", _on_a_sample(distinct(kdd)), _METRICS, {}),
    ]


def _on_a_sample(kdd: Dataset) -> Evaluation:
    if len(kdd.features) < _TRAIN_ROWS + _TEST_ROWS:
        raise FileError(kdd.name, f"the study needs {_TRAIN_ROWS + _TEST_ROWS:,} distinct rows")
    rows = np.random.default_rng(_PLAN.seed).choice(len(kdd.features), _TRAIN_ROWS + _TEST_ROWS, replace=False)
    return evaluate(across(subset(kdd, rows[:_TRAIN_ROWS]), subset(kdd, rows[_TRAIN_ROWS:]), "binary"), _PLAN)


STUDY = Study(
    name="mukkamala",
    source="Mukkamala, Janoski and Sung (2002), as surveyed by Zamani and Movahedi",
    protocol=f"Attack or normal on KDD Cup 99, with {_TRAIN_ROWS:,} training and {_TEST_ROWS:,} test rows.",
    differences=(
        "The survey does not say which rows were used. Ours are drawn at random from the 10% file.",
        "The published network is the best of three. Ours is one network, and both methods keep their defaults.",
        "The survey calls the network's 99.25% a detection rate but compares it with an accuracy; we take it as one.",
        "The second table is our addition, since most rows of the file are duplicates.",
    ),
    files=(KDD_10_PERCENT,),
    origin=KDD_99,
    run=_run,
)
