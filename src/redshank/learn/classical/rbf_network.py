"""A network of radial basis functions."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.classical.output_layer import with_output_layer
from redshank.learn.contract import Classifier, Training
from redshank.learn.geometry import kernel_gamma, kmeans_centres
from redshank.learn.sampling import sampled, stratified
from redshank.learn.scorers.kernel_machine import KernelMachine
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, KernelGamma, Units


@dataclass(kw_only=True, repr=False, eq=False)
class RbfNetwork(Classifier):
    """Gaussian units on k-means centres, with a linear output layer. Each class has centres of its own."""

    units: Units = 200
    gamma: KernelGamma | None = None
    max_rows: Count = 50_000

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        quotas = np.bincount(sample.codes[stratified(sample.codes, self.units, sample.random)]).tolist()
        classes = ((sample.rows[sample.codes == code], quota) for code, quota in enumerate(quotas) if quota)
        centres = np.vstack([kmeans_centres(rows, quota, sample.random) for rows, quota in classes])
        gamma = kernel_gamma(sample.rows) if self.gamma is None else float(self.gamma)
        units = KernelMachine(centres, gamma, floats(np.eye(len(centres))), floats(np.zeros(len(centres))))
        return with_output_layer(units, sample)
