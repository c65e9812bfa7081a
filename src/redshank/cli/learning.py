"""Reading the rows that a command will fit detectors on."""

import signal
import sys
from pathlib import Path
from typing import Any

from redshank.cli.progress import showing_progress
from redshank.cli.session import session
from redshank.pipeline.datasets import Classes, FlowReader, all_flows, load_dataset, regroup
from redshank.pipeline.traffic_rows import TrafficRows
from redshank.respond.training import dataset_lines
from redshank.schema.dataset import Dataset


def take_traffic_options(given: dict[str, Any]) -> TrafficRows:
    """Removes `--features` and `--labels` from the values of `options.learning`."""
    return TrafficRows(given.pop("features"), given.pop("labels"), given["settings"].get("preset"), given["seed"])


def read_for_learning(
    inputs: tuple[str, ...],
    outputs: list[Path | None],
    label: str | None,
    normal: str | None,
    config: Path | None,
    classes: Classes = "names",
    like: Dataset | None = None,
    home_net: tuple[str, ...] = (),
    unlabelled: FlowReader = all_flows,
    *,
    wanted: TrafficRows,
) -> Dataset:
    with session(inputs, outputs, wanted.labels, config=config, home_net=home_net) as run, showing_progress(run.ledger):
        dataset = load_dataset(run, label, normal, like, unlabelled, wanted)
        has_two_outputs = wanted.preset == "pisa-binary" and classes == "names" and dataset.labels is not None
        dataset = regroup(dataset, "binary" if has_two_outputs else classes)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # nothing is written yet, and a fit cannot be cut short
    print(*dataset_lines(dataset), sep="\n", file=sys.stderr)
    return dataset
