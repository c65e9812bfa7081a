"""The one contract that every detector keeps, as a scikit-learn estimator."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from redshank.learn.calibration import DEFAULT_FALSE_ALARM_RATE, conformal_threshold, default_rate
from redshank.learn.cleaning import clean, rescaled
from redshank.learn.encoding import Encoder
from redshank.learn.history import History, Windows, has_senders
from redshank.learn.model import Model, as_frame
from redshank.learn.presets import Presets
from redshank.learn.registry import name_of
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.selection import SELECTORS
from redshank.learn.settings import Seed, Share, checked_settings
from redshank.schema.dataset import SENDER, benign_candidates, is_label_name
from redshank.schema.errors import DataError
from redshank.schema.wording import listed

_HELD_OUT_SHARE, _MOST_HELD_OUT, _ENOUGH_ALARMS = 0.3, 30_000, 30
_FEWEST_THREADED_ROWS = 5_000
_MOST_BACKWARD = 0.45  # logs are written as flows end, so some steps go back; in a shuffled table, half do


class Training(NamedTuple):
    """What a detector is fitted on."""

    rows: Matrix
    codes: np.ndarray  # each row's class, with 0 for benign; all 0 without labels
    classes: int
    random: np.random.Generator
    notes: list[str]  # a detector adds a line for any sampling or approximation
    windows: Windows | None = None  # each row with its host's earlier ones, for a detector with the setting `history`
    labels: Sequence[object] = ()  # the class of each code

    def only(self, chosen: np.ndarray) -> "Training":
        windows = self.windows and self.windows.only(chosen)
        return self._replace(rows=self.rows[chosen], codes=self.codes[chosen], windows=windows)

    def inputs(self) -> Matrix:
        """What the scorer takes."""
        return self.windows.matrix() if self.windows else self.rows

    @property
    def threads(self) -> int:
        """On a small table, threads cost more than they save."""
        return pl.thread_pool_size() if len(self.rows) >= _FEWEST_THREADED_ROWS else 1

    def seed(self) -> int:
        return int(self.random.integers(1 << 31))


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
        classes, codes = self._classes(y, frame, notes)
        senders = frame[SENDER] if "history" in settings and has_senders(frame) else None
        frame = self._selected(_without_labels(frame if senders is None else frame.drop(SENDER)), codes, notes)
        encoder = self._encoder(frame, frame.filter(pl.Series(codes == 0)))
        random = np.random.default_rng(self.random_state)
        training = Training(encoder(frame), codes, len(classes), random, notes, labels=classes.tolist())
        if senders is not None and settings["history"]:
            training = _in_sequence(training, senders, settings["history"])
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

    def _classes(self, labels: Any, frame: pl.DataFrame, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The classes with the benign one first, and each row's index among them."""
        if labels is None:
            return np.array(["normal"]), np.zeros(len(frame), np.int64)
        labels = column_or_1d(labels, warn=True)
        check_consistent_length(frame, labels)
        classes, codes = _distinct(labels)
        wanted = benign_candidates(classes) if self.normal is None else [self.normal]
        if self.normal is not None and self.normal not in classes:
            raise DataError(f"no row has the benign class {self.normal!r}; the labels are {listed(classes.tolist())}")
        if len(wanted) > 1:
            raise DataError(f"it is unclear which class is benign; set `normal` to one of {listed(wanted)}")
        if not wanted:
            notes.append(f"no class has a usual benign name, so {str(classes[0])!r} counts as benign; set `normal`")
        benign = int(np.flatnonzero(classes == wanted[0])[0]) if wanted else 0
        order = np.array([benign, *(index for index in range(len(classes)) if index != benign)])
        return classes[order], np.argsort(order)[codes]

    def _hold_out(self, training: Training, rate: float) -> tuple[Scorer, float]:
        fitted, held = _split(training, rate)
        scorer = self.fit_scorer(fitted)
        return scorer, self._threshold(scorer(held)[:, 0], rate, training)

    def _threshold(self, benign_scores: np.ndarray, rate: float, training: Training) -> float:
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
        self.classes_ = _distinct(column_or_1d(y))[0]
        if len(self.classes_) == 1:
            raise DataError(f"the labels hold only one class, and {name_of(type(self))} needs two or more")
        if self.classes_.dtype.kind not in "OU" or not all(isinstance(name, str) for name in self.classes_):
            check_classification_targets(y)
        return super().fit(X, y)

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        if self.false_alarm_rate is not None:
            return self._hold_out(training, self.false_alarm_rate)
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

    clean: bool = True  # leave likely attacks out of the rows that the detector is fitted on
    hidden_attacks: Annotated[float, Field(ge=0, lt=0.5)] = 0.0  # the share of "benign" rows known to be attacks

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        encoder = super()._encoder(frame, benign)
        cleans = self._cleans(has_labelled_attacks=len(benign) < len(frame))
        return rescaled(encoder, benign, np.random.default_rng(self.random_state)) if cleans else encoder

    def _cleans(self, has_labelled_attacks: bool) -> bool:
        """Labels that name attacks are trusted, as benign rows that are cleaned away use up the budget."""
        return self.clean and not has_labelled_attacks

    def _calibrated(self, training: Training) -> tuple[Scorer, float]:
        benign = training.only(training.codes == 0)
        # The held-out rows are not cleaned: that would also remove the rare benign rows that cause false alarms.
        fitted, held = _split(benign, self.false_alarm_rate or DEFAULT_FALSE_ALARM_RATE)
        scorer = self.fit_scorer(clean(fitted) if self._cleans(training.classes > 1) else fitted)
        return self._reviewed(scorer, held, training), self._calibrate(scorer, held, training)

    def _reviewed(self, scorer: Scorer, held: Matrix, training: Training) -> Scorer:
        """A detector may add what it finds on the held-out rows and the attacks, if that changes no score."""
        return scorer

    def _calibrate(self, scorer: Scorer, held: Matrix, training: Training) -> float:
        scores = np.sort(scorer(held)[:, 0])[: len(held) - int(self.hidden_attacks * len(held))]
        threshold = self._threshold(scores, self.false_alarm_rate or default_rate(len(scores)), training)
        self.offset_ = -threshold
        return threshold

    def score_samples(self, X: Any) -> np.ndarray:  # noqa: N803
        """Lower is more suspicious, by scikit-learn's convention."""
        return -self._outputs(X)[:, 0]

    def decision_function(self, X: Any) -> np.ndarray:  # noqa: N803
        margins: np.ndarray = self.score_samples(X) - self.offset_
        return margins

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        return np.where(self.decision_function(X) < 0, -1, 1)


