"""Reading the rows that a command will fit detectors on."""

import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from redshank.cli.progress import showing_progress
from redshank.cli.session import session
from redshank.learn.registry import DETECTORS, TRACE_DETECTORS, UnknownSettingError
from redshank.pipeline.datasets import Classes, FlowReader, all_flows, load_dataset, regroup
from redshank.pipeline.trace_training import TraceSet, holds_traces
from redshank.pipeline.traffic_rows import TrafficRows
from redshank.respond.training import dataset_lines, trace_lines
from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError, UsageError


def take_traffic_options(given: dict[str, Any]) -> TrafficRows:
    """Removes `--features` and `--labels` from the values of `options.learning`."""
    return TrafficRows(given.pop("features"), given.pop("labels"), given["settings"].get("preset"), given["seed"])


def check_either(for_rows: Callable[[], object], for_traces: Callable[[], object], detectors: Iterable[str]) -> None:
    """Until the inputs are read, names and settings that suit either kind will do."""
    try:
        for_rows()
    except UsageError as refusal:
        if TRACE_DETECTORS.keys().isdisjoint(detectors):
            raise
        try:
            for_traces()
        except UsageError as other:
            fits_better = isinstance(refusal, UnknownSettingError) and not isinstance(other, UnknownSettingError)
            raise (other if fits_better or wants_traces(detectors) else refusal) from None


def wants_traces(detectors: Iterable[str]) -> bool:
    return any(name in TRACE_DETECTORS and name not in DETECTORS for name in detectors)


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
    detectors: Sequence[str] = (),
) -> Dataset | TraceSet:
    """`detectors` decide what a folder of both traffic and traces gives."""
    read: Dataset | TraceSet
    with session(inputs, outputs, wanted.labels, config=config, home_net=home_net) as run, showing_progress(run.ledger):
        if holds_traces(run.inputs, wants_traces(detectors)):
            if label is not None or normal is not None or wanted.labels or wanted.features:
                raise UsageError("--label, --labels, --normal and --features do not apply to system-call traces")
            read = TraceSet.read(run.inputs, run.ledger, run.settings.time_zone)
            run.ledger.interrupted = run.stop.is_set()
        else:
            for name in filter(lambda name: wants_traces([name]), detectors):
                raise FileError(run.inputs[0].account.name, f"{name} learns from system-call traces, and this is none")
            dataset = load_dataset(run, label, normal, like, unlabelled, wanted)
            has_two_outputs = wanted.preset == "pisa-binary" and classes == "names" and dataset.labels is not None
            read = regroup(dataset, "binary" if has_two_outputs else classes)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # nothing is written yet, and a fit cannot be cut short
    print(*(trace_lines(read.traces) if isinstance(read, TraceSet) else dataset_lines(read)), sep="\n", file=sys.stderr)
    return read
