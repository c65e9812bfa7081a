"""What `train` and `score` say about their work."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from redshank.schema.dataset import Dataset
from redshank.schema.wording import counted, duration, listed, printable

_MOST_NAMES = 30


def dataset_lines(dataset: Dataset) -> list[str]:
    return [printable(line) for line in _dataset_lines(dataset)]


def trace_lines(traces: pl.DataFrame) -> list[str]:
    """From a row for each trace."""
    lines = [f"Traces: {len(traces):,}, of {counted(int(traces['calls'].sum()), 'call')}"]
    if programs := dict(traces["program"].drop_nulls().value_counts().iter_rows()):
        lines.append(f"Programs: {_by_count(programs)}")
    if labels := dict(traces["label"].drop_nulls().value_counts().iter_rows()):
        lines.append(f"Classes, from the folders' names: {_by_count(labels)}; no attack is trained on")
    return [printable(line) for line in lines]


def model_lines(about: Mapping[str, Any], unit: str = "row") -> list[str]:
    lines = [f"Note: {note}" for note in about["notes"]]
    if calibration := about.get("calibration"):
        reached, asked = (f"{100 * calibration[key]:.3g}%" for key in ("reached", "asked"))
        rows = counted(calibration["benign_rows"], f"held-out benign {unit}")
        lines.append(f"False-alarm rate: {reached} on {rows}, for a budget of {asked}")
    else:
        lines.append("False-alarm rate: not set, so the classifier decides by its own rule; see --false-alarm-rate")
    return [printable(line) for line in lines]


def baseline_line(facts: Mapping[str, Any]) -> str:
    line = f"Baseline: {counted(facts['hosts'], 'host')} over {duration(facts['seconds'])}"
    if not facts["anomalies"]:
        return f"{line}, with no anomaly to keep out"
    return f"{line}; {counted(facts['anomalies'], 'anomaly')} kept out, which `analyze --only baseline` lists"


def score_line(predicted: Counter[str | None], benign: str, unit: str = "row") -> str:
    alarms = {name: count for name, count in predicted.items() if name not in (None, benign)}
    total, scored = sum(alarms.values()), predicted.total() - predicted[None]
    line = f"Scored {counted(scored, unit)}: {counted(total, 'alarm')}"
    if alarms:
        line += f" ({total / scored:.1%}): {_by_count(alarms)}"
    if predicted[None]:
        line += f"; left empty: {counted(predicted[None], 'skipped row')}"
    return printable(line)


def _dataset_lines(dataset: Dataset) -> Iterator[str]:
    if dataset.labels is None:
        yield "No labels: the rows count as mostly benign"
    else:
        counts = dict(dataset.labels.alias("class").value_counts().iter_rows())
        yield f"Classes, from {dataset.labels.name!r}: {_by_count(counts)}; {dataset.normal} is benign"
    numbers = sum(kind.is_numeric() for kind in dataset.features.dtypes)
    yield f"Features: {counted(numbers, 'number')} and {counted(dataset.features.width - numbers, 'category')}"
    for reason in dict.fromkeys(dataset.left_out.values()):
        names = [name for name, why in dataset.left_out.items() if why == reason]
        yield f"Left out {listed(names, most=_MOST_NAMES)}: {reason}"


def _by_count(counts: Mapping[Any, int]) -> str:
    ranked = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    return listed([f"{name} {count:,}" for name, count in ranked], most=_MOST_NAMES)
