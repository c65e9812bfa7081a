"""A small dense neural network."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from redshank.learn.contract import Classifier, Training
from redshank.learn.presets import MLP, Initialiser, LossName, Preset, Presets
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.dense import DenseLayer, Network
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, Layers, Patience, Share, Units, checked_settings
from redshank.learn.weighting import ClassWeight, row_weights
from redshank.schema.errors import UsageError

_FEWEST_STEPS = 300
_DEFAULTS = {"layers": 2, "units": 64, "epochs": 20, "batch_size": 256, "learning_rate": 0.002}
_OF_PRESETS = ("loss", "initialiser", "patience")


@dataclass(kw_only=True, repr=False, eq=False)
class Perceptron(Classifier):
    """A multi-layer perceptron of ReLU units, trained with Adam. A small table gets more epochs than asked for.

    A setting that is left at None takes its value from `presets`. Only a preset needs PyTorch.
    """

    presets: ClassVar[Presets] = {"none": _DEFAULTS, **MLP}

    preset: Preset = "none"
    layers: Layers | None = None
    units: Units | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    learning_rate: Share | None = None
    loss: LossName | None = None
    initialiser: Initialiser | None = None
    patience: Patience | None = None
    class_weight: ClassWeight = "balanced"
    max_rows: Count = 200_000

    def fit_scorer(self, training: Training) -> Scorer:
        settings = checked_settings(self)
        if self.preset != "none":
            from redshank.learn.neural.classifier import fit_perceptron

            return fit_perceptron(settings, training)
        for name in (name for name in _OF_PRESETS if settings[name] is not None):
            raise UsageError(f"mlp takes the setting {name} only with a preset")
        sample = sampled(training, self.max_rows)
        batch = min(settings["batch_size"], len(sample.rows))
        network = MLPClassifier(
            (settings["units"],) * settings["layers"],
            batch_size=batch,
            learning_rate_init=settings["learning_rate"],
            max_iter=max(settings["epochs"], _FEWEST_STEPS * batch // len(sample.rows)),
            random_state=sample.seed(),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are a budget
            network.fit(sample.rows, sample.codes, row_weights(sample.codes, self.class_weight, sample.labels))
        *hidden, last = zip(network.coefs_, network.intercepts_, strict=True)
        layers = (DenseLayer(floats(weights), floats(bias), "relu") for weights, bias in hidden)
        return Classified(Network((*layers, DenseLayer.of_probabilities(*last))))
