"""Would a one-class network improve `auto` on unseen attacks? `python -m benchmarks.auto_with_network`.

It uses the development rows of `benchmarks.unseen`.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from redshank.learn.contract import Training
from redshank.learn.ensemble.auto import Auto
from redshank.learn.registry import make_detector
from redshank.learn.scorers.dense import Network
from redshank.learn.scorers.fusion import Panel
from redshank.learn.scorers.scorer import Scorer
from redshank.sources.tables import read_dataset

from .unseen import TABLES, measure, splits


class Widened(Auto):
    """The network is one more member, and reads the ranks beside the values."""

    def fit_scorer(self, training: Training) -> Scorer:
        usual = super().fit_scorer(training)
        assert isinstance(usual, Network)
        ranks, panel = usual.layers
        assert isinstance(panel, Panel)
        benign = training.only(training.codes == 0)
        member = make_detector("denoising-autoencoder").fit_scorer(benign._replace(rows=ranks(benign.rows)))
        return Network((ranks, replace(panel, members=(*panel.members, member))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    if not (folder := os.environ.get("REDSHANK_DATA")):
        parser.error("REDSHANK_DATA does not name the folder of reference data")
    for path, types in TABLES.items():
        dataset = read_dataset([Path(folder, "tables", path)])
        assert dataset.labels is not None and dataset.normal is not None
        trials = splits(dataset.labels.to_numpy(), dataset.normal, types, "development", seed)
        print(f"\n{path}\n\n| Detector | {' | '.join(types)} | Mean | False alarms |\n{'|---' * (len(types) + 3)}|")
        print(measure(dataset, "auto", trials, 0.01, seed))
        print(measure(dataset, "widened", trials, 0.01, seed, lambda _, **settings: Widened(**settings)), flush=True)


if __name__ == "__main__":
    main()
