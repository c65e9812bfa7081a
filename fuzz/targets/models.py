"""Model files. Mutations go inside the zip, so that they pass its checksums, and whatever loads is then used."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import redshank
from fuzz.model_edits import mutate, repacked
from fuzz.reading import as_files, one_in
from redshank.learn.model import Model
from redshank.learn.model_file import load_trained, save_model
from redshank.learn.registry import DETECTORS, TRACE_DETECTORS, Entry
from redshank.learn.traces.model import TraceModel
from redshank.pipeline.rulebooks import rulebook_of
from tests.support.connections import connections
from tests.support.sites import browsing

__all__ = ["LARGEST", "check", "mutate", "seeds"]
LARGEST = 1 << 20
_STORED = Path(__file__).parents[2] / "tests" / "learn" / "models"
_SMALL = {"n_estimators": 3, "trees": 3, "prototypes": 8, "population": 20, "generations": 5, "runs": 1, "max_rules": 3}
_SMALL |= {"subspaces": 3, "epochs": 1, "filters": 2, "later_filters": 2, "pretraining_epochs": 1, "sweeps": 1}
_NETWORKS = ("cnn", "lstm", "kitnet", "ae-rnn")  # the others bring no further operators
_ROWS, _LABELS = connections(200)
_EXTREMES = pl.DataFrame({"bytes": [1e300, None, -1e300], "service": ["new", None, ""], "rate": [np.inf, np.nan, 0]})
_NAMES = ["open", "read", "read", "write", "close", "exit"]
_CALLS = pl.DataFrame({"trace": np.arange(1200) // 24, "call": _NAMES * 200, "program": ["a"] * 600 + ["b"] * 600})


def check(content: bytes) -> None:
    model = load_trained("model", content)
    if isinstance(model, Model):
        scores = model.score(pl.concat([_ROWS[:70], _EXTREMES], how="diagonal"))["score"]
    elif isinstance(model, TraceModel):
        calls = _CALLS[570:650].with_columns(pl.col("call").replace("exit", "new").shuffle(0))
        scores = pl.concat([model.score(calls)["score"].cast(pl.Float64), model.surprise(calls).cast(pl.Float64)])
    else:
        with as_files(content, _traffic()) as (path, flows):
            redshank.analyze(flows, model=path, only="baseline")
        return
    assert scores.is_finite().all()
    if one_in(4, content):
        rulebook_of(model)


@cache
def _traffic() -> bytes:
    return browsing(2).head(300).write_csv().encode()


def seeds() -> Iterator[bytes]:
    """The stored files come first, as they need no training."""
    yield from (repacked(path.read_bytes()) for path in sorted(_STORED.glob("*/*.model")))
    for entry in DETECTORS.values():
        if entry.is_installed and (entry.family != "neural" or entry.name in _NETWORKS):
            yield _trained(entry, _ROWS, _LABELS)
    yield from (_trained(entry, _CALLS) for entry in TRACE_DETECTORS.values() if entry.is_installed)


def _trained(entry: Entry, *data: object) -> bytes:
    learner = entry.load()()
    learner.set_params(**{name: value for name, value in _SMALL.items() if name in learner.get_params()})
    with as_files(b"") as [path]:
        save_model(learner.fit(*data).model_, path)
        return repacked(path.read_bytes())
