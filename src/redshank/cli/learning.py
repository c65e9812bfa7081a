"""Reading the rows that a command will fit detectors on."""

import signal
import sys
from pathlib import Path

from redshank.cli.progress import showing_progress
from redshank.cli.session import session
from redshank.pipeline.datasets import Classes, FlowReader, all_flows, load_dataset, regroup
from redshank.respond.training import dataset_lines
from redshank.schema.dataset import Dataset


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
) -> Dataset:
    with session(inputs, outputs, config=config, home_net=home_net) as run, showing_progress(run.ledger):
        dataset = regroup(load_dataset(run, label, normal, like, unlabelled), classes)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # nothing is written yet, and a fit cannot be cut short
    print(*dataset_lines(dataset), sep="\n", file=sys.stderr)
    return dataset
