"""The one contract that every detector keeps, as a scikit-learn estimator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from redshank.learn.calibration import DEFAULT_FALSE_ALARM_RATE, conformal_threshold
from redshank.learn.encoding import Encoder
from redshank.learn.model import Model
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.schema.dataset import benign_candidates

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.3, 30_000


class Training(NamedTuple):
    """What a detector is fitted on."""

    rows: Matrix
    codes: np.ndarray  # each row's class, with 0 for benign; all 0 without labels
    classes: int
    random: np.random.Generator
    notes: list[str]  # a detector adds a line for any sampling or approximation

    def only(self, chosen: np.ndarray) -> "Training":
        return self._replace(rows=self.rows[chosen], codes=self.codes[chosen])

    def seed(self) -> int:
        return int(self.random.integers(1 << 31))


@dataclass(kw_only=True, repr=False, eq=False)
class Learner(BaseEstimator, ABC):  # type: ignore[misc]
    """Takes a Polars or pandas frame, whose text columns are categories, or an array of numbers.

    After `fit`, `model_` scores, explains and saves.
    """

    false_alarm_rate: float | None = None
    normal: object = None  # the benign class, where it has none of the usual names
    random_state: int | None = 0

    @abstractmethod
    def fit_scorer(self, training: Training) -> Scorer:
        """The one thing that a detector adds. See `Model` for the scorer's outputs."""

    @abstractmethod
    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        """A scorer and its threshold."""

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        if self.false_alarm_rate is not None and not 0 < self.false_alarm_rate < 1:
            raise ValueError(f"false_alarm_rate must lie between 0 and 1, not {self.false_alarm_rate}")
        frame = self._frame(X, reset=True)
        classes, codes = self._classes(y, frame)
        encoder = Encoder.fit(frame, frame.filter(pl.Series(codes == 0)))
        training = Training(encoder(frame), codes, len(classes), np.random.default_rng(self.random_state), [])
        self._about: dict[str, Any] = {"detector": type(self).__name__, "settings": self.get_params()}
        scorer, threshold = self._calibrated(training)
        self._ordered_classes = classes
        self.model_ = Model(
            encoder, scorer, tuple(map(str, classes)), threshold, self._about | {"notes": training.notes}
        )
        return self

    def _frame(self, table: Any, reset: bool) -> pl.DataFrame:
        if hasattr(table, "columns"):
            frame = (
                table
                if isinstance(table, pl.DataFrame)
                else pl.DataFrame({str(name): table[name].tolist() for name in table})
            )
            if reset:
                self.n_features_in_, self.feature_names_in_ = frame.width, np.array(frame.columns, object)
            return frame
        array = validate_data(self, table, reset=reset, ensure_all_finite=False, dtype=np.float64)
        return pl.from_numpy(array, list(getattr(self, "feature_names_in_", ())) or None, orient="row")

    def _classes(self, labels: Any, frame: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The classes with the benign one first, and each row's index among them."""
        if labels is None:
            return np.array(["normal"]), np.zeros(len(frame), np.int64)
        labels = column_or_1d(labels, warn=True)
        check_consistent_length(frame, labels)
        classes, codes = np.unique(labels, return_inverse=True)
        wanted = benign_candidates(classes) if self.normal is None else [self.normal]
        if self.normal is not None and self.normal not in classes:
            raise ValueError(f"no row has the benign class {self.normal!r}")
        benign = int(np.flatnonzero(classes == wanted[0])[0]) if wanted else 0
        order = np.array([benign, *(index for index in range(len(classes)) if index != benign)])
        return classes[order], np.argsort(order)[codes]

    def _hold_out(self, training: Training, rate: float) -> tuple[Scorer, float]:
        benign = training.random.permutation(np.flatnonzero(training.codes == 0))
        held = benign[: min(int(_HELD_OUT_SHARE * len(benign)), _MOST_HELD_OUT)]
        scorer = self.fit_scorer(training.only(np.setdiff1d(np.arange(len(training.codes)), held)))
        return scorer, self._threshold(scorer(training.rows[held if len(held) else benign])[:, 0], rate, training)

    def _threshold(self, benign_scores: np.ndarray, rate: float, training: Training) -> float:
        threshold = conformal_threshold(benign_scores, rate)
        reached = float(np.mean(benign_scores > threshold))
        self._about["calibration"] = {"asked": rate, "reached": reached, "benign_rows": len(benign_scores)}
        if len(benign_scores) * rate < 1:
            training.notes.append(
                f"{len(benign_scores):,} held-out benign rows are too few to promise a rate of {rate:g}"
            )
        return threshold

    def _outputs(self, table: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.outputs(self._frame(table, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """Learns from labels. Without a false-alarm rate it raises an alarm where attacks are the likelier."""

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        check_classification_targets(y)
        self.classes_ = np.unique(np.asarray(y))
        if len(self.classes_) < 2:
            raise ValueError(f"the labels hold only one class, and {type(self).__name__} needs two or more")
        return super().fit(X, y)

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        if self.false_alarm_rate is None:
            return self.fit_scorer(training), 0.5
        return self._hold_out(training, self.false_alarm_rate)

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        outputs = self._outputs(X)
        return self._ordered_classes[self.model_.decide(outputs)]

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        return self._outputs(X)[:, 1:][:, np.argsort(self._ordered_classes)]


class OneClass(OutlierMixin, Learner):  # type: ignore[misc]
    """Learns what is benign. Given labels, it trains on the benign rows. As usual, `predict` gives -1 for an alarm."""

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        scorer, threshold = self._hold_out(
            training.only(training.codes == 0), self.false_alarm_rate or DEFAULT_FALSE_ALARM_RATE
        )
        self.offset_ = -threshold
        return scorer, threshold

    def score_samples(self, X: Any) -> np.ndarray:  # noqa: N803
        """Lower is more suspicious, by scikit-learn's convention."""
        return -self._outputs(X)[:, 0]

    def decision_function(self, X: Any) -> np.ndarray:  # noqa: N803
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        return np.where(self.decision_function(X) < 0, -1, 1)
