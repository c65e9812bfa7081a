"""The dendritic cell algorithm (Greensmith), on each host's rows in order of time."""

import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from redshank.learn.contract import Classifier, Training
from redshank.learn.history import MOST_EARLIER
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.immune import Cells
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.settings import Count

_ABSENT = -50.0  # the evidence for a class that has no training row


@dataclass(kw_only=True, repr=False, eq=False)
class DendriticCells(Classifier):
    """The labels tell which columns signal danger and which safety, where the original has an expert say so.

    Without hosts and times each cell samples one row, and what is left is a linear classifier.
    """

    cells: Annotated[int, Field(ge=1, le=64)] = 10
    migration_signal: Annotated[float, Field(gt=0, le=1e6)] = 20.0  # the highest of the cells' thresholds
    suppression: Annotated[float, Field(gt=0, le=100)] = 2.0
    history: Annotated[int, Field(ge=0, le=MOST_EARLIER)] = 15  # earlier flows of the host that a cell may sample
    max_rows: Count = 50_000

    def fit_scorer(self, training: Training) -> Scorer:
        if not training.windows:
            training.notes.append("with no sequence of a host's rows to sample, the cells judge each row alone")
        weights, biases = _signal_weights(sampled(training, self.max_rows))
        thresholds = floats(np.linspace(0, self.migration_signal, self.cells + 1)[1:])
        earlier = self.history if training.windows else 0
        return Classified(Cells(weights, biases, thresholds, float(self.suppression), int(earlier)))


def _signal_weights(training: Training) -> tuple[Matrix, Matrix]:
    weights, biases = np.zeros((training.rows.shape[1], training.classes)), np.full(training.classes, _ABSENT)
    present = np.unique(training.codes)
    biases[present] = 0
    if len(present) > 1:  # on one thread, as the order of the sums moves the weights
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(1):
            fitted = LogisticRegression(max_iter=200).fit(training.rows.astype(np.float64), training.codes)
        weighed = present[-len(fitted.coef_) :]  # of two classes, only the second has weights
        weights[:, weighed], biases[weighed] = fitted.coef_.T, fitted.intercept_
    return floats(weights), floats(biases)
