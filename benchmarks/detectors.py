"""Every table detector, trained and scored in this one process, since most take less time than a start would."""

import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import polars as pl

from redshank.learn.registry import DETECTORS
from redshank.pipeline.training import train_model
from redshank.schema.dataset import Dataset
from redshank.sources.tables import read_dataset

from .growth import Growth, table
from .learning_inputs import Shape
from .measure import Measurement

_Made = TypeVar("_Made")
_COPIES = 10  # one would be scored too fast to time
_SERIES = {
    "300, 1,000 and 10,000 rows of 30 columns": [Shape(rows) for rows in (300, 1_000, 10_000)],
    "500 rows of 30 and 300 columns, with much rare text": [Shape(500, 29 * n, n, 5_000) for n in (1, 10)],
}


def print_tables(folder: Path) -> None:
    names = [name for name, entry in DETECTORS.items() if entry.is_installed]
    smallest = read_dataset([Shape(100).file(folder)])
    for name in names:  # imports and compiling do not count
        _train_and_score(name, smallest)
    for title, shapes in _SERIES.items():
        datasets = [read_dataset([shape.file(folder)]) for shape in shapes]
        found = {f"`{name}`": [_train_and_score(name, dataset) for dataset in datasets] for name in names}
        for step, verb in enumerate(("Training each detector", f"Scoring {_COPIES} copies of its table")):
            sizes = ["Tiny", "Usual", "Ten times"][-len(shapes) :]
            growth = Growth(f"{verb}, once and in one process: {title}", sizes, ())
            print(table(growth, {label: [each[step] for each in some] for label, some in found.items()}), flush=True)


def _train_and_score(name: str, dataset: Dataset) -> tuple[Measurement, Measurement]:
    model, training = _measured(lambda: train_model(dataset, name))
    rows = pl.concat([dataset.features] * _COPIES, rechunk=True)
    return training, _measured(lambda: model.score(rows))[1]


def _measured(work: Callable[[], _Made]) -> tuple[_Made, Measurement]:
    """The memory is what the work adds to the process at its peak, and at least a megabyte."""
    ctypes.CDLL(None).malloc_trim(0)  # or pages that earlier work freed would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")  # Linux then starts the peak anew
    before, began, cpu = _peak_bytes(), time.perf_counter(), time.process_time()
    made = work()
    seconds, added = time.perf_counter() - began, max(_peak_bytes() - before, 1_000_000)
    return made, Measurement(seconds, seconds, seconds, added, time.process_time() - cpu)


def _peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
