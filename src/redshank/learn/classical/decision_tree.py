"""One tree of yes-or-no questions."""

from dataclasses import dataclass

from sklearn.tree import DecisionTreeClassifier

from redshank.learn.contract import Classifier, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.scorers.trees import export_forest
from redshank.learn.settings import Count


@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTree(Classifier):
    """CART (Breiman et al. 1984), splitting by information gain as C4.5 does."""

    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    max_rows: Count = 500_000

    def fit_scorer(self, training: Training) -> Scorer:
        training = sampled(training, self.max_rows)
        tree = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            random_state=training.seed(),
        )
        return Classified(export_forest(tree.fit(training.rows, training.codes), training.classes))
