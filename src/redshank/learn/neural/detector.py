"""What the networks with a training recipe of their own share: sampling, seeding and export."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from redshank.learn.contract import Classifier, Learner, OneClass, Training
from redshank.learn.neural.export import classified, export, reviewed
from redshank.learn.neural.loop import Schedule, seeded, train
from redshank.learn.sampling import sampled
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.weighting import ClassWeight, row_weights


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralDetector(Schedule, Learner):
    @abstractmethod
    def fit_network(self, training: Training) -> nn.Module:
        """A classifier's network gives the log-odds of each class, and any other gives the score."""

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        with seeded(sample):
            graph = export(self.fit_network(sample), sample.rows)
        return reviewed(classified(graph, sample.classes), sample) if isinstance(self, Classifier) else graph


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralOneClass(NeuralDetector, OneClass):
    """A network that learns what is benign."""


@dataclass(kw_only=True, repr=False, eq=False)
class Pretrained(NeuralDetector, Classifier):
    """A classifier that first learns what rows are like, and then their classes."""

    class_weight: ClassWeight = "balanced"

    def _learn_classes(self, network: nn.Module, odds: Callable[[Tensor], Tensor], training: Training) -> None:
        def loss(rows: Tensor, codes: Tensor, weights: Tensor) -> Tensor:
            return (cross_entropy(odds(rows), codes, reduction="none") * weights).mean()

        tables = training.rows, training.codes, row_weights(training.codes, self.class_weight, training.labels)
        train(network, loss, tables, self, training, stage="Learning the classes")
