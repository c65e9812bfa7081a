"""Small trees, each correcting those before it."""

from dataclasses import dataclass

from lightgbm import LGBMClassifier

from redshank.learn.contract import Classifier, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.scorers.trees import export_lightgbm
from redshank.learn.settings import Count, Positive, Several


@dataclass(kw_only=True, repr=False, eq=False)
class BoostedTrees(Classifier):
    """Gradient boosting with LightGBM (Ke et al. 2017)."""

    n_estimators: Count = 100
    num_leaves: Several = 31
    learning_rate: Positive = 0.1
    max_rows: Count = 500_000

    def fit_scorer(self, training: Training) -> Scorer:
        training = sampled(training, self.max_rows)
        booster = LGBMClassifier(
            n_estimators=self.n_estimators,
            num_leaves=self.num_leaves,
            learning_rate=self.learning_rate,
            min_child_samples=min(20, 1 + len(training.rows) // 20),
            reg_lambda=1.0,  # without it, the leaves of a rare class overshoot and training diverges
            deterministic=True,
            force_col_wise=True,
            n_jobs=0 if training.threads > 1 else 1,  # 0 leaves it to OMP_NUM_THREADS
            random_state=training.seed(),
            verbose=-1,
        )
        return Classified(export_lightgbm(booster.fit(training.rows, training.codes), training.classes))
