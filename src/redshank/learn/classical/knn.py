"""The vote of the nearest training rows."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.contract import Classifier, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.neighbours import NeighbourVote
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, Neighbours


@dataclass(kw_only=True, repr=False, eq=False)
class NearestNeighbours(Classifier):
    """k-nearest neighbours, in which a nearer row's vote weighs more. The model holds the sampled rows."""

    neighbours: Neighbours = 5
    max_rows: Count = 20_000

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        count = min(self.neighbours, len(sample.rows))
        return Classified(NeighbourVote(sample.rows, count, sample.codes.astype(np.int32), sample.classes))
