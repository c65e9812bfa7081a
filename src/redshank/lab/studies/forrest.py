"""Do intrusions stand out from normal runs of the same program? On the traces of the University of New Mexico."""

from pathlib import Path
from threading import Event

import numpy as np
import polars as pl

from redshank.learn.metrics.intervals import proportion
from redshank.learn.protocols import hold_out
from redshank.pipeline.trace_training import TraceSet, train_on_traces
from redshank.schema.errors import FileError
from redshank.schema.evaluation import Estimate, Figure, Reproduction
from redshank.schema.wording import counted, listed
from redshank.sources.inputs import find_inputs

_PROGRAMS = ("sendmail", "lpr", "login", "ps")
_DETECTORS = ("auto", "stide", "ripper")
_PROTOCOL = (
    "For each program, train on 70% of the normal traces, and test on the rest and on the intrusions. An intrusion is "
    "a file of traces, and scores as its worst."
)
_DIFFERENCES = [
    "The papers test on whole sessions, and set no threshold. We hold out traces at random, and set one by default.",
    "These sets also served to choose the settings of auto, and the default false-alarm rate for few traces.",
]


class Forrest:
    def reproduce(self, folder: Path) -> Reproduction:
        figures, notes = list[Figure](), list[str]()
        for program in _PROGRAMS:
            given = TraceSet.read(find_inputs(_find(folder, program), Event()))
            is_tested = given.is_attack.copy()
            is_tested[hold_out(given.is_attack, np.random.default_rng(0))[0].test] = True
            training, tested = given.only(~is_tested), given.only(is_tested)
            file = tested.traces["name"].str.extract(r"([^/]*):\d+$")
            for detector in _DETECTORS:
                scores = train_on_traces(training, detector).score(tested.calls).with_columns(file=file)
                metrics, missed = _outcome(scores.filter(~tested.is_attack), scores.filter(tested.is_attack))
                setting = f"{program}, with {counted(int((~tested.is_attack).sum()), 'held-out normal trace')}"
                figures += [Figure(setting, detector, metric, ours, None) for metric, ours in metrics.items()]
                if missed:
                    notes.append(f"On {program}, {detector} puts a normal trace at or above {listed(missed, most=10)}.")
        source = "Forrest et al. (1996), and Lee and Stolfo (1998)"
        return Reproduction("forrest", source, _PROTOCOL, figures, [*_DIFFERENCES, *notes], [])


def _find(folder: Path, program: str) -> list[Path]:
    for path in sorted(folder.rglob(f"{program}*/intrusion")):
        if (normal := path.with_name("normal")).is_dir():
            return [normal, path]
    origin = "the traces from the University of New Mexico's Computer Immune Systems project"
    raise FileError(folder, f"found no {program}/normal and {program}/intrusion in or below it; fetch {origin}")


def _outcome(normal: pl.DataFrame, attacks: pl.DataFrame) -> tuple[dict[str, Estimate], list[str]]:
    """The metrics, and the intrusions that do not stand out."""
    attacks = attacks.with_columns(is_above=pl.col("score") > normal["score"].max())
    intrusions = attacks.group_by("file", maintain_order=True).agg(pl.any("is_above", "alarm"))
    flagged = {
        "intrusions_above_normal": intrusions["is_above"],
        "traces_above_normal": attacks["is_above"],
        "detection_rate": intrusions["alarm"],
        "false_alarm_rate": normal["alarm"],
    }
    metrics = {metric: proportion(int(each.sum()), len(each)) for metric, each in flagged.items()}
    return metrics, intrusions.filter(~pl.col("is_above"))["file"].to_list()


STUDY = Forrest()
