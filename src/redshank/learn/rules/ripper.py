"""An ordered list of rules, grown greedily and kept short by their description length."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from redshank.learn.rules.induction.covering import induce
from redshank.learn.rules.induction.growing import Condition
from redshank.learn.rules.learner import RuleLearner
from redshank.learn.rules.table import Boxes, Table
from redshank.learn.scorers.rules import Conjunction


@dataclass(kw_only=True, repr=False, eq=False)
class Ripper(RuleLearner):
    """RIPPER (Cohen 1995), which Lee and Stolfo (1998) applied to connection records.

    Benign is the default class even where attacks outnumber it, or all unfamiliar traffic would be called an attack.
    """

    passes: Annotated[int, Field(ge=0, le=16)] = 2  # of optimisation; with none, this is IREP*

    def find_rules(self, table: Table, random: np.random.Generator) -> list[Conjunction]:
        rules = self._induced(table, table.codes, random)
        if table.classes > 2:  # attacks that cannot be told from each other get no rule under any one name
            for box in rules:
                table = table.only(~table.inside(box))
            rules += self._induced(table, np.sign(table.codes), random) if table.codes.any() else []
        return [table.conjunction(box) for box in rules]

    def _induced(self, table: Table, codes: np.ndarray, random: np.random.Generator) -> list[Boxes]:
        is_ordered = np.array([field.kind == "number" for field in table.fields])
        induced = induce(table.levels.T, codes, random, is_ordered=is_ordered, passes=self.passes, default=0)
        return [_box(rule, table) for rule in induced.rules]


def _box(rule: tuple[Condition, ...], table: Table) -> Boxes:
    low, high = np.zeros_like(table.sizes), table.sizes
    for each in rule:
        low[each.column], high[each.column] = max(low[each.column], each.low), min(high[each.column], each.high + 1)
    return Boxes(low, high)
