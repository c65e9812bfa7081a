"""The one contract that every detector keeps, as a scikit-learn estimator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from redshank.learn.calibration import DEFAULT_FALSE_ALARM_RATE, conformal_threshold, default_rate
from redshank.learn.cleaning import HeldOut, cleaning_of, tiered
from redshank.learn.encoding import Encoder
from redshank.learn.history import has_senders
from redshank.learn.labels import coded, distinct, without_labels
from redshank.learn.model import Model, as_frame
from redshank.learn.presets import Presets
from redshank.learn.registry import name_of
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.tiers import Stretched
from redshank.learn.selection import SELECTORS
from redshank.learn.settings import Minority, Seed, Share, checked_settings
from redshank.learn.training import Training
from redshank.schema.dataset import SENDER
from redshank.schema.errors import DataError
from redshank.schema.wording import listed

__all__ = ["Classifier", "Learner", "OneClass", "Training"]

_MOST_CLEANED_ROWS = 25_000


@dataclass(kw_only=True, repr=False, eq=False)
class Learner(BaseEstimator, ABC):  # type: ignore[misc]
    """Takes a Polars or pandas frame, whose text columns are categories, or an array of numbers.

    After `fit`, `model_` scores, explains and saves.
    """

    presets: ClassVar[Presets] = {}

    false_alarm_rate: Share | None = None
    normal: object = None  # the benign class, where it has none of the usual names
    select: Literal["none", "correlation", "rough-set"] = "none"
    random_state: Seed | None = 0

    @abstractmethod
    def fit_scorer(self, training: Training) -> Scorer:
        """The one thing that a detector adds. See `Model` for the scorer's outputs."""

    @abstractmethod
    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        """A scorer and its threshold."""

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        settings = checked_settings(self)
        frame, notes = self._frame(X, reset=True), list[str]()
        classes, codes = coded(y, frame, self.normal, notes)
        senders = frame[SENDER] if "history" in settings and has_senders(frame) else None
        frame = self._selected(without_labels(frame if senders is None else frame.drop(SENDER)), codes, notes)
        encoder = self._encoder(frame, frame.filter(pl.Series(codes == 0)))
        random = np.random.default_rng(self.random_state)
        training = Training(encoder(frame), codes, len(classes), random, notes, labels=classes.tolist())
        if senders is not None and settings["history"]:
            training = training.in_sequence(senders, settings["history"])
        self._about: dict[str, Any] = {
            "detector": name_of(type(self)),
            "settings": settings,
            "seed": self.random_state,
            "columns": frame.columns,
            "rows": dict(zip(map(str, classes), np.bincount(codes).tolist(), strict=True)),
        }
        scorer, threshold = self._calibrated(training)
        self._ordered_classes = classes
        about, earlier = self._about | {"notes": notes}, settings["history"] if training.windows else 0
        self.model_ = Model(encoder, scorer, tuple(map(str, classes)), threshold, about, history=earlier)
        return self

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        return Encoder.fit(frame, benign)

    def _frame(self, table: Any, reset: bool) -> pl.DataFrame:
        if not hasattr(table, "columns"):
            array = validate_data(self, table, reset=reset, ensure_all_finite=False, dtype=np.float64)
            return pl.from_numpy(array, list(getattr(self, "feature_names_in_", ())) or None, orient="row")
        frame = as_frame(table)
        if reset:
            if frame.is_empty() or not frame.width:
                raise DataError("the table is empty, so there is nothing to learn from")
            self.n_features_in_, self.feature_names_in_ = frame.width, np.array(frame.columns, object)
        elif not hasattr(self, "feature_names_in_"):  # fitted on an array, so columns go by position
            return self._frame(frame.to_numpy(), reset)
        return frame

    def _selected(self, frame: pl.DataFrame, codes: np.ndarray, notes: list[str]) -> pl.DataFrame:
        if self.select == "none":
            return frame
        try:
            kept = SELECTORS[self.select](frame, codes)
        except ValueError as error:
            raise DataError(str(error)) from None
        notes.append(f"{self.select} selection kept {len(kept)} of {frame.width} columns: {listed(kept, most=20)}")
        return frame[kept]

    def _threshold(self, benign_scores: np.ndarray, training: Training, hidden_attacks: float = 0) -> float:
        benign_scores = np.sort(benign_scores)[: len(benign_scores) - int(hidden_attacks * len(benign_scores))]
        rate = self.false_alarm_rate or default_rate(len(benign_scores))
        threshold = conformal_threshold(benign_scores, rate)
        reached = float(np.mean(benign_scores > threshold))
        self._about["calibration"] = {"asked": rate, "reached": reached, "benign_rows": len(benign_scores)}
        if (len(benign_scores) + 1) * rate < 1:
            training.notes.append(
                f"{len(benign_scores):,} held-out benign rows are too few to promise a rate of {rate:g}"
            )
        elif not reached and len(benign_scores) * rate >= 2:
            training.notes.append("many benign rows share one score, so the threshold is stricter than was asked")
        return threshold

    def _outputs(self, table: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.outputs(self._frame(table, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """Learns from labels. Without a false-alarm rate it predicts the likeliest class."""

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        self.classes_ = distinct(column_or_1d(y))[0]
        if len(self.classes_) == 1:
            raise DataError(f"the labels hold only one class, and {name_of(type(self))} needs two or more")
        if self.classes_.dtype.kind not in "OU" or not all(isinstance(name, str) for name in self.classes_):
            check_classification_targets(y)
        return super().fit(X, y)

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        if self.false_alarm_rate is not None:
            fitted, held = training.split(self.false_alarm_rate)
            scorer = self.fit_scorer(fitted)
            return scorer, self._threshold(scorer(held)[:, 0], training)
        scorer = self.fit_scorer(training)
        return replace(scorer, likeliest_only=True) if isinstance(scorer, Classified) else scorer, 0.5

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        outputs = self._outputs(X)
        return np.take(self._ordered_classes, self.model_.decide(outputs))

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        return self._outputs(X)[:, 1:][:, np.argsort(self._ordered_classes)]


@dataclass(kw_only=True, repr=False, eq=False)
class OneClass(OutlierMixin, Learner):  # type: ignore[misc]
    """Learns what is benign. Given labels, it trains on the benign rows. As usual, `predict` gives -1 for an alarm."""

    clean: bool = True  # order the rows that raise no alarm by a second fit, without the likely attacks
    hidden_attacks: Minority = 0.0  # the share of "benign" rows known to be attacks

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        fitted, held = self._benign_parts(training)
        # Labels that name attacks are trusted.
        cleaned = self._fit_cleaned(fitted) if self.clean and training.classes == 1 and not fitted.windows else None
        return self._calibrate(self.fit_scorer(fitted), cleaned, held, training)

    def _benign_parts(self, training: Training) -> tuple[Training, Matrix]:
        return training.only(training.codes == 0).split(self.false_alarm_rate or DEFAULT_FALSE_ALARM_RATE)

    def _fit_cleaned(self, fitted: Training) -> Stretched | None:
        sample = sampled(fitted._replace(random=fitted.random.spawn(1)[0]), _MOST_CLEANED_ROWS, "cleaning looked at")
        if cleaning := cleaning_of(sample):
            return Stretched(cleaning.factors, self.fit_scorer(cleaning.stretched.only(cleaning.kept)))
        return None

    def _calibrate(
        self, scorer: Scorer, cleaned: Scorer | None, held: Matrix, training: Training
    ) -> tuple[Scorer, float]:
        found = HeldOut(scorer, scorer(held))
        if cleaned:
            found = tiered(found, HeldOut(cleaned, cleaned(held)), self.false_alarm_rate)
        threshold = self._threshold(found.outputs[:, 0], training, self.hidden_attacks)
        self.offset_ = -threshold
        return found.scorer, threshold

    def score_samples(self, X: Any) -> np.ndarray:  # noqa: N803
        """Lower is more suspicious, by scikit-learn's convention."""
        return -self._outputs(X)[:, 0]

    def decision_function(self, X: Any) -> np.ndarray:  # noqa: N803
        margins: np.ndarray = self.score_samples(X) - self.offset_
        return margins

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        return np.where(self.decision_function(X) < 0, -1, 1)
