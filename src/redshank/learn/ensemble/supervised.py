"""The members of `auto` that learn from labelled attacks. They differ in how they carry over to other attacks."""

import warnings
from dataclasses import replace

import numpy as np
from lightgbm import LGBMClassifier
from scipy.linalg import cholesky, inv
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from redshank.learn.contract import Training
from redshank.learn.scorers.dense import DenseLayer
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.trees import export_forest, export_lightgbm

_NUMBER_SCALE, _LEAST_VARIANCE = 0.15, 0.005  # a scaled number then spreads about as far as its rank
_NAMING_TREES = 16
_LIFT = 1000.0  # averaged trees may not answer below 0; a fixed lift keeps the scores of different fits comparable


def boosted(training: Training) -> Scorer:
    """The log-odds of an attack, plus a constant. Each tree sees a fifth of the inputs, so no giveaway carries all."""
    booster = LGBMClassifier(
        n_estimators=60,
        num_leaves=16,
        learning_rate=0.15,
        colsample_bytree=0.2,
        min_child_samples=min(20, 1 + len(training.rows) // 20),
        deterministic=True,
        force_col_wise=True,
        n_jobs=1,
        random_state=training.seed(),
        verbose=-1,
    ).fit(training.rows, np.sign(training.codes), sample_weight=_weights(training.codes))
    # Probabilities would round to 0 or 1, and lose the order of the rows that the trees are sure about.
    trees = export_lightgbm(booster, 2)
    return replace(trees, answers=np.maximum(len(trees.roots) * trees.answers + _LIFT, 0), link="mean")


def forest(training: Training, trees: int) -> Scorer:
    """The share of trees that vote for an attack."""
    votes = RandomForestClassifier(trees, n_jobs=-1, random_state=training.seed())
    return export_forest(votes.fit(training.rows, np.sign(training.codes)), 2)


def linear(training: Training, numbers: int) -> Scorer:
    """Logistic regression on inputs whitened by the benign rows. Unlike trees, it reaches beyond the known attacks."""
    centre, whitening = _whitening(training.rows[training.codes == 0], numbers)
    whitened = training.rows @ whitening
    whitened -= centre @ whitening
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=0.1, max_iter=40).fit(whitened, np.sign(training.codes), _weights(training.codes))
    weights = whitening @ fitted.coef_.T
    return DenseLayer(floats(weights), floats(fitted.intercept_ - centre @ weights), "identity")


def _whitening(benign: Matrix, numbers: int) -> tuple[Matrix, Matrix]:
    """The centre and the matrix. Any whitening gives the same regression, and Cholesky's is the cheapest."""
    scales = np.where(np.arange(benign.shape[1]) < numbers, _NUMBER_SCALE, 1)
    covariance = np.cov(benign, rowvar=False, ddof=0) * np.outer(scales, scales)
    factor = cholesky(covariance + _LEAST_VARIANCE * np.eye(len(scales)))
    return benign.mean(axis=0), floats(scales[:, None] * inv(factor))


def namer(training: Training) -> Scorer:
    """Tells the attack classes apart. It never sees a benign row, so it has an opinion on every alarm."""
    attacks = training.only(training.codes > 0)
    votes = ExtraTreesClassifier(_NAMING_TREES, n_jobs=-1, random_state=training.seed())
    return export_forest(votes.fit(attacks.rows, attacks.codes - 1), training.classes - 1)


def _weights(codes: np.ndarray) -> np.ndarray:
    """Benign rows and attacks weigh the same in all, and an attack class by the square root of its size."""
    weights = np.bincount(codes)[codes] ** -0.5
    sides = np.sign(codes)
    return weights / np.bincount(sides, weights)[sides] * len(codes) / 2  # type: ignore[no-any-return]
