"""How far attacks hidden in the "benign" training rows lower a one-class detector's AUC, and what cleaning costs.

    REDSHANK_DATA=DIR python -m benchmarks.contamination [TABLE...] [--detector NAME] [--seeds N]

Each table is split into training and test rows. The hidden attacks are either a mix of all types or one type alone,
the commonest. The test rows are the same throughout, and hold attacks of all types. Detection and false alarms are at
the threshold for a 1% budget, after training on clean rows.
"""

import os
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import roc_auc_score

from redshank.learn.registry import DETECTORS, make_detector
from redshank.schema.dataset import Dataset
from redshank.sources.tables import read_dataset

TABLES = (
    "nsl-kdd/KDDTrain+.txt.gz",
    "cic-ids2017/multiclass_sample_9971.csv.gz",
    "unsw-nb15/UNSW_NB15_testing-set.csv.gz",
)
ONE_CLASS = [entry.name for entry in DETECTORS.values() if entry.family == "one-class"]
HIDDEN_SHARE, BUDGET, MOST_FALL = 0.05, 0.01, 0.02
TRAINING_ROWS, TEST_ROWS = 8_000, 3_000
HEADINGS = (
    "Table",
    "Detector",
    "Detection",
    "Without cleaning",
    "False alarms",
    "AUC, clean rows",
    "Cost of cleaning",
    "Fall, mixed",
    "Fall, one type",
    "Without cleaning: mixed",
    "one type",
    "Most false alarms",
    f"Falls under {MOST_FALL}",
)


def split(dataset: Dataset, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Row indices: to train on (clean, with mixed attacks, with one type), and to test on."""
    labels, random = dataset.labels.to_numpy(), np.random.default_rng(seed)
    benign, attacks = (random.permutation(np.flatnonzero((labels == dataset.normal) == wanted)) for wanted in (1, 0))
    tested_benign, benign = np.split(benign, [min(TEST_ROWS, len(benign) * 3 // 10)])
    tested_attacks, attacks = np.split(attacks, [min(TEST_ROWS, len(attacks) * 3 // 10)])
    names, counts = np.unique(labels[attacks], return_counts=True)
    one_type = attacks[labels[attacks] == names[counts.argmax()]]
    benign = benign[: min(TRAINING_ROWS, int(len(one_type) / HIDDEN_SHARE * (1 - HIDDEN_SHARE)))]
    hidden = round(len(benign) * HIDDEN_SHARE / (1 - HIDDEN_SHARE))
    trainings = [benign, np.r_[benign, attacks[:hidden]], np.r_[benign, one_type[:hidden]]]
    return trainings, np.r_[tested_benign, tested_attacks]


def measure(dataset: Dataset, detector: str, seed: int) -> np.ndarray:
    """The AUC, false alarms and detection, with cleaning and without, for each kind of training rows."""
    trainings, tested = split(dataset, seed)
    is_attack = (dataset.labels[tested] != dataset.normal).to_numpy()

    def outcome(rows: np.ndarray, clean: bool) -> tuple[float, float, float]:
        learner = make_detector(detector, clean=clean, false_alarm_rate=BUDGET, random_state=seed)
        scores = learner.fit(dataset.features[rows]).model_.score(dataset.features[tested])
        alarms = scores["alarm"].to_numpy()
        return roc_auc_score(is_attack, scores["score"]), alarms[~is_attack].mean(), alarms[is_attack].mean()

    return np.array([[outcome(rows, clean) for rows in trainings] for clean in (True, False)])


def cells(outcomes: np.ndarray) -> list[str]:
    (cleaned, uncleaned), (false_alarms, _), found = np.moveaxis(outcomes, -1, 0)
    falls = cleaned[0] - cleaned[1:]
    changes = (uncleaned[0] - cleaned[0], *falls, *(uncleaned[0] - uncleaned[1:]))
    verdict = "yes" if falls.max() < MOST_FALL else "no"
    rates = [f"{rate:.1%}" for rate in (*found[:, 0], false_alarms[0])]
    return [*rates, *(f"{auc:.3f}" for auc in (cleaned[0], *changes)), f"{false_alarms.max():.1%}", verdict]


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--detector", "detectors", multiple=True, default=ONE_CLASS, metavar="NAME", help="Any that needs no labels."
)
@click.option("--seeds", default=3, type=click.IntRange(1), help="How many splits to average over.")
def main(tables: tuple[Path, ...], detectors: tuple[str, ...], seeds: int) -> None:
    if not tables and "REDSHANK_DATA" not in os.environ:
        raise click.UsageError("name some labelled tables, or set REDSHANK_DATA to the folder of reference data")
    click.echo(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for path in tables or [Path(os.environ["REDSHANK_DATA"], "tables", name) for name in TABLES]:
        dataset = read_dataset([path])
        if dataset.labels is None:
            raise click.ClickException(f"{path} has no labels")
        for detector in detectors:
            outcomes = np.mean([measure(dataset, detector, seed) for seed in range(seeds)], axis=0)
            click.echo(f"| {path.parent.name} | {detector} | {' | '.join(cells(outcomes))} |")


if __name__ == "__main__":
    main()
