"""Fit a model on a labelled table, and print the seconds that scoring its rows takes, at best of three.

python benchmarks/scoring.py (redshank | scikit-learn) DETECTOR TABLE
"""

import os
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does

import numpy as np
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.svm import OneClassSVM

from redshank.learn.encoding import Encoder
from redshank.learn.geometry import kernel_gamma
from redshank.learn.model import Model
from redshank.learn.one_class.ocsvm import OneClassSvm, outlier_margin
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.trees import export_forest, export_isolation_forest
from redshank.pipeline.training import train_model
from redshank.schema.dataset import Dataset
from redshank.sources.tables import read_dataset

Peer = Callable[[Matrix], np.ndarray]


def _twins(detector: str, rows: Matrix, attacks: np.ndarray) -> tuple[Scorer, Peer]:
    """One model, of our default size, as each tool scores it."""
    if detector == "random-forest":
        forest = RandomForestClassifier(n_jobs=-1, random_state=0).fit(rows, attacks)
        return Classified(export_forest(forest, 2)), lambda rows: forest.predict_proba(rows)[:, 1]
    if detector == "isolation-forest":
        isolation = IsolationForest(random_state=0).fit(rows[~attacks])
        return export_isolation_forest(isolation), _on_every_core(lambda rows: -isolation.score_samples(rows))
    sample = rows[~attacks][: OneClassSvm.max_rows]
    svm = OneClassSVM(nu=OneClassSvm.nu, gamma=kernel_gamma(sample)).fit(sample)
    return outlier_margin(svm), _on_every_core(lambda rows: -svm.decision_function(rows))


def _on_every_core(peer: Peer) -> Peer:
    """By themselves, scikit-learn's one-class models score on one."""

    def score(rows: Matrix) -> np.ndarray:
        with ThreadPoolExecutor() as pool:
            return np.concatenate(list(pool.map(peer, np.array_split(rows, os.cpu_count() or 1))))

    return score


def scorings(detector: str, dataset: Dataset) -> dict[str, Callable[[], object]]:
    frame, attacks = dataset.features, (dataset.labels != dataset.normal).to_numpy()
    if detector == "auto":
        trained = train_model(dataset, detector)
        return {"redshank": lambda: trained.score(frame)}
    encoder = Encoder.fit(frame, frame.filter(~attacks))
    rows = encoder(frame)
    scorer, peer = _twins(detector, rows, attacks)
    model = Model(encoder, scorer, ("normal", "attack"), 0.5, {})
    np.testing.assert_allclose(model.score(frame[:1000])["score"], peer(rows[:1000]), rtol=1e-3, atol=1e-3)
    return {"redshank": lambda: model.score(frame), "scikit-learn": lambda: peer(rows)}


if __name__ == "__main__":
    tool, detector, table = sys.argv[1:]
    print(min(timeit.repeat(scorings(detector, read_dataset([table]))[tool], number=1, repeat=3)))
