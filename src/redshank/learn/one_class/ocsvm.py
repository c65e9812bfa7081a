"""The one-class support vector machine of Schölkopf et al."""

from dataclasses import dataclass

from sklearn.svm import OneClassSVM

from redshank.learn.contract import OneClass, Training
from redshank.learn.geometry import kernel_gamma
from redshank.learn.sampling import sampled
from redshank.learn.scorers.kernel_machine import KernelMachine
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, KernelGamma, Share


@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSvm(OneClass):
    """How far a row lies outside the region that holds all but a share `nu` of the training rows."""

    nu: Share = 0.5
    gamma: KernelGamma | None = None
    max_rows: Count = 4_000

    def fit_scorer(self, training: Training) -> Scorer:
        rows = sampled(training, self.max_rows).rows
        gamma = kernel_gamma(rows) if self.gamma is None else self.gamma
        return outlier_margin(OneClassSVM(nu=self.nu, gamma=gamma).fit(rows))


def outlier_margin(svm: OneClassSVM) -> KernelMachine:
    """The library's decision function with its sign turned, so that higher is more suspicious."""
    weights, bias = floats(-svm.dual_coef_.T), floats(-svm.intercept_)
    return KernelMachine(floats(svm.support_vectors_), float(svm.gamma), weights, bias)
