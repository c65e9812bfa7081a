"""The contest of 1999, which was scored by the mean cost of a test row."""

from redshank.lab.studies.study import FORESTS, KDD_10_PERCENT, KDD_99, NAMING_RULE, Part, Study, distinct
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import across
from redshank.schema.dataset import Dataset

_PLAN = Plan(("auto", "random-forest", "isolation-forest"))
_METRICS = ("cost", "class_accuracy", "detection_rate", "false_alarm_rate")


def _run(train: Dataset, test: Dataset) -> list[Part]:
    evaluation = evaluate(across(distinct(train), test, "families"), _PLAN)
    return [Part("Five classes", evaluation, _METRICS, {("auto", "cost"): 0.2331})]


STUDY = Study(
    name="kdd-cup",
    source="the winning entry of KDD Cup 1999",
    protocol="Train on the 10% file and test on every row of `corrected`, with the contest's cost matrix.",
    differences=(
        "The winner's cost stands beside auto, our default. All keep their defaults, and none sees the costs.",
        "We train on the distinct rows of the 10% file; entrants could also use the full training file.",
        FORESTS,
        NAMING_RULE,
    ),
    files=(KDD_10_PERCENT, "corrected"),
    origin=KDD_99,
    run=_run,
)
