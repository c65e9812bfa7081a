"""Rows that random cuts easily set apart."""

from dataclasses import dataclass

from sklearn import ensemble

from redshank.learn.contract import OneClass, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.scorers.trees import export_isolation_forest
from redshank.learn.settings import Count


@dataclass(kw_only=True, repr=False, eq=False)
class IsolationForest(OneClass):
    """Liu, Ting and Zhou (2008). Each tree is grown on `max_samples` rows."""

    n_estimators: Count = 100
    max_samples: Count = 256

    def fit_scorer(self, training: Training) -> Scorer:
        training = sampled(training, self.n_estimators * self.max_samples)
        forest = ensemble.IsolationForest(
            n_estimators=self.n_estimators,
            max_samples=min(self.max_samples, len(training.rows)),
            random_state=training.seed(),
        )
        return export_isolation_forest(forest.fit(training.rows))
