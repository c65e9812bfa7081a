"""A detector made of one or more methods, on shared bins and one share of the budget."""

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar

import numpy as np
import polars as pl

from redshank.detect.backbone import telling
from redshank.detect.backbone.binning import Binner
from redshank.detect.backbone.blame import by_party, merged
from redshank.detect.backbone.episodes import Episodes
from redshank.detect.backbone.method import Mark, Method
from redshank.detect.backbone.window import BINS, Window
from redshank.detect.detector import LEAD_RATIO, Detector, Finding
from redshank.detect.site import Site
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration


class Backbone(Detector):
    methods: ClassVar[tuple[type[Method], ...]]

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._share = site.budget.share()
        self._methods = [method(settings.backbone) for method in self.methods]
        self._binner = Binner(settings)
        self._episodes = Episodes(self._binner.tick, settings.windows.max_state_rows)

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        return self._judge(self._binner.add(pane))

    def finish(self) -> pl.DataFrame | None:
        return self._judge(self._binner.flush())

    def verdict(self, window: Window, marks: list[Mark]) -> Mark | None:
        """What the marks against one party come to."""
        return merged(marks, max(mark.score for mark in marks))

    def _judge(self, windows: Iterable[Window]) -> pl.DataFrame | None:
        for window in windows:
            marks = by_party(window, (mark for method in self._methods for mark in method.marks(window)))
            verdicts = {party: mark for party, each in marks.items() if (mark := self.verdict(window, each))}
            scores = np.array([mark.score for mark in verdicts.values()])
            ratios = self._share.judge(window.first_tick * self._binner.tick / 1e6, list(verdicts), scores)
            for (party, mark), ratio in zip(verdicts.items(), ratios.tolist(), strict=True):
                if ratio >= LEAD_RATIO:
                    self._episodes.add(window, party, mark, ratio)
        return self._episodes.findings()

    def explain(self, finding: Finding) -> Evidence:
        episode = self._episodes.revised[finding["episode"]]
        particulars = telling.parties(finding, episode)
        if episode.role != "source":
            source = finding["sources"][0] if "sources" not in particulars else None
            particulars["direction"] = self.site.direction(source, episode.address)
        return self.evidence(
            finding | {self.grouped_by: f"{episode.role} {episode.side} {episode.address}"},
            summary=telling.summary(finding, episode, is_vote=len(self._methods) > 1),
            techniques=(),
            observations=(
                *(reason.observation for reason in episode.reasons),
                self.count("packets", finding["packets"], "packets"),
            ),
            chart=telling.chart(episode, self._binner.tick, self.settings.backbone.bin_seconds),
            **particulars,
        )

    @property
    def evicted(self) -> int:
        return self._episodes.evicted

    @property
    def caveat(self) -> str | None:
        if not any(method.has_judged for method in self._methods):
            backbone = self.settings.backbone
            needed = duration(max(backbone.learning_bins, BINS) * backbone.bin_seconds)
            return (
                f"{self.name} judged nothing: this input is too short, as it first learns from {needed} of traffic "
                "(a lower backbone.bin_seconds shortens that)"
            )
        if late := self._binner.late:
            return f"{self.name} left out {counted(late, 'flow')} that came after their time had been judged"
        return None
