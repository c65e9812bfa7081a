"""Evolved fuzzy rules for the five classes of KDD Cup 99."""

from redshank.lab.studies.study import KDD_10_PERCENT, KDD_99, Part, Study, distinct
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Labelled, within
from redshank.schema.dataset import Dataset

_PLAN = Plan(("fuzzy-rules",))
_FOLDS = 5
_METRICS = ("detection_rate", "false_alarm_rate", "class_accuracy", "macro_recall")
_PUBLISHED = {("fuzzy-rules", "detection_rate"): 0.9895, ("fuzzy-rules", "false_alarm_rate"): 0.07}


def _run(kdd: Dataset) -> list[Part]:
    experiment = within(Labelled.of(distinct(kdd), "families"), "k-fold", _FOLDS, _PLAN.seed)
    return [Part("Five classes, without duplicate rows", evaluate(experiment, _PLAN), _METRICS, _PUBLISHED)]


STUDY = Study(
    name="gomez",
    source="Gomez and Dasgupta (2002), as surveyed by Zamani and Movahedi",
    protocol=f"{_FOLDS} folds of KDD Cup 99, as normal, DoS, probe, R2L and U2R, with fuzzy-rules at its defaults.",
    differences=(
        "The survey does not say which rows were used. Ours are the distinct rows of the 10% file, since its "
        "duplicates would put most test rows among the training rows.",
        "The survey gives only the form of a rule. The sets, the fitness and the weights are our own.",
        "Rules are evolved for the four attack classes, and the rule for normal is that none of those fires.",
    ),
    files=(KDD_10_PERCENT,),
    origin=KDD_99,
    run=_run,
)
