"""How much of an attack type does a detector find when training held none of it? `python -m benchmarks.unseen`.

REDSHANK_DATA names the folder of reference data. A fixed half of each table's rows is for development.
"""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from redshank.learn.contract import Learner
from redshank.learn.protocols import Split, unseen
from redshank.learn.registry import make_detector
from redshank.schema.dataset import Dataset
from redshank.sources.tables import read_dataset

TABLES = {
    "cic-ids2017/multiclass_sample_9971.csv.gz": (
        "PortScan", "DoS Hulk", "DDoS", "DoS GoldenEye", "FTP-Patator", "SSH-Patator",
    ),
    "unsw-nb15/UNSW_NB15_testing-set.csv.gz": ("Generic", "Exploits", "Fuzzers", "DoS", "Reconnaissance", "Backdoor"),
}  # fmt: skip


def splits(labels: np.ndarray, normal: str, types: Sequence[str], rows: str, seed: int) -> list[Split]:
    """One for each type. `held-back` trains on the development half, and tests on the other."""
    development, held_back = map(
        np.sort, np.split(np.random.default_rng(0).permutation(len(labels)), [len(labels) // 2])
    )
    if rows == "held-back":
        return [
            Split(name, development[labels[development] != name], held_back[np.isin(labels[held_back], [name, normal])])
            for name in types
        ]
    used = development if rows == "development" else np.arange(len(labels))
    names, codes = np.unique(labels[used], return_inverse=True)
    groups = {name: [1 + names.tolist().index(name)] for name in types}
    within = unseen(np.where(labels[used] == normal, 0, 1 + codes), groups, np.random.default_rng(seed))
    return [Split(name, used[split.train], used[split.test]) for name, split in zip(types, within, strict=True)]


def measure(
    dataset: Dataset,
    detector: str,
    trials: Sequence[Split],
    rate: float,
    seed: int,
    make: Callable[..., Learner] = make_detector,
) -> str:
    """A line of the table: the share found of each type, their mean, and the false alarms of all trials together."""
    assert dataset.labels is not None
    labels, found, false_alarms = dataset.labels.to_numpy(), [], []
    for split in trials:
        learner = make(detector, false_alarm_rate=rate, normal=dataset.normal, random_state=seed)
        model = learner.fit(dataset.features[split.train], labels[split.train]).model_
        alarms = model.score(dataset.features[split.test])["alarm"].to_numpy()
        benign = labels[split.test] == dataset.normal
        found.append(alarms[~benign].mean())
        false_alarms.append(alarms[benign])
    shares = " | ".join(f"{share:.1%}" for share in (*found, np.mean(found)))
    return f"| `{detector}` | {shares} | {np.concatenate(false_alarms).mean():.2%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", choices=["held-back", "development", "all"], default="held-back")
    parser.add_argument("--detectors", nargs="+", default=["auto", "random-forest"])
    parser.add_argument("--false-alarm-rate", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (folder := os.environ.get("REDSHANK_DATA")):
        parser.error("REDSHANK_DATA does not name the folder of reference data")
    for path, types in TABLES.items():
        dataset = read_dataset([Path(folder, "tables", path)])
        assert dataset.labels is not None and dataset.normal is not None
        trials = splits(dataset.labels.to_numpy(), dataset.normal, types, options.rows, options.seed)
        print(f"\n{path}, {options.rows} rows\n\n| Detector | {' | '.join(types)} | Mean | False alarms |")
        print("|---" * (len(types) + 3) + "|")
        for detector in options.detectors:
            print(measure(dataset, detector, trials, options.false_alarm_rate, options.seed), flush=True)


if __name__ == "__main__":
    main()
