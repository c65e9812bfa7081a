"""A profile of what benign rows keep to, mined as association rules and frequent episodes."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from redshank.learn.cleaning import clean
from redshank.learn.contract import OneClass, Training
from redshank.learn.encoding import Encoder, Number, Stepped, numbers_of
from redshank.learn.history import MOST_EARLIER
from redshank.learn.rules.cuts import short_decimal, stepped
from redshank.learn.rules.mining.associations import associations
from redshank.learn.rules.mining.choosing import Demands
from redshank.learn.rules.mining.serial import episodes
from redshank.learn.rules.mining.suggestions import suggestions
from redshank.learn.rules.table import Table
from redshank.learn.sampling import sampled
from redshank.learn.scorers.profile import Pattern, Profile, Sequences
from redshank.learn.scorers.rules import MOST_RULES
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.settings import Count, Positive, Share
from redshank.schema.wording import counted

_LEAST_ROWS = 30  # that a pattern rests on, however small the table


@dataclass(kw_only=True, repr=False, eq=False)
class Episodes(OneClass):
    """After Lee and Stolfo (1998). A row is as suspicious as the patterns that it breaks are reliable."""

    clean: bool = False  # the looser rules already survive hidden attacks, and clusters of steps mislead
    support: Share = 0.01
    confidence: Share = 0.9
    max_items: Annotated[int, Field(ge=0, le=4)] = 2  # on the left of an association rule
    rules_per_column: Annotated[int, Field(ge=1, le=16)] = 2  # at each of three levels of confidence
    history: Annotated[int, Field(ge=0, le=MOST_EARLIER)] = 7  # earlier flows of the host that an episode can span,
    window: Positive = 60.0  # and seconds
    max_rows: Count = 20_000

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        steps = stepped(Encoder.fit(frame, benign), frame, benign)
        self._steps = replace(steps, numbers=tuple(_fenced(each, benign[each.name]) for each in steps.numbers))
        return self._steps

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        """A profile is to be read, so there is one fit alone, on the cleaned rows if that is asked for."""
        fitted, held = self._benign_parts(training)
        profile = self.fit_scorer(clean(fitted) if self.clean and training.classes == 1 else fitted)
        return self._calibrate(self._reviewed(profile, held, training), None, held, training)

    def fit_scorer(self, training: Training) -> Profile:
        training = sampled(training, self.max_rows)
        table = Table.of(self._steps, training.rows, training.codes, 1)
        earlier = self.history if training.windows else 0
        rows = Sequences(training.inputs(), earlier, self.window)
        demands = Demands(max(_LEAST_ROWS, math.ceil(self.support * len(table.codes))), self.confidence)
        per_column = max(min(self.rules_per_column, MOST_RULES // 4 // len(table.fields)), 1)
        groups = list(associations(table, demands, self.max_items, per_column, training.random))
        if earlier:
            groups.append(episodes(rows, table, demands, training.random))
        elif self.history:
            training.notes.append(
                "without hosts and times in order there are no episodes, so only association rules apply"
            )
        if not any(groups):
            training.notes.append(
                "found no useful rule: the benign rows keep to no pattern, so nothing raises an alarm"
            )
        weighed = (tuple(_weighed(pattern, rows) for pattern in group) for group in groups if group)
        return Profile(tuple(weighed), earlier, float(self.window))

    def _reviewed(self, scorer: Profile, held: Matrix, training: Training) -> Profile:
        """With what the held-out rows and the attacks show, which changes no score."""
        rows = Sequences(held, scorer.earlier, scorer.seconds)
        groups = tuple(tuple(_counted(pattern, rows) for pattern in group) for group in scorer.groups)
        return replace(scorer, groups=groups, held_out=len(held), suggestions=self._suggestions(scorer, training))

    def _suggestions(self, profile: Profile, training: Training) -> tuple[Pattern, ...]:
        if not training.codes.any():
            return ()
        found = suggestions(sampled(training, 2 * self.max_rows, "sought features in"), self._steps, profile)
        if found:
            training.notes.append(
                f"`rules show` suggests as features {counted(len(found), 'pattern')} found only in attacks"
            )
        return found


def _fenced(number: Number, benign: pl.Series) -> Number:
    """With a cut on each side of all benign values, so that even a constant can be contradicted."""
    values = numbers_of(benign)
    if not isinstance(number, Stepped) or not len(values := values[np.isfinite(values)]):
        return number
    least, most = float(values.min()), float(values.max())
    gaps = (least - 0.01 * (abs(least) or 1), least), (most, most + 0.01 * (abs(most) or 1))
    fences = (short_decimal(*gap) for gap in gaps if -math.inf < gap[0] < gap[1] < math.inf)
    return replace(number, cuts=tuple(sorted({*number.cuts, *fences})))


def _counted(pattern: Pattern, rows: Sequences) -> Pattern:
    applied = int(np.count_nonzero(pattern.applies(rows)))
    return replace(pattern, applied=applied, kept=applied - int(np.count_nonzero(pattern.broken(rows))))


def _weighed(pattern: Pattern, rows: Sequences) -> Pattern:
    tried = _counted(pattern, rows)
    return replace(pattern, weight=round(math.log2((tried.applied + 2) / (tried.applied - tried.kept + 1)), 2))
