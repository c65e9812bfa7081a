"""A small dense neural network."""

import warnings
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from redshank.learn.contract import Classifier, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.dense import DenseLayer, Network
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, Share, Units

_FEWEST_STEPS, _BATCH_ROWS = 300, 256


@dataclass(kw_only=True, repr=False, eq=False)
class Perceptron(Classifier):
    """A multi-layer perceptron of ReLU units, trained with Adam. A small table gets more epochs than asked for."""

    layers: Annotated[int, Field(ge=1, le=16)] = 2
    units: Units = 64
    epochs: Count = 20
    learning_rate: Share = 0.002
    max_rows: Count = 200_000

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        batch = min(_BATCH_ROWS, len(sample.rows))
        network = MLPClassifier(
            (self.units,) * self.layers,
            batch_size=batch,
            learning_rate_init=self.learning_rate,
            max_iter=max(self.epochs, _FEWEST_STEPS * batch // len(sample.rows)),
            random_state=sample.seed(),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are a budget
            network.fit(sample.rows, sample.codes)
        *hidden, last = zip(network.coefs_, network.intercepts_, strict=True)
        layers = (DenseLayer(floats(weights), floats(bias), "relu") for weights, bias in hidden)
        return Classified(Network((*layers, DenseLayer.of_probabilities(*last))))
