"""What every rule learner shares: exact bounds, rows held out, graded rules, and a word when none is useful."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
import polars as pl
from pydantic import Field

from redshank.learn.columns import Columns
from redshank.learn.contract import Classifier, Training
from redshank.learn.encoding import Encoder
from redshank.learn.rules.cuts import stepped
from redshank.learn.rules.table import Table
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.rules import MOST_RULES, Conjunction, RuleList, first_match
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count

RuleCount: TypeAlias = Annotated[int, Field(ge=1, lt=MOST_RULES)]

_HELD_OUT_SHARE = 0.2
_LEAST_Z = 3.0  # standard errors by which the alarms must beat chance


@dataclass(kw_only=True, repr=False, eq=False)
class RuleLearner(Classifier):
    """A subclass finds conjunctions, in order. Each takes its class and score from the training rows it decides."""

    max_rows: Count = 100_000

    @abstractmethod
    def find_rules(self, table: Table, random: np.random.Generator) -> Sequence[Conjunction]:
        """Without the default rule, which is added."""

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        self._steps = stepped(super()._encoder(frame, benign), frame, benign)
        return self._steps

    def fit_scorer(self, training: Training) -> Scorer:
        searched, held = hold_out(sampled(training, self.max_rows))
        table = Table.of(self._steps, searched.rows, searched.codes, training.classes)
        return Classified(graded(self.find_rules(table, training.random), searched, held))


def hold_out(training: Training) -> tuple[Training, Training]:
    """The rows to search, and a fifth of each class on which to count what the rules are worth."""
    is_held = np.zeros(len(training.codes), bool)
    is_held[training.share_of_each_class(_HELD_OUT_SHARE)] = True
    return training.only(~is_held), training.only(is_held)


def graded(found: Sequence[Conjunction], searched: Training, held: Training) -> RuleList:
    """Rules that decide no searched row are dropped. The held-out rows move neither a rule nor its class."""
    rules = [*found, ()]
    rules = [rule for rule, counts in zip(found, _decided(rules, searched), strict=False) if rule and counts.any()]
    rules.append(())
    counts, held_counts = _decided(rules, searched), _decided(rules, held)
    smoothed = counts + (counts.sum(axis=0) + 1) / (counts.sum() + searched.classes)  # by one average row
    is_alarm = smoothed[:, 0] < smoothed[:, 1:].sum(axis=1)
    note_if_useless(held_counts[is_alarm], held)
    return RuleList(tuple(rules), smoothed / smoothed.sum(axis=1, keepdims=True), held_counts.astype(np.int32))


def note_if_useless(alarms: np.ndarray, held: Training) -> None:
    """`alarms` counts, by rule and class, the held-out rows that raise one."""
    rows, attacks, raised = len(held.codes), int(np.count_nonzero(held.codes)), int(alarms.sum())
    excess = int(alarms[:, 1:].sum()) * rows - raised * attacks
    variance = attacks * (rows - attacks) * raised * (rows - raised) / max(rows, 1)
    if not len(alarms):
        held.notes.append("found no useful rule, so every row counts as benign")
    elif rows <= _LEAST_Z**2 or not attacks:  # even faultless rules would fail the test below
        held.notes.append("too few rows are held out to tell whether the rules are useful")
    elif excess <= _LEAST_Z * variance**0.5:
        held.notes.append(f"found no useful rule: on {rows:,} held-out rows, the alarms are no better than chance")


def _decided(rules: Sequence[Conjunction], training: Training) -> np.ndarray:
    """By rule and class, the rows that meet it first."""
    cells = first_match(rules, Columns.of(np.asfortranarray(training.rows))) * training.classes + training.codes
    return np.bincount(cells, minlength=len(rules) * training.classes).reshape(len(rules), -1)
