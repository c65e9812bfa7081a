"""What the neural classifiers share: their settings, their losses, and the way from a network's body to a scorer."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Annotated, Any, TypeAlias

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from redshank.learn.contract import Classifier, Training
from redshank.learn.neural.export import classified, export, reviewed
from redshank.learn.neural.loop import Schedule, seeded, train
from redshank.learn.presets import Initialiser, LossName
from redshank.learn.sampling import sampled
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, DenseLayers, Layers, Patience, Positive, Units, checked_settings
from redshank.learn.weighting import ClassWeight, row_weights
from redshank.schema.errors import DataError

Settings: TypeAlias = Mapping[str, Any]
Body: TypeAlias = tuple[nn.Module, int]
"""The layers before the dense ones, and the width of what they give."""

TRAINING_DEFAULTS = {
    "epochs": 12,
    "batch_size": 256,
    "learning_rate": 0.003,
    "patience": 3,
    "dropout": 0.1,
    "loss": "cross-entropy",
    "initialiser": "uniform",
}
_NORMAL_DEVIATION = 0.05  # as in Keras, which the presets come from
_EXPORT_SAMPLE, _MOST_WEIGHTS = 256, 1 << 24


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralClassifier(Classifier):
    """A setting that is left at None takes its value from `presets`."""

    layers: Layers | None = None
    units: Units | None = None
    dense_layers: DenseLayers | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    patience: Patience | None = None
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None  # the share of inputs that each training step hides
    loss: LossName | None = None
    initialiser: Initialiser | None = None
    class_weight: ClassWeight = "balanced"
    max_rows: Count = 200_000

    @abstractmethod
    def body(self, inputs: int, settings: Settings, training: Training) -> Body: ...

    def fit_scorer(self, training: Training) -> Scorer:
        settings = checked_settings(self)
        return fit_network(lambda inputs: self.body(inputs, settings, training), settings, training)


def fit_network(body: Callable[[int], Body], settings: Settings, training: Training) -> Scorer:
    sample = sampled(training, settings["max_rows"])
    checked = sample.only(np.arange(0, len(sample.rows), 1 + len(sample.rows) // _EXPORT_SAMPLE)).inputs()
    schedule = Schedule(**{field.name: settings[field.name] for field in fields(Schedule)})

    def loss(places: Tensor, codes: Tensor, weights: Tensor) -> Tensor:
        rows = torch.as_tensor(sample.only(places.cpu().numpy()).inputs(), device=codes.device)
        return (network.losses(rows, codes) * weights).mean()

    def build() -> Classifying:
        return Classifying(*body(checked.shape[1]), training.classes, settings)

    _require_small(build)
    with seeded(sample):
        network = build()
        weights = row_weights(sample.codes, settings["class_weight"], sample.labels)
        train(network, loss, [np.arange(len(weights)), sample.codes, weights], schedule, sample)
    return reviewed(classified(export(network, checked), training.classes), sample)


def _require_small(build: Callable[[], nn.Module]) -> None:
    with torch.device("meta"):  # which allocates nothing
        weights = sum(each.numel() for each in build().parameters())
    if weights > _MOST_WEIGHTS:
        raise DataError(
            f"the network would have {weights:,} weights, over {_MOST_WEIGHTS:,}; set fewer units or layers"
        )


class Classifying(nn.Module):
    """A body, dense ReLU layers and an output layer. It gives the logarithms of the classes' odds."""

    def __init__(self, body: nn.Module, width: int, classes: int, settings: Settings) -> None:
        super().__init__()
        self.loss, self.dropout, self.classes = settings["loss"], settings["dropout"], classes
        self.is_single = classes == 2 and self.loss != "cross-entropy"
        widths = [width, *[settings["units"]] * settings["dense_layers"]]
        dense = (layer for shape in pairwise(widths) for layer in (nn.Linear(*shape), nn.ReLU()))
        self.layers = nn.Sequential(body, *dense, nn.Linear(widths[-1], 1 if self.is_single else classes))
        if settings["initialiser"] == "normal":
            for weights in self.parameters():
                nn.init.normal_(weights, std=_NORMAL_DEVIATION if weights.ndim > 1 else 0)

    def forward(self, rows: Tensor) -> Tensor:
        sums: Tensor = self.layers(rows)
        if self.is_single:
            return torch.cat([torch.zeros_like(sums), sums], 1)
        return sums if self.loss == "cross-entropy" else -functional.softplus(-sums)

    def losses(self, rows: Tensor, codes: Tensor) -> Tensor:
        """For each row. Under the other two losses each output is a sigmoid of its own."""
        if self.training and self.dropout:  # not rescaled, as zero is an input's usual value
            rows = rows * (torch.rand_like(rows) >= self.dropout)
        sums = self.layers(rows)
        if self.loss == "cross-entropy":
            return functional.cross_entropy(sums, codes, reduction="none")
        wanted = (codes[:, None] if self.is_single else functional.one_hot(codes, self.classes)).float()
        if self.loss == "squared-error":
            return (torch.sigmoid(sums) - wanted).square().mean(1)
        return functional.binary_cross_entropy_with_logits(sums, wanted, reduction="none").mean(1)


def fit_perceptron(settings: Settings, training: Training) -> Scorer:
    dense = {**settings, "dense_layers": settings["layers"], "dropout": 0}
    return fit_network(lambda inputs: (nn.Identity(), inputs), dense, training)
