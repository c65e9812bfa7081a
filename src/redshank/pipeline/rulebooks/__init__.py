"""From a saved model to its `Rulebook`. Each kind of scorer with rules has a reader, which gives None for others."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from redshank.learn.model import Model
from redshank.learn.model_file import load_trained
from redshank.learn.registry import DETECTORS
from redshank.learn.state import State
from redshank.learn.traces.model import NORMAL, TraceModel
from redshank.pipeline.rulebooks.calls import read_call_rules
from redshank.pipeline.rulebooks.fuzzy import read_fuzzy
from redshank.pipeline.rulebooks.lists import read_list
from redshank.pipeline.rulebooks.profile import read_profile
from redshank.pipeline.rulebooks.tree import read_tree
from redshank.schema.errors import DataError, FileError
from redshank.schema.rulebook import Rulebook
from redshank.schema.wording import listed

_READERS: tuple[Callable[[Model, Rulebook], Rulebook | None], ...] = (read_tree, read_list, read_fuzzy, read_profile)
"""Each fills in the rules of a book that has none yet."""

WITH_RULES = (
    "decision-tree",
    *(entry.name for entry in DETECTORS.values() if entry.family == "rules"),
    "clonal-selection",
)


def load_rulebook(path: Path) -> Rulebook:
    model = load_trained(path)
    try:
        book = None if isinstance(model, State) else rulebook_of(model)
    except DataError as error:
        raise FileError(path, str(error)) from None
    if book is None:
        what = "a baseline" if isinstance(model, State) else _detector(model)
        others = listed(WITH_RULES, most=len(WITH_RULES))
        raise FileError(path, f"{what} has no rules to show; the detectors with rules are {others}")
    return book


def rulebook_of(model: Model | TraceModel) -> Rulebook | None:
    data = model.about.get("data")
    blank = Rulebook(_detector(model), (), NORMAL, (), is_ordered=True)
    blank = replace(blank, trained_on=str(data.get("name", "")) if isinstance(data, dict) else "")
    if isinstance(model, TraceModel):
        return read_call_rules(model, blank)
    blank = replace(blank, benign=model.classes[0], columns=tuple(model.encoder.columns))
    readers = (read_profile,) if model.history else _READERS
    return next(filter(None, (read(model, blank) for read in readers)), None)


def _detector(model: Model | TraceModel) -> str:
    return str(model.about.get("detector", "this model"))[:100]
