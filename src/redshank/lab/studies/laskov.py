"""Supervised against unsupervised methods, on known attacks and then on unseen ones."""

import numpy as np

from redshank.lab.studies.study import KDD_10_PERCENT, KDD_99, Part, Study, distinct
from redshank.learn.protocols import unseen
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Experiment, Labelled, subset, within
from redshank.schema.dataset import Dataset

_PLAN = Plan(("decision-tree", "knn", "mlp", "svm", "gamma", "kmeans", "single-linkage"), false_alarm_rate=0.01)
_BENIGN_ROWS, _ROWS_PER_ATTACK, _FOLDS = 10_000, 100, 3
_METRICS = ("detection_rate", "false_alarm_rate")
_PUBLISHED = {("decision-tree", "detection_rate"): 0.95, ("decision-tree", "false_alarm_rate"): 0.01}


def _run(kdd: Dataset) -> list[Part]:
    random = np.random.default_rng(_PLAN.seed)
    sample = _balanced(Labelled.of(distinct(kdd)), random)
    types, table = Labelled.of(sample), Labelled.of(sample, "binary")
    attacks = 1 + random.permutation(len(types.classes) - 1)
    groups = {f"group {fold + 1}": attacks[fold::_FOLDS].tolist() for fold in range(_FOLDS)}
    unknown = Experiment(table, "unseen", unseen(types.codes, groups, random))
    return [
        Part("Known attacks", evaluate(within(table, "k-fold", _FOLDS), _PLAN), _METRICS, _PUBLISHED),
        Part("Unseen attacks", evaluate(unknown, _PLAN), _METRICS, {}),
    ]


def _balanced(table: Labelled, random: np.random.Generator) -> Dataset:
    """Two floods would otherwise be nearly all of the attacks."""
    classes = (random.permutation(np.flatnonzero(table.codes == code)) for code in range(len(table.classes)))
    rows = [each[: _ROWS_PER_ATTACK if code else _BENIGN_ROWS] for code, each in enumerate(classes)]
    return subset(table.dataset, np.concatenate(rows))


STUDY = Study(
    name="laskov",
    source="Laskov, Düssel, Schäfer and Rieck (2005), as surveyed by Zamani and Movahedi",
    protocol="Four supervised and three unsupervised methods on KDD Cup 99. Published: the supervised ones fall on "
    "unseen attacks, and the others do not.",
    differences=(
        f"The survey gives no sample. Ours is {_BENIGN_ROWS:,} benign rows and at most {_ROWS_PER_ATTACK} of each "
        "attack type, drawn from the distinct rows of the 10% file.",
        f"Known attacks: {_FOLDS} folds. Unseen attacks: the types are dealt at random into {_FOLDS} groups, and each "
        "group is tested without having been trained on.",
        "Each threshold is set for 1% false alarms on held-out training rows, not read off the test's ROC curve.",
        "The unsupervised methods train on benign rows only, and no method's settings are tuned.",
        "The survey's text gives a number only for the tree on known attacks.",
    ),
    files=(KDD_10_PERCENT,),
    origin=KDD_99,
    run=_run,
)
