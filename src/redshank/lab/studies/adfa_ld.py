"""ADFA-LD, trained on its 833 normal traces alone."""

from pathlib import Path
from threading import Event

import numpy as np
import polars as pl

from redshank.lab.studies.finding import nearest
from redshank.learn.metrics.intervals import proportion
from redshank.learn.metrics.ranking import Ranking
from redshank.learn.registry import TRACE_DETECTORS
from redshank.learn.traces.model import NORMAL
from redshank.pipeline.trace_training import TraceSet, train_on_traces
from redshank.schema.errors import FileError
from redshank.schema.evaluation import Estimate, Figure, Reproduction
from redshank.sources.inputs import find_inputs

_TRAINING, _DEFAULT = "Training_Data_Master", "auto"
_CHOOSING = ("Adduser", "Hydra_FTP", "Java_Meterpreter")
_ALL = "All six attack types, and all validation traces"
_PUBLISHED = {(_ALL, _DEFAULT, "roc_auc"): 0.928, (_ALL, _DEFAULT, "false_alarms_at_90"): 0.13}
_DIFFERENCES = [
    "The published figures are the best that are quoted for this set, and come from other methods.",
    f"Settings were chosen on the UNM sets, on {', '.join(_CHOOSING)}, and on every other validation trace in order "
    "of name. The last table has none of those.",
    "The detection and false-alarm rates are at each model's own threshold, for 1% false alarms on training traces.",
    "`length` scores a trace by its number of calls.",
]


class AdfaLd:
    def reproduce(self, folder: Path) -> Reproduction:
        given = TraceSet.read(find_inputs([_find(folder)], Event()))
        is_training = given.traces["name"].str.contains(_TRAINING, literal=True).to_numpy()
        training, tested = given.only(is_training), given.only(~is_training)
        detectors = [name for name, entry in TRACE_DETECTORS.items() if entry.is_installed]
        scores = {name: train_on_traces(training, name).score(tested.calls) for name in detectors}
        scores["length"] = tested.traces.select(score="calls")
        figures = [
            Figure(setting, name, metric, ours, _PUBLISHED.get((setting, name, metric)))
            for setting, is_used in _settings(tested.traces).items()
            for name, found in scores.items()
            for metric, ours in _metrics(found.filter(is_used), tested.is_attack[is_used]).items()
        ]
        protocol = "Train on the normal training traces; test on the validation traces and the attacks."
        return Reproduction("adfa-ld", "Creech and Hu (2013)", protocol, figures, _DIFFERENCES, [])


def _find(folder: Path) -> Path:
    if found := nearest(folder, "ADFA-LD.zip") or next((each.parent for each in folder.rglob(_TRAINING)), None):
        return found
    raise FileError(
        folder, f"found neither ADFA-LD.zip nor {_TRAINING} in or below it; fetch ADFA-LD from UNSW Canberra"
    )


def _settings(traces: pl.DataFrame) -> dict[str, np.ndarray]:
    is_normal, is_choosing = (traces["label"].is_in(names).to_numpy() for names in ([NORMAL], _CHOOSING))
    is_unused_normal = is_normal & (is_normal.cumsum() % 2 == 0)
    return {
        _ALL: np.ones(len(traces), bool),
        "The other three attack types, and all validation traces": ~is_choosing,
        "The other three attack types, and the unused validation traces": is_unused_normal | ~(is_normal | is_choosing),
    }


def _metrics(found: pl.DataFrame, is_attack: np.ndarray) -> dict[str, Estimate]:
    scores = found["score"].cast(pl.Float64).to_numpy()
    least = np.quantile(scores[is_attack], 0.1, method="lower")
    flagged = {"false_alarms_at_90": scores[~is_attack] >= least}
    if "alarm" in found:
        alarms = found["alarm"].to_numpy()
        flagged |= {"detection_rate": alarms[is_attack], "false_alarm_rate": alarms[~is_attack]}
    rates = {metric: proportion(each.sum(), len(each)) for metric, each in flagged.items()}
    return {"roc_auc": Ranking.of(is_attack, scores).roc_auc(), **rates}


STUDY = AdfaLd()