def _distinct(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise DataError("some labels are missing, or they mix text with numbers") from None


def _split(training: Training, rate: float) -> tuple[Training, Matrix]:
    """What to fit on, and the benign rows to set the threshold on."""
    benign = training.random.permutation(np.flatnonzero(training.codes == 0))
    held = benign[: int(min(_HELD_OUT_SHARE * len(benign), max(_MOST_HELD_OUT, _ENOUGH_ALARMS / rate)))]
    kept = np.ones(len(training.codes), bool)
    kept[held] = False
    return training.only(kept), training.only(held if len(held) else benign).inputs()


def _in_sequence(training: Training, senders: pl.DataFrame, earlier: int) -> Training:
    windows = History(earlier).windows(senders, training.rows)
    if windows.backward_share() > _MOST_BACKWARD:
        training.notes.append("the rows are not in order of time, so each is read alone; sort them to read sequences")
        return training
    training.notes.append(f"each flow is read after up to {earlier} earlier ones of its host")
    return training._replace(windows=windows)


def _without_labels(frame: pl.DataFrame) -> pl.DataFrame:
    labels = list(filter(is_label_name, frame.columns))
    if len(labels) == frame.width:
        raise DataError("every column looks like a label, so there is nothing to learn from")
    if labels:
        warnings.warn(f"left out {listed(labels)}, which looks like a label", stacklevel=3)
    return frame.drop(labels)
