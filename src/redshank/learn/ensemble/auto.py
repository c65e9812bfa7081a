"""The default detector: classifiers for known attacks, joined with novelty detectors for new ones."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from redshank.learn.calibration import DEFAULT_FALSE_ALARM_RATE
from redshank.learn.cleaning import HeldOut, cleaning_of, tiered
from redshank.learn.contract import Classifier, Learner, Training
from redshank.learn.ensemble import novelty, supervised
from redshank.learn.ensemble.surprise import fit_surprise
from redshank.learn.model import NOVEL
from redshank.learn.sampling import sampled
from redshank.learn.scorers.dense import Network
from redshank.learn.scorers.fusion import Named, Panel
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.scorers.tiers import Stretched
from redshank.learn.settings import Count, Minority, Several
from redshank.schema.dataset import benign_candidates

_FOLDS, _ENOUGH_FALSE_ALARMS = 5, 50


@dataclass(kw_only=True, repr=False, eq=False)
class Auto(Classifier):
    """Adds up how surprising each member's score would be for a benign row (Fisher 1932).

    Labels are optional. Without any attacks among them only the novelty detectors take part, and alarms are `anomaly`.
    """

    trees: Count = 24  # in the forest
    prototypes: Several = 512  # in each novelty detector
    max_rows: Count = 50_000  # benign ones, and as many attacks
    clean: bool = True  # without labelled attacks, order the rows that raise no alarm by a second, cleaned fit
    hidden_attacks: Minority = 0.0  # the share of "benign" rows known to be attacks

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        if y is not None and not self._all_benign(y):
            return super().fit(X, y)
        Learner.fit(self, X, y)
        self.classes_ = self._ordered_classes = np.array([*self._ordered_classes, NOVEL], object)
        return self

    def _all_benign(self, labels: Any) -> bool:
        names = set(column_or_1d(labels).tolist())
        return len(names) == 1 and (bool(benign_candidates(names)) or self.normal in names)

    def fit_scorer(self, training: Training) -> Scorer:
        """One output for each member."""
        benign = sampled(training.only(training.codes == 0), self.max_rows, "benign traffic was learnt from")
        ranks = novelty.fit_ranks(benign.rows)
        numbers, inputs = len(ranks.quantiles), benign.rows.shape[1]
        ranked = benign._replace(rows=ranks(benign.rows))
        members = [
            novelty.local_distance(ranked, inputs, self.prototypes),
            novelty.rank_distance(ranked, numbers, self.prototypes),
        ]
        if training.classes > 1:
            both = _joined(benign, training.only(training.codes > 0))
            members += [
                supervised.boosted(both),
                supervised.forest(both, self.trees),
                supervised.linear(both._replace(rows=ranks(both.rows)), numbers),
            ]
        return Network((ranks, Panel(tuple(members))))

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        wanted = _ENOUGH_FALSE_ALARMS / min(self.false_alarm_rate or 1, DEFAULT_FALSE_ALARM_RATE)
        training = self._needed(training, _FOLDS * max(math.ceil(wanted), self.max_rows))
        folds = _folds(training, wanted)
        found = self._fused(training, folds, np.ones(len(training.codes), bool))
        if self.clean and training.classes == 1 and (cleaning := cleaning_of(training)):
            cleaned, outputs = self._fused(cleaning.stretched, folds, cleaning.kept)
            found = tiered(found, HeldOut(Stretched(cleaning.factors, cleaned), outputs), self.false_alarm_rate)
        threshold = self._threshold(found.outputs[:, 0], training, self.hidden_attacks)
        if training.classes > 1:
            return Named(found.scorer, supervised.namer(training), threshold), threshold
        return found.scorer, threshold

    def _needed(self, training: Training, most_benign: int) -> Training:
        """Each step copies its rows, so those that none will use go first."""
        benign = sampled(training.only(training.codes == 0), most_benign, "benign folds were cut from")
        if training.classes == 1:
            return benign
        return _joined(benign, sampled(_distinct_attacks(training), self.max_rows, "distinct attacks were learnt from"))

    def _fused(self, training: Training, folds: list[np.ndarray], usable: np.ndarray) -> HeldOut:
        """The members are fitted without each fold in turn. After several folds, they are fitted on all usable rows."""
        if len(folds) == 1:
            panel, outputs = self._without(training, folds[0], usable)
        else:
            outputs = np.concatenate([self._without(training._replace(notes=[]), fold, usable)[1] for fold in folds])
            panel = self.fit_scorer(training.only(usable))
        surprise = fit_surprise(outputs)
        return HeldOut(Network((panel, surprise)), surprise(outputs))

    def _without(self, training: Training, held: np.ndarray, usable: np.ndarray) -> HeldOut:
        fitted = usable.copy()
        fitted[held] = np.count_nonzero(training.codes == 0) == 1  # a lone benign row must serve for both
        panel = self.fit_scorer(training.only(fitted))
        return HeldOut(panel, panel(training.rows[held]).astype(np.float32))

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        """Shares that agree with `predict`. They rank rows, and are not calibrated probabilities."""
        outputs = self._outputs(X)
        if outputs.shape[1] > 1:
            return outputs[:, 1:][:, np.argsort(self._ordered_classes)]
        novel = 0.5 + 0.5 * np.tanh((outputs - self.model_.threshold) / 2)
        return np.hstack([1 - novel, novel])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _folds(training: Training, wanted: float) -> list[np.ndarray]:
    """Benign rows to hold out. A large table can spare one fold; a small one gives enough for `wanted` rows."""
    benign = training.random.permutation(np.flatnonzero(training.codes == 0))
    folds = np.array_split(benign, min(_FOLDS, len(benign)))
    return folds[: math.ceil(wanted / len(folds[0]))]


def _distinct_attacks(training: Training) -> Training:
    """Floods repeat themselves, and would crowd the rare attacks out of a sample."""
    attacks = np.flatnonzero(training.codes)
    rows, mix = training.rows, training.random.random(training.rows.shape[1])
    fingerprints = np.einsum("ij,j->i", rows, mix)[attacks] + 1j * training.codes[attacks]
    return training.only(attacks[np.sort(np.unique(fingerprints, return_index=True)[1])])


def _joined(first: Training, second: Training) -> Training:
    return first._replace(rows=np.vstack([first.rows, second.rows]), codes=np.append(first.codes, second.codes))
