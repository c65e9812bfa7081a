"""Fuzzy rules, evolved as expression trees."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from redshank.learn.contract import Classifier, Training
from redshank.learn.encoding import Encoder
from redshank.learn.rules.evolution import Generations, PopulationSize
from redshank.learn.rules.fuzzy.peaks import fuzzified
from redshank.learn.rules.fuzzy.search import JOINS, TERMS, Search
from redshank.learn.rules.learner import hold_out, note_if_useless
from redshank.learn.sampling import sampled
from redshank.learn.scorers.fuzzy.rules import FIRES_ABOVE, MOST_RULES, FuzzyRuleSet, truths_of
from redshank.learn.scorers.fuzzy.trees.kernels import LEAVES
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, Share

_STAKE, _NAMING_STAKE = 4, 1  # of a missed attack or a false alarm, and of an attack under another's name
_LEAST_PRICE = 1.0  # in rows, so that no term is added for one row's sake


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyRules(Classifier):
    """Gomez and Dasgupta (2002): IF condition THEN class [weight], with min for AND, max for OR and 1 - x for NOT.

    Each rule is evolved for the attack class with the most rows still missed. A row that fires no rule is benign.
    """

    population: PopulationSize = 200
    generations: Generations = 250
    max_rules: Annotated[int, Field(ge=1, le=MOST_RULES)] = 20
    term_price: Share = 0.0002  # the share of the rows that a term must put right to earn its place
    max_rows: Count = 40_000

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        self._sets = fuzzified(super()._encoder(frame, benign), frame, benign)
        return self._sets

    def fit_scorer(self, training: Training) -> Scorer:
        searched, held = hold_out(sampled(training, self.max_rows))
        rules = self._covering(searched)
        counts = np.zeros((len(rules.codes) + 1, training.classes), np.int32)
        np.add.at(counts, (_deciding(rules, held), held.codes), 1)
        note_if_useless(counts[:-1], held)
        return replace(rules, held_out=counts)

    def _covering(self, training: Training) -> FuzzyRuleSet:
        search = Search(training.rows, self._sets, training.random)
        price = _STAKE * max(self.term_price * len(training.rows), _LEAST_PRICE)
        rules, verdicts = _no_rules(training.classes), np.zeros_like(training.codes)
        is_open = np.arange(training.classes) > 0
        while len(rules.codes) < self.max_rules:
            missed = np.bincount(training.codes[verdicts == 0], minlength=training.classes) * is_open
            if _STAKE * missed.max() <= price:
                break
            code = int(missed.argmax())
            stakes = _stakes(code, training.codes, verdicts)
            genome, fitness = search.best(stakes, price, self.population, self.generations)
            more = _with_rule(rules, genome, code, training)
            later = np.append(more.codes, 0)[_deciding(more, training)]
            if min(fitness, stakes[later != verdicts].sum() - price) > 0:
                rules, verdicts = more, later
            else:
                is_open[code] = False
        return rules


def _stakes(code: int, codes: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """What each row is worth to a new rule for this class, given the verdicts so far."""
    is_quiet, is_own = verdicts == 0, codes == code
    cases = [is_own & is_quiet, (codes == 0) & is_quiet, is_own & (verdicts != code), ~is_own & (verdicts == codes)]
    return np.select(cases, [_STAKE, -_STAKE, _NAMING_STAKE, -_NAMING_STAKE])


def _no_rules(classes: int) -> FuzzyRuleSet:
    trees = np.empty((0, LEAVES), np.int32)
    return FuzzyRuleSet(trees, trees, np.empty(0, np.int32), np.empty(0), np.zeros((1, classes), np.int32))


def _with_rule(rules: FuzzyRuleSet, genome: np.ndarray, code: int, training: Training) -> FuzzyRuleSet:
    """Its weight is its precision, in which an attack of another class counts as half right."""
    terms, joins = genome[[TERMS]].astype(np.int32), genome[[JOINS]].astype(np.int32)
    matched = training.codes[truths_of(terms, joins, training.rows)[0] > FIRES_ABOVE]
    right = (np.count_nonzero(matched) + np.count_nonzero(matched == code)) / 2
    return replace(
        rules,
        terms=np.vstack([rules.terms, terms]),
        joins=np.vstack([rules.joins, joins]),
        codes=np.append(rules.codes, np.int32(code)),
        weights=np.append(rules.weights, round((right + 0.5) / (len(matched) + 1), 2)),
    )


def _deciding(rules: FuzzyRuleSet, training: Training) -> np.ndarray:
    """Each row's strongest rule, or one past the last if none fires. A tie goes to the earlier class."""
    order = np.argsort(rules.codes, kind="stable")
    strengths = np.vstack([np.full(len(training.rows), FIRES_ABOVE), rules.strengths(training.rows)[order]])
    return np.asarray(np.append(len(order), order)[strengths.argmax(axis=0)])
