"""One job on inputs of several sizes, and whether its cost grows faster than they do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .measure import Command, Measurement
from .report import Result, row

MOST_TIME, MOST_MEMORY, FREE_BYTES = 12, 1.5, 700e6
"""Ten times the input may take so many times the time and, once past so many bytes, so many times the memory."""


@dataclass(frozen=True)
class Growth:
    title: str
    sizes: Sequence[str]  # in rising order; the last is ten times the one before
    jobs: Sequence[Sequence[Command]]  # for each job, a command for each size; they share a label
    inputs: Sequence[Path] = ()


def breaches(usual: Measurement, large: Measurement) -> list[str]:
    is_slow = large.seconds > MOST_TIME * usual.seconds
    is_large = large.peak_bytes > max(FREE_BYTES, MOST_MEMORY * usual.peak_bytes)
    return ["time"] * is_slow + ["memory"] * is_large


def table(growth: Growth, results: Mapping[str, Sequence[Result]]) -> str:
    headings = ["Job", *(f"{size} (s)" for size in growth.sizes), "Ratio", "CPU (s)"]
    headings += [*(f"{size} (MB)" for size in growth.sizes), "Ratio", "Breaks the rule on"]
    lines = [f"### {growth.title}", "", row(headings), "|---" + "|--:" * (len(headings) - 2) + "|---|"]
    for label, some in results.items():
        measured = [each for each in some if isinstance(each, Measurement)]
        cells = [each for each in some if isinstance(each, str)][:1] or _figures(measured)
        lines.append(row([label, *cells, *[""] * (len(headings) - 1 - len(cells))]))
    return "\n".join(lines) + "\n"


def _figures(measured: Sequence[Measurement]) -> list[str]:
    usual, large = measured[-2:]
    return [
        *(f"{each.seconds:.2f}" for each in measured),
        f"{large.seconds / usual.seconds:.1f}x",
        f"{large.cpu_seconds:.1f}",
        *(f"{each.peak_bytes / 1e6:,.0f}" for each in measured),
        f"{large.peak_bytes / usual.peak_bytes:.2f}x",
        " and ".join(breaches(usual, large)),
    ]
