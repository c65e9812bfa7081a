"""An evaluation as one self-contained page."""

import math
from dataclasses import dataclass
from pathlib import Path

from redshank.respond.evaluation import phrases, tables
from redshank.respond.report.page import write_page
from redshank.respond.report.scales import ValueScale
from redshank.schema.evaluation import Evaluation


@dataclass(frozen=True)
class RateScale:
    """False-alarm rates from left to right, over so many powers of ten, or evenly for none."""

    decades: int = 0

    def place(self, rate: float) -> float:
        share = 1 + math.log10(max(rate, 10**-self.decades)) / self.decades if self.decades else rate
        return round(100 * share, 2)

    def ticks(self) -> list[tuple[float, str]]:
        rates = [10**-power for power in range(self.decades + 1)] if self.decades else [0, 0.25, 0.5, 0.75, 1]
        return [(self.place(rate), f"{100 * rate:g}%") for rate in rates]


def write_report(evaluation: Evaluation, path: Path) -> None:
    write_page(
        path,
        "evaluation/report.html",
        "evaluation/report.css",
        evaluation=evaluation,
        phrases=phrases,
        tables=tables,
        up=ValueScale(100, "%"),
        charts={"The whole curve": RateScale(), "Where false alarms are few": RateScale(decades=4)},
    )
