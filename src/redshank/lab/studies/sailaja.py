"""Rules found by differential evolution against three classical methods, with all features and with few."""

from dataclasses import replace

from redshank.lab.studies.study import NSL_KDD, Part, Study
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Labelled, within
from redshank.schema.dataset import Dataset

_PLAN = Plan(("de-rules", "svm", "rbf-network", "random-forest"))
_FOLDS = 10
_METRICS = ("accuracy", "false_alarm_rate")
# fmt: off
REDUCED = (
    "service", "duration", "src_bytes", "dst_bytes", "count", "srv_count", "dst_host_srv_count",
    "dst_host_diff_srv_rate", "serror_rate", "dst_host_same_src_port_rate",
)
# fmt: on
_ON_ALL = {"de-rules": (0.9578, 0.016), "svm": (0.9535, 0.042), "rbf-network": (0.9267, 0.043)}
_ON_REDUCED = {"de-rules": (0.9212, 0.004), "svm": (0.9531, 0.045), "rbf-network": (0.8891, 0.101)}


def _run(rows: Dataset) -> list[Part]:
    return [
        _part("All features", rows, _PLAN, _ON_ALL),
        _part("The paper's reduced features", replace(rows, features=rows.features[REDUCED]), _PLAN, _ON_REDUCED),
        _part("Our reduct", rows, _with(select="rough-set"), {}),
        _part("All features, caution 1", rows, replace(_with(caution=1.0), detectors=("de-rules",)), _ON_ALL),
    ]


def _with(**settings: object) -> Plan:
    return replace(_PLAN, settings={**_PLAN.settings, **settings})


def _part(setting: str, rows: Dataset, plan: Plan, published: dict[str, tuple[float, float]]) -> Part:
    evaluation = evaluate(within(Labelled.of(rows, "binary"), "k-fold", _FOLDS, plan.seed), plan)
    figures = {(name, metric): pair[place] for name, pair in published.items() for place, metric in enumerate(_METRICS)}
    return Part(setting, evaluation, _METRICS, figures)


STUDY = Study(
    name="sailaja",
    source="Sailaja, Kiran Kumar and Sita Rama Murty (2011)",
    protocol="Attack or normal on the 20% file of NSL-KDD, in 10 folds. DE has 100 members and 200 generations.",
    differences=(
        "The paper does not say how a rule is encoded. Ours is a list of up to 20, each evolved in a run of its own.",
        "de-rules raises specificity to the power 8 in its fitness. The last table has the paper's plain product.",
        "The paper counts 8 reduced features and names 10. We use the 10.",
        "Our rough-set reduct is chosen anew inside each training fold.",
        "The paper mentions a random forest and gives no figure for it. Every detector keeps its defaults.",
    ),
    files=("KDDTrain+_20Percent.txt",),
    origin=NSL_KDD,
    run=_run,
)
