"""The vote of many trees, each grown on a random sample."""

from dataclasses import dataclass

from sklearn.ensemble import RandomForestClassifier

from redshank.learn.contract import Classifier, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.scorers.trees import export_forest
from redshank.learn.settings import Count


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForest(Classifier):
    """Breiman (2001)."""

    n_estimators: Count = 100
    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    max_rows: Count = 200_000

    def fit_scorer(self, training: Training) -> Scorer:
        training = sampled(training, self.max_rows)
        forest = RandomForestClassifier(
            self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            n_jobs=training.threads,
            random_state=training.seed(),
        )
        return Classified(export_forest(forest.fit(training.rows, training.codes), training.classes))
