"""The last layer of the kernel classifiers, which turns any outputs into probabilities."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from redshank.learn.contract import Training
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.dense import DenseLayer, Network
from redshank.learn.scorers.scorer import Scorer


def with_output_layer(hidden: Scorer, training: Training) -> Scorer:
    """Follow `hidden` with a logistic regression on its outputs."""
    values = hidden(training.rows).astype(np.float32)
    centre, scale = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the steps are a budget
        linear = LogisticRegression(max_iter=200).fit((values - centre) / scale, training.codes)
    weights = (linear.coef_ / scale).T
    return Classified(Network((hidden, DenseLayer.of_probabilities(weights, linear.intercept_ - centre @ weights))))
