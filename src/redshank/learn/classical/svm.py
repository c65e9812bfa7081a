"""A support vector classifier."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.svm import SVC

from redshank.learn.classical.output_layer import with_output_layer
from redshank.learn.contract import Classifier, Training
from redshank.learn.geometry import kernel_gamma
from redshank.learn.sampling import sampled
from redshank.learn.scorers.kernel_machine import KernelMachine
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, KernelGamma, Positive

_MOST_OUTPUT_ROWS = 40_000


@dataclass(kw_only=True, repr=False, eq=False)
class SupportVectorMachine(Classifier):
    """A C-SVC with an RBF kernel for each pair of classes. A logistic layer turns their margins into probabilities."""

    cost: Positive = 10.0
    gamma: KernelGamma | None = None
    max_rows: Count = 20_000

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        gamma = kernel_gamma(sample.rows) if self.gamma is None else self.gamma
        machine = pairwise_margins(SVC(C=self.cost, gamma=gamma).fit(sample.rows, sample.codes))
        return with_output_layer(machine, sampled(training, _MOST_OUTPUT_ROWS, "probabilities fitted on"))


def pairwise_margins(svc: SVC) -> KernelMachine:
    """libsvm stores, for each support vector, its weight against each class but its own."""
    owners = np.repeat(np.arange(len(svc.classes_)), svc.n_support_)
    weights = [
        (owners == first) * svc.dual_coef_[second - 1] + (owners == second) * svc.dual_coef_[first]
        for first, second in combinations(range(len(svc.classes_)), 2)
    ]
    centres = floats(svc.support_vectors_)
    return KernelMachine(centres, float(svc.gamma), floats(np.transpose(weights)), floats(svc.intercept_))
