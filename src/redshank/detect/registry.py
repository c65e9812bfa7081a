"""Every stream detector and group, by the name that `--only` takes."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

from redshank.detect.behaviours import BEHAVIOURS
from redshank.detect.detector import Detector
from redshank.detect.hosts import HOST_DETECTORS
from redshank.detect.signatures import Signatures
from redshank.detect.site import Site
from redshank.learn.registry import DETECTORS
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings
from redshank.schema.wording import suggestion

Factory: TypeAlias = Callable[[Settings, Site], Detector]

GROUPS: dict[str, tuple[type[Detector], ...]] = {
    "behaviours": BEHAVIOURS,
    "rules": (Signatures,),
    "hosts": HOST_DETECTORS,
}
MODEL_NAMES = ("model", "anomaly", "known_attack")
"""The group that a saved model brings along, and its detectors."""

PROFILE_METHODS = {
    "peak": ("peak", "Peak"),
    "threshold": ("threshold", "Threshold"),
    "mean-std": ("mean_std", "MeanStd"),
    "multivariate": ("multivariate", "Multivariate"),
    "markov": ("markov", "Markov"),
    "time-series": ("time_series", "TimeSeries"),
    **{entry.name: ("one_class", "OneClass") for entry in DETECTORS.values() if entry.family == "one-class"},
}
"""The methods that judge host profiles. Those that are chosen share one set of profiles."""
BASELINE = ("peak",)

ON_REQUEST = {
    "sketch-pca": ("backbone.sketch_pca", "SketchPca"),
    "sketch-gamma": ("backbone.sketch_gamma", "SketchGamma"),
    "hough": ("backbone.hough", "Hough"),
    "kl-divergence": ("backbone.kl_divergence", "KlDivergence"),
    "backbone-vote": ("backbone.vote", "Vote"),
    "two-tier": ("two_tier", "TwoTier"),
    "negative-selection": ("immune.negative_selection", "NegativeSelection"),
    "dendritic-cells": ("immune.dendritic_cells", "DendriticCells"),
}
"""Detectors that run, and are imported, only when named."""


def choices() -> dict[str, tuple[type[Detector], ...]]:
    """Every name, with those detectors of the groups that it stands for."""
    others = dict.fromkeys(("baseline", *MODEL_NAMES, *PROFILE_METHODS, *ON_REQUEST), ())
    return GROUPS | others | {each.name: (each,) for group in GROUPS.values() for each in group}


def choose_detectors(names: Sequence[str]) -> list[Factory]:
    """The detectors with these names or in these groups; all the groups for no names."""
    every, known = [detector for group in GROUPS.values() for detector in group], choices()
    for name in names:
        if name not in known:
            raise UsageError(f"there is no detector or group {name!r}{suggestion(name, known)}")
    chosen: list[Factory] = [each for each in every if not names or any(each in known[name] for name in names)]
    wanted = {*names, *(BASELINE if not names or "baseline" in names else ())}
    methods = {
        name: _load(f"baseline.methods.{module}", class_name)
        for name, (module, class_name) in PROFILE_METHODS.items()
        if name in wanted
    }
    if methods:
        chosen.append(partial(_load("baseline.detector", "Baseline"), methods=methods))
    return chosen + [_load(*place) for name, place in ON_REQUEST.items() if name in names]


def _load(module: str, class_name: str) -> Any:
    return getattr(import_module(f"redshank.detect.{module}"), class_name)
